"""Libraries that not every lab needs."""

import sys
from importlib import import_module
from typing import Any

from rtdecode._core.errors import RtdecodeError


def import_optional(package: str, job: str, extra: str, kind: type[RtdecodeError]) -> Any:
    """`job` is what needs the package, and `extra` is the one of ours that brings it."""
    pip = f'"{sys.executable}" -m pip install'
    try:
        return import_module(package)
    except Exception as error:  # an old release may fail in any way beside a new dependency
        if isinstance(error, ModuleNotFoundError) and error.name == package:
            problem = (
                f"is not installed. It is in the extra rtdecode[{extra}]. "
                f"Install it with: {pip} {package}"
            )
        else:
            problem = f"is installed, but does not load ({error}). Mend it with: {pip} -U {package}"
        raise kind(f"{job} needs {package}, which {problem}") from error
