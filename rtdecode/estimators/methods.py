"""The decoders that `train --method` offers."""

from rtdecode._core.errors import InputError
from rtdecode.estimators import paper
from rtdecode.estimators.auto import auto_method
from rtdecode.estimators.glm.decoders import glm_method
from rtdecode.estimators.tuning import Method

METHODS = {
    "auto": auto_method(),
    "ktpls-skl": paper.KTPLS_SKL,
    "ktpls-chordal": paper.KTPLS_CHORDAL,
    "pls": paper.PLS,
    "npls": paper.NPLS,
    "hopls": paper.HOPLS,
    "cp": glm_method("cp"),
    "tucker": glm_method("tucker"),
    "htucker": glm_method("htucker"),
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Use one of {', '.join(METHODS)}.")
    return METHODS[name]
