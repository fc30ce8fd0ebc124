"""Loading liblsl so that stream discovery stays on this machine.

liblsl reads its settings once, on first use. If they are missing or malformed it falls back to
broadcasting without a word, so everything here goes through `library()`.
"""

import os
from pathlib import Path
from typing import Any

from rtdecode._core.errors import StreamError
from rtdecode.streaming.lsl import configuration
from rtdecode.streaming.lsl.configuration import LOCAL_ONLY as LOCAL_ONLY

_ANSWER_SECONDS = 0.25  # long enough for a second stream of the same name to answer

_pylsl: Any = None
_settings: configuration.Settings = {}


def library(lan: bool = False) -> Any:
    """Load pylsl, with stream discovery kept on this machine by default.

    Call it before any other use of pylsl. The first call decides for the whole process. If the
    environment variable `LSLAPICFG` names a settings file, that file decides instead. Otherwise
    the session and the ports are those of the lab's lsl_api.cfg, if it has one.

    Parameters
    ----------
    lan : bool, default False
        Leave liblsl to its own settings, which find and offer streams on the network.

    Returns
    -------
    module
        pylsl.

    Raises
    ------
    StreamError
        If liblsl does not load, or the file in `LSLAPICFG` is malformed.
    """
    global _pylsl, _settings
    if _pylsl is None:
        content = ""
        if own_file := os.environ.get("LSLAPICFG"):
            _settings = _valid_settings(Path(own_file))
        elif lan:
            _settings = configuration.lab_settings()
        else:
            content = configuration.local_only(configuration.lab_settings())
            _settings = configuration.parse(content)
        try:
            import pylsl

            if content:
                pylsl.set_config_content(content.encode("latin-1").decode(errors="replace"))
        except (ImportError, RuntimeError, OSError) as error:
            raise StreamError(
                f"Streaming needs liblsl 1.17.7 or later, which did not load "
                f"({str(error).strip().splitlines()[0]}). Install it with `conda install -c "
                "conda-forge liblsl`, or set PYLSL_LIB to its file. Work on files does not need it."
            ) from error
        _pylsl = pylsl
    return _pylsl


def is_loaded() -> bool:
    return _pylsl is not None


def now() -> float:
    """LSL's clock, in seconds."""
    return float(library().local_clock())


def search_seconds() -> float:
    """How long a search must last to reach every stream. Some are asked only in a second wave."""
    library()
    return configuration.unicast_delay(_settings) + _ANSWER_SECONDS


def _valid_settings(path: Path) -> configuration.Settings:
    try:
        settings = configuration.read_settings(path)
        configuration.require_meant(settings)
    except (OSError, ValueError) as error:
        raise StreamError(
            f"LSLAPICFG names {path}, which liblsl could not use as it is meant, so it would "
            f"broadcast to the network instead ({error}). Mend the file, or unset LSLAPICFG."
        ) from error
    return settings
