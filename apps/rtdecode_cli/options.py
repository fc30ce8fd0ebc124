"""Arguments and options that several commands share, and what they mean."""

import functools
import inspect
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from rtdecode._core.files import require_separate, require_writable


def _positive(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise typer.BadParameter("give a number of seconds above 0")
    return seconds


ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `train` wrote.")]
RecordingPath = Annotated[
    Path, typer.Argument(metavar="RECORDING", help="A recording's file or folder.")
]
Seconds = Annotated[
    float | None,
    typer.Option(metavar="S", callback=_positive, help="Stop after this long, not at Ctrl-C."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Lan = Annotated[
    bool,
    typer.Option("--lan", help="Find and offer streams on the network, not just this machine."),
]
Velocity = Annotated[
    bool, typer.Option("--velocity", help="Add the velocities, after the other columns.")
]
Subject = Annotated[
    str | None, typer.Option(metavar="CODE", help="The subject's code, such as P01. Never a name.")
]
MixSubjects = Annotated[
    bool, typer.Option("--mix-subjects", help="Use data or a model of different subjects together.")
]
Report = Annotated[Path | None, typer.Option(metavar="OUT.html", help="Also write a report.")]


def names(comma_separated: str | None) -> list[str] | None:
    if comma_separated is None:
        return None
    if found := [name.strip() for name in comma_separated.split(",") if name.strip()]:
        return found
    raise typer.BadParameter("a list of names is empty; separate names with commas")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path], force: bool) -> None:
    """Call before any work. Even with --force, no output may replace an input or an output.

    An input includes the files that belong with it, such as the samples of a header.
    """
    paths, taken = list(filter(None, outputs)), list(inputs)
    if taken and any(path.exists() for path in paths):
        from rtdecode.recordings.formats import files_of

        taken = [file for path in taken for file in files_of(path)]
    for path in paths:
        require_separate(path, taken)
        require_writable(path, force)
        taken.append(path)


def with_option_group(command: Callable[..., None], name: str, group: type) -> Callable[..., None]:
    """Show typer the fields of `group` in place of any parameter `name` of the command."""
    own = dict(inspect.signature(command).parameters)
    if not own.pop(name, None):
        return command
    shared = inspect.signature(group).parameters

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        values = group(**{field: arguments.pop(field) for field in shared})
        command(**arguments, **{name: values})

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (own | dict(shared)).values()]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper
