"""The `rtdecode` command."""

import gc
import io
import logging
import signal
import sys
from typing import Annotated

import typer

from rtdecode import RtdecodeError
from rtdecode_cli import analysis, bridges, demo, files, learning, streaming, task
from rtdecode_cli.options import with_option_group
from rtdecode_cli.policy import Policy
from rtdecode_cli.reader import Reader
from rtdecode_cli.reporting import Reporting
from rtdecode_cli.standard_output import never_blocked_by_printing
from rtdecode_cli.terminal import pass_on_library_news
from rtdecode_cli.wording import for_command_line

# Imports make many objects and no garbage. At Python's 700, collecting takes a fifth of a second.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    never_blocked_by_printing(demo.demo),
    files.simulate,
    files.info,
    learning.train,
    learning.update,
    learning.attach,
    files.decode,
    analysis.evaluate,
    analysis.compare,
    analysis.features,
    streaming.streams,
    never_blocked_by_printing(streaming.record),
    never_blocked_by_printing(streaming.replay),
    never_blocked_by_printing(streaming.live),
    never_blocked_by_printing(task.task),
    demo.view,
):
    with_features = with_option_group(command, "features", learning.Features)
    with_reporting = with_option_group(with_features, "reporting", Reporting)
    with_reader = with_option_group(with_reporting, "reader", Reader)
    app.command()(with_option_group(with_reader, "policy", Policy))
app.add_typer(bridges.app, name="bridge")


@app.command("compile")
def compile_everything() -> None:
    """Compile now, so that no later command has to wait."""
    from rtdecode._core import compiling

    compiling.compile_everything()


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("rtdecode"))
        raise typer.Exit


@app.callback()
def _rtdecode(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Decode arm movement from ECoG in real time. Start with `rtdecode demo`."""


def main() -> None:
    logging.getLogger("pyxdf").addHandler(logging.NullHandler())  # we report damage ourselves
    pass_on_library_news()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial files are removed
    for stream in (sys.stdout, sys.stderr):  # on Windows, a pipe would get the system's code page
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="rtdecode")
    except RtdecodeError as error:
        sys.exit(f"Error: {for_command_line(error)}")
    except OSError as error:
        sys.exit(f"Error: {error}. Check the path and its permissions.")
    except MemoryError:
        sys.exit("Error: Out of memory. Use fewer channels, or less data with --start and --stop.")
