"""The command that opens the desktop app."""

from pathlib import Path
from typing import Annotated

import typer

from rtdecode_cli.options import Lan
from rtdecode_cli.reader import Reader
from rtdecode_cli.terminal import ending_signals


def view(
    model_path: Annotated[Path | None, typer.Argument(metavar="[MODEL]")] = None,
    recording_path: Annotated[Path | None, typer.Argument(metavar="[RECORDING]")] = None,
    lan: Lan = False,
    *,
    reader: Reader,
) -> None:
    """Open the desktop app, to calibrate, decode and review."""
    from rtdecode_viewer.processes.launcher import WindowError, require_working_qt

    try:
        require_working_qt()
    except WindowError as error:
        raise WindowError(f"{error} The other commands need no window.") from error
    from rtdecode_viewer.app import main

    paths = [path for path in (model_path, recording_path) if path]
    main(paths, reader.options(), lan, ending_signals())
