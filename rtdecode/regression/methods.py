"""The decoders that `train --method` offers."""

from rtdecode.errors import InputError
from rtdecode.regression import paper
from rtdecode.regression.auto import auto_method
from rtdecode.regression.glm.decoders import glm_method
from rtdecode.regression.tuning import Method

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
