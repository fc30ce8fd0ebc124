"""Where the electrodes are: from a small table, or from positions in an unknown unit."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.channels import places_named
from rtdecode._core.errors import RecordingError
from rtdecode.recordings.table import name_and_unit, number_in, read_records
from rtdecode.recordings.units import millimetres_per

Electrodes = dict[str, tuple[float, float, float]]

_NAME = r"name|label|channel|electrode|contact"
_OTHER_UNITS_MM = {"in": 25.4, "inch": 25.4, "inches": 25.4, "um": 1e-3, "μm": 1e-3}
_WIDEST_HEAD_MM = 500.0  # and no set of electrodes is as small as a thousandth of this


def electrodes_at(names: Sequence[str], positions: Array, unit: str = "") -> Electrodes:
    """From (n, 3) positions. One that is not finite is unknown, and so are all if all are alike.

    With no unit, their size tells whether they are in metres, millimetres or micrometres.
    """
    known = np.asarray(np.isfinite(positions).all(axis=1))
    if not positions[known].any():
        return {}
    if not (factor := millimetres_per(unit)):
        size = np.abs(positions[known]).max()
        factor = 1e-3 if size > _WIDEST_HEAD_MM else 1e3 if size < _WIDEST_HEAD_MM / 1000 else 1.0
    return {
        name: (x, y, z)
        for name, is_known, (x, y, z) in zip(
            names, known, (positions * factor).tolist(), strict=True
        )
        if is_known
    }


def read_electrodes(path: Path, unit: str = "") -> Electrodes:
    """A table with the columns name, x, y and z. Without z, the electrodes lie in a plane."""
    if not path.is_file():
        raise RecordingError(f"There is no table of electrodes at {path}. Check the path.")
    rows = read_records(path, _NAME, r"x([ _(\[].*)?", r"y([ _(\[].*)?")
    headings = {name_and_unit(key)[0]: key for row in rows for key in row}
    name = next((headings[key] for key in _NAME.split("|") if key in headings), "")
    rows = [row for row in rows if name in row]
    positions = np.zeros((len(rows), 3))
    for i, row in enumerate(rows):
        for j, axis in enumerate("xyz" if "z" in headings else "xy"):
            cell = row.get(headings.get(axis, ""), "nan")
            positions[i, j] = number_in(cell)
            if np.isnan(positions[i, j]) and not re.fullmatch(r"(?i)nan|na|#n/a|null|none|-", cell):
                raise RecordingError(
                    f"In {path.name}, {axis} of {row[name]} is {cell!r}, which is not a plain "
                    "number. Mend it, or leave the cell empty."
                )
    names = [row[name] for row in rows]
    seen: dict[str, Array] = {}
    for label, position in zip(names, positions, strict=True):
        if np.isfinite(position).all() and (seen.setdefault(label, position) != position).any():
            raise RecordingError(
                f"{path.name} lists {label} at more than one position. Keep one row for each name."
            )
    units = [name_and_unit(headings.get(axis, ""))[1] for axis in "xyz"]
    units = [own or max(units) or unit for own in units]
    factors = [millimetres_per(own) or _OTHER_UNITS_MM.get(own, 0.0) for own in units]
    if all(factors):
        return electrodes_at(names, positions * factors, "mm")
    return electrodes_at(names, positions)


def of_channels(
    electrodes: Mapping[str, tuple[float, float, float]], channels: Iterable[str]
) -> Electrodes:
    """By the channels' own names, which may add a prefix or a reference: "POL G1-Ref" is at G1."""
    names, found = list(electrodes), {}
    for channel in channels:
        bare = re.sub(r"(?i)^(pol|eeg|ecog|seeg) |-ref$", "", channel)
        if channel in electrodes:
            found[channel] = electrodes[channel]
        elif places := places_named(channel, names) or places_named(bare, names):
            found[channel] = electrodes[names[places[0]]]
    return found
