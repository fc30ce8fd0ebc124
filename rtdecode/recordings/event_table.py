"""A table of events: BIDS's events.tsv, or one that a user typed."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode.recordings.events import Event
from rtdecode.recordings.table import number_in, records_and_delimiter
from rtdecode.recordings.thousands import ThousandsCheck
from rtdecode.recordings.units import seconds_per

_LABELS = ("trial_type", "label", "description", "event", "name", "value")
_END = r"(?:offset|end|stop)(?:[_ ]?time)?"
_UNIT = r"(?: ?[(\[]([^)\]]+)[)\]]|[_ ](m?s|m?secs?|(?:milli)?seconds|mins?|minutes|samples?))?"
_EXAMPLES = "'onset,duration,label' for seconds, or 'onset (ms),duration (ms),label'"
_UNKNOWN_DURATION = -1
_SURELY_MILLISECONDS = 100  # a duration with no unit. A smaller one could well be seconds.


def read_events(path: Path, is_bids: bool = False) -> list[Event]:
    """A table with the columns onset, duration or an end, and trial_type or label.

    BIDS fixes the decimal point, and leaves a column such as "stop" free to mean anything.
    """
    if not path.is_file():
        raise RecordingError(f"There is no table of events at {path}. Check the path.")
    is_bids = is_bids or path.match("sub-*_events.tsv")
    errors = "replace" if is_bids else "strict"  # a label's accent must not shut the recording
    rows, delimiter = records_and_delimiter(path, "onset" + _UNIT, errors=errors, example=_EXAMPLES)
    headings = dict.fromkeys(heading for row in rows for heading in row)
    onset, onset_unit = _column(headings, "onset")
    length, length_unit = _column(headings, "duration")
    if is_end := not length and not is_bids:
        length, length_unit = _column(headings, _END)

    values = np.column_stack([_numbers(path, rows, heading) for heading in (onset, length)])
    factors = [_factor(path, onset, onset_unit), _factor(path, length, length_unit or onset_unit)]
    if not is_bids:
        thousands = ThousandsCheck(path.name, delimiter)
        for row in rows:
            thousands.see([row.get(onset, ""), row.get(length, "")])
        thousands.restore_thousands(values)
        # Whole seconds are usual beside 12.125, but few would give thousandths of a millisecond.
        for column in (0, 1):
            thousands.refuse_beside_whole_numbers(values, [column])
        thousands.refuse_any([column for column in (0, 1) if factors[column] < 1])
    if not is_end and not length_unit and factors[0] != 1:
        _require_onsets_unit(path, onset_unit, values[:, 1])

    events = []
    for row, (start, span) in zip(rows, (values * factors).tolist(), strict=True):
        label = next((row[key] for key in _LABELS if key in row), "")
        event = Event(start, span - start if is_end else span, label, path.name)
        if event.is_bad and np.isnan(start) and not is_bids:
            raise RecordingError(
                f"In {path.name}, {label!r} has no onset. Give it one, or delete that row."
            )
        if event.duration < 0:
            is_unknown = is_bids or number_in(row[length]) == _UNKNOWN_DURATION
            if not is_unknown or event.is_bad:
                raise RecordingError(
                    f"In {path.name}, {label or 'the event'!r} at {start:g} s has the {length} "
                    f"{row[length]}, so it has no span. Give the right one, or delete that row."
                )
        events.append(event)
    return events


def _require_onsets_unit(path: Path, unit: str, durations: Array) -> None:
    """Durations with no unit are in the onsets', unless they could as well be seconds."""
    longest = np.nan_to_num(durations).max(initial=0)
    if longest > 0 and not (seconds_per(unit) and longest >= _SURELY_MILLISECONDS):
        raise RecordingError(
            f"In {path.name} the onsets are in {unit}, and the durations, up to {longest:g}, have "
            f"no unit. Name their column 'duration (s)' or 'duration ({unit})'."
        )


def _column(headings: Iterable[str], name: str) -> tuple[str, str]:
    """A heading and its unit, which are empty if there is none. One in seconds is preferred."""
    matches = (re.fullmatch(name + _UNIT, heading) for heading in headings)
    found = [(match[0], match[1] or match[2] or "") for match in matches if match]
    return max(found, key=lambda column: seconds_per(column[1] or "s") or 0, default=("", ""))


def _factor(path: Path, heading: str, unit: str) -> float:
    """Seconds per unit."""
    if not (factor := 60 if re.fullmatch(r"min(ute)?s?", unit) else seconds_per(unit or "s")):
        raise RecordingError(
            f"In {path.name}, the column {heading!r} is in {unit}. Convert it to s, ms or min, "
            "and put that unit in its heading."
        )
    return factor


def _numbers(path: Path, rows: list[dict[str, str]], heading: str) -> Array:
    cells = [row.get(heading, "nan") if heading else "nan" for row in rows]
    numbers = np.array([number_in(cell) for cell in cells])
    for cell, number in zip(cells, numbers, strict=True):
        if np.isnan(number) and cell.lower() != "nan":
            raise RecordingError(
                f"In {path.name}, one {heading} is {cell!r}. Give it as a plain number, in seconds "
                "unless the heading names a unit."
            )
    return numbers
