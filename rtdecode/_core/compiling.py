"""Compiling after an installation, in several processes side by side.

numba compiles a function when it is first called, and on one core. So each job here calls some of
them on tiny examples, in a process of its own. Their machine code is then on disk for all others.
"""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from queue import SimpleQueue

from filelock import FileLock

from rtdecode._core.jit import IS_DISABLED
from rtdecode._core.machine_code import build_folder, make_room
from rtdecode._core.worker import Worker

# For each process, some functions of `rtdecode.rehearsals`. Those that share code are together.
_FOR_DECODING = (("features", "hop"), ("checks", "measures", "training"))
_FOR_THE_REST = (("kernels", "regression", "files"), ("task", "states"))

_IS_A_JOB = "RTDECODE_IS_COMPILING"
_COMPILING = "Compiling for this computer, once"
_log = logging.getLogger(__name__)


@cache
def compile_for_decoding() -> None:
    """It takes no time once it has been done on this computer."""
    _run("decoding", _FOR_DECODING)


def compile_everything() -> None:
    """Also what only some methods, a task or a file format need."""
    compile_for_decoding()
    _run("the-rest", _FOR_THE_REST)


def _run(name: str, jobs: Sequence[Sequence[str]]) -> None:
    """Log records tell of its `progress`. If anything fails, functions compile as they are met."""
    done = build_folder() / f"done-{name}"
    if IS_DISABLED or _IS_A_JOB in os.environ or done.exists():
        return
    with suppress(OSError):
        make_room()
        with FileLock(done.with_suffix(".lock")):  # another process may be at the same work
            if not done.exists():
                _run_side_by_side(jobs)
                done.touch()


def _run_side_by_side(jobs: Sequence[Sequence[str]]) -> None:
    news: SimpleQueue[str | Exception | None] = SimpleQueue()  # a step's name, or a job's end
    workers = [
        Worker("rtdecode.rehearsals:run", {"steps": job}, news.put, news.put, {_IS_A_JOB: "1"})
        for job in jobs
    ]
    n_done, n_ended, n_steps = 0, 0, sum(map(len, jobs))
    try:
        _log.info(_COMPILING, extra={"progress": 0})
        while n_ended < len(workers):
            if isinstance(news.get(), str):
                _log.info(_COMPILING, extra={"progress": (n_done := n_done + 1) / (n_steps + 1)})
            else:
                n_ended += 1
    finally:  # after a Ctrl-C, they are still at work
        _log.info(_COMPILING, extra={"progress": 1})
        for worker in workers:
            worker.kill()
