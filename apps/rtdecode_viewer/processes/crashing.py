"""A window that has stopped drawing must not stay up, looking as if all were well."""

import os
import sys
from typing import Any


def crash_on_error() -> None:
    def crash(*exception: Any) -> None:
        sys.__excepthook__(*exception)
        os._exit(1)

    sys.excepthook = crash
