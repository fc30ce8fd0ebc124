"""Everything that is printed. Results go to standard output, and the rest to standard error."""

import json
import logging
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from rtdecode._core.progress import Progress, Stages, no_progress
from rtdecode_cli.wording import for_command_line

if TYPE_CHECKING:
    from rich.console import Console

_REFRESH_SECONDS = 0.5
_LOG_EVERY_SECONDS = 5.0


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    _console().print(message)


def warn(message: str) -> None:
    _console().print(f"Warning: {for_command_line(message)}", style="yellow")


def pass_on_library_news() -> None:
    class Saying(logging.Handler):
        """A record with a `progress`, from 0 to 1, moves a bar."""

        bar, shown = staticmethod(no_progress), ExitStack()

        def emit(self, record: logging.LogRecord) -> None:
            if (progress := getattr(record, "progress", None)) is None:
                say(record.getMessage())
            elif progress == 0:
                self.bar = self.shown.enter_context(progress_bars())(record.getMessage())  # type: ignore[assignment]
            elif progress < 1:
                self.bar(progress)
            else:
                self.shown.close()

    logger = logging.getLogger("rtdecode")
    logger.handlers, logger.propagate = [Saying()], False
    logger.setLevel(logging.INFO)


def print_note(note: str) -> None:
    """A note or caveat of the library's that belongs to the results."""
    print(for_command_line(note))


def print_json(summary: dict[str, Any]) -> None:
    print(json.dumps(_with_notes_reworded(summary), indent=2, allow_nan=False))


def _with_notes_reworded(summary: dict[str, Any]) -> dict[str, Any]:
    reworded = dict(summary)
    for key, value in summary.items():
        if isinstance(value, dict):
            reworded[key] = _with_notes_reworded(value)
        elif key in ("notes", "caveats") and isinstance(value, list | tuple):
            reworded[key] = [for_command_line(note) for note in value]
        elif isinstance(value, list):
            reworded[key] = [_with_notes_reworded(v) if isinstance(v, dict) else v for v in value]
    return reworded


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(n) for cell, n in zip(row, widths, strict=True)).rstrip())


@contextmanager
def busy(what: str) -> Iterator[None]:
    from rich.text import Text

    with _console().status(Text(what)):
        yield


@contextmanager
def progress_bars() -> Iterator[Stages]:
    """A bar for each stage on a terminal, and a line for each in a log."""
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    shown = _console().is_terminal
    with progress.Progress(*columns, console=_console(), transient=True, disable=not shown) as bars:

        def stage(name: str) -> Progress:
            if not shown:
                say(f"{name}...")
            task = bars.add_task(name, total=1)
            return lambda fraction: bars.update(task, completed=fraction)

        yield stage


@contextmanager
def status_line(describe: Callable[[], tuple[str, str]]) -> Iterator[None]:
    """Keep showing `describe()`, a state and its details. A log gets each new state."""
    from rich.live import Live
    from rich.text import Text

    closing = threading.Event()

    def show_or_warn() -> None:
        try:
            keep_showing()
        except Exception as error:
            live.update(Text(), refresh=True)  # a frozen line would go on saying "ok"
            warn(f"The status is no longer shown, because of a fault in rtdecode ({error!r}).")

    def keep_showing() -> None:
        logged, logged_at = "", time.monotonic()
        while not closing.wait(_REFRESH_SECONDS):
            state, details = describe()
            if _console().is_terminal:
                line = Text.assemble((state, "bold"), "  ", details, no_wrap=False, overflow="fold")
                live.update(line, refresh=True)
            elif state != logged or time.monotonic() - logged_at > _LOG_EVERY_SECONDS:
                print(state, details, sep="  ", file=sys.stderr, flush=True)
                logged, logged_at = state, time.monotonic()

    with Live(console=_console(), transient=True, auto_refresh=False) as live:
        thread = threading.Thread(target=show_or_warn, daemon=True)
        thread.start()
        try:
            yield
        finally:
            closing.set()
            thread.join()


def ending_signals() -> list[int]:
    """Ctrl-C, SIGTERM and a closed terminal, except any that is ignored, as under nohup."""
    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # the last is Windows's Ctrl-Break
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    return [n for n in numbers if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN]


@contextmanager
def stop_on_signal(stop: threading.Event) -> Iterator[None]:
    """The `ending_signals` ask the work to finish, rather than cut it off."""
    numbers = ending_signals()

    def ask_to_stop(*_: object) -> None:
        # The interrupted code may hold the event's lock, so another thread has to set it.
        threading.Thread(target=stop.set).start()

    before = [signal.signal(number, ask_to_stop) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
