"""Loading liblsl so that stream discovery stays on this machine.

liblsl reads its settings once, on first use. If they are missing or malformed it falls back to
broadcasting without a word, so everything here goes through `library()`.
"""

import configparser
import os
from pathlib import Path
from typing import Any

from rtdecode._core.errors import StreamError

LOCAL_ONLY = """\
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {127.0.0.1}
ListenAddress = 127.0.0.1
Interfaces = {127.0.0.1}
[lab]
KnownPeers = {127.0.0.1}
[tuning]
MulticastMinRTT = 0.05
UnicastMinRTT = 0.2
MulticastMaxRTT = 0.5
UnicastMaxRTT = 0.5
[log]
level = -3
"""

_pylsl: Any = None


def library(lan: bool = False) -> Any:
    """Load pylsl, with stream discovery kept on this machine by default.

    Call it before any other use of pylsl. The first call decides for the whole process. If the
    environment variable `LSLAPICFG` names a settings file, that file decides instead.

    Parameters
    ----------
    lan : bool, default False
        Leave liblsl to its own defaults, which find and offer streams on the network.

    Returns
    -------
    module
        pylsl.

    Raises
    ------
    StreamError
        If liblsl does not load, or the file in `LSLAPICFG` is malformed.
    """
    global _pylsl
    if _pylsl is None:
        if own_settings := os.environ.get("LSLAPICFG"):
            _require_sound(Path(own_settings))
        try:
            import pylsl

            if not own_settings and not lan:
                pylsl.set_config_content(LOCAL_ONLY)
        except (ImportError, RuntimeError, OSError) as error:
            raise StreamError(
                f"Streaming needs liblsl 1.17.7 or later, which did not load "
                f"({str(error).strip().splitlines()[0]}). Install it with `conda install -c "
                "conda-forge liblsl`, or set PYLSL_LIB to its file. Work on files does not need it."
            ) from error
        _pylsl = pylsl
    return _pylsl


def now() -> float:
    """LSL's clock, in seconds."""
    return float(library().local_clock())


def _require_sound(path: Path) -> None:
    parser = configparser.ConfigParser(comment_prefixes=(";",), delimiters=("=",))
    try:
        lines = [line.strip() for line in path.read_text(encoding="latin-1").splitlines()]
        parser.read_string("\n".join(lines))
        if any(not value for section in parser.values() for value in section.values()):
            raise configparser.Error("a key has no value")
    except (OSError, configparser.Error) as error:
        raise StreamError(
            f"LSLAPICFG names {path}, which liblsl could not use, so it would broadcast to the "
            f"network instead ({' '.join(str(error).split())}). Mend the file (comments start with "
            "';' and no key repeats), or unset LSLAPICFG."
        ) from error
