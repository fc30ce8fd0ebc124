"""The decoding methods that training offers, by name.

A method is imported when it is asked for, so that listing the names does not load numpy.
"""

import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rtdecode._core.errors import InputError

if TYPE_CHECKING:
    from rtdecode.estimators.tuning import Tunable

# The most rows that a fold of the kernel methods and the GLMs trains on. Of ten minutes this is
# every second row, and neighbours share nine tenths of their bins. The final fit has all the rows.
SLOW_FOLD_ROWS = 2400


def _load(name: str) -> Any:
    return pkgutil.resolve_name(f"rtdecode.estimators.{name}")


_MAKERS: dict[str, Callable[[], "Tunable"]] = {
    "auto": lambda: _load("projected:AUTO"),
    "ktpls-skl": lambda: _load("projected:REDUCED_SKL"),
    "ktpls-chordal": lambda: _load("projected:REDUCED_CHORDAL"),
    "ktpls-skl-whole": lambda: _load("paper:KTPLS_SKL"),
    "ktpls-chordal-whole": lambda: _load("paper:KTPLS_CHORDAL"),
    "pls": lambda: _load("paper:PLS"),
    "npls": lambda: _load("paper:NPLS"),
    "hopls": lambda: _load("paper:HOPLS"),
    "cp": lambda: _load("glm.decoders:glm_method")("cp"),
    "tucker": lambda: _load("glm.decoders:glm_method")("tucker"),
    "htucker": lambda: _load("glm.decoders:glm_method")("htucker"),
}
METHODS = tuple(_MAKERS)


def find_method(name: str) -> "Tunable":
    """The method of this name, which is one of `METHODS`."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Use one of {', '.join(METHODS)}.")
    return _MAKERS[name]()
