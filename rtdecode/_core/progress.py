"""How long work tells its caller how far it is. The library itself prints nothing."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the fraction done. An exception that it raises cancels the work."""

Stages = Callable[[str], Progress]
"""Called with the name of each stage of a longer job as that begins."""


def no_progress(fraction: float) -> None:
    pass


def no_stages(name: str) -> Progress:
    return no_progress


def part(progress: Progress, done: int, total: int) -> Progress:
    """The progress of the next of `total` equal parts, when `done` are done."""
    return lambda fraction: progress((done + fraction) / total)
