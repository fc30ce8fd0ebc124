"""Libraries for formats that not every lab needs."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from rtdecode._core.errors import RecordingError


def import_extra(package: str, path: Path) -> Any:
    try:
        return import_module(package)
    except ImportError as error:
        raise RecordingError(
            f"Reading {path.name} needs {package}, which is not installed. Install it with: "
            f'"{sys.executable}" -m pip install {package}'
        ) from error
