"""Units as files and streams spell them."""

import re
import unicodedata

import numpy as np

from rtdecode._core.arrays import Array

_VOLT_PREFIXES = {
    "": 1e6,
    "m": 1e3,
    "milli": 1e3,
    "u": 1.0,
    "μ": 1.0,
    "micro": 1.0,
    "mu": 1.0,
    "mc": 1.0,
    # EDF's header should be ASCII. These are µ in UTF-8 (two forms), Shift JIS, GBK and DOS, as
    # read in Latin-1, and what remains of it after an export that could not spell it.
    **dict.fromkeys(("âμ", "î¼", "\x83ê", "¦ì", "æ", "?", "\ufffd"), 1.0),
    "n": 1e-3,
    "nano": 1e-3,
}
_METRE_PREFIXES = {"": 1e3, "c": 10.0, "centi": 10.0, "m": 1.0, "milli": 1.0}
_OTHER_QUANTITIES = re.compile(
    r"n|newtons?|n[ .·*]?m?m|k?g|deg(rees?)?|°|rad(ians?)?|%|percent|.*/s.*|.*/kg|w|bpm|mmhg|"
    r"°c|deg ?c|celsius|k?ohms?|px|pixels?|s|ms|seconds",
    re.IGNORECASE,
)


def microvolts_per(unit: str) -> float | None:
    """For a name such as "mV" or a power of ten in volts such as "-6". `None` if it is neither."""
    unit = unit.strip(" []()").casefold()
    if re.fullmatch(r"-?\d", unit):
        return float(10.0 ** (int(unit) + 6))
    found = re.fullmatch(r"(.*?)[ _-]?v(olts?)?", unit)
    return _VOLT_PREFIXES.get(found[1]) if found else None


def millimetres_per(unit: str) -> float | None:
    unit = unicodedata.normalize("NFKC", unit).strip().strip("[]()").casefold()
    found = re.fullmatch(r"(\w*?)m(eters?|etres?)?", unit)
    return _METRE_PREFIXES.get(found[1]) if found else None


def is_other_quantity(unit: str) -> bool:
    """Whether it is known to measure neither a voltage nor a length."""
    return _OTHER_QUANTITIES.fullmatch(unit.strip()) is not None


def seconds_per(unit: str) -> float | None:
    found = re.fullmatch(r"(m|milli)?s(ec(ond)?s?)?", unit.strip().casefold())
    return (1e-3 if found[1] else 1.0) if found else None


def to_microvolts(raw: Array, columns: Array, scale: Array) -> Array:
    """The one conversion for files and streams alike, so that both give the same bits."""
    with np.errstate(over="ignore", invalid="ignore"):
        is_in_order = np.array_equal(columns, np.arange(raw.shape[1]))
        samples: Array = (raw if is_in_order else raw.take(columns, axis=1)) * scale
        return samples.astype(np.float32, copy=False)
