"""Running the folds side by side: on threads, or on the joblib backend that the user has set."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import threadpool_limits

from rtdecode._core.progress import Progress

_MAX_LARGE_THREADS = 4  # each holds a fold in memory

Result = TypeVar("Result")


def for_each(
    work: Callable[..., Result],
    arguments: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    progress: Progress,
    is_small: bool = False,
) -> list[Result]:
    """`work` of each set of arguments, in order.

    Without `n_jobs`, that of `joblib.parallel_config` counts. Without either, there is a thread for
    each core, and any other backend uses all the workers that it has. Work that `is_small` in
    memory gets one more thread, so that no core idles while the last of an odd number runs.
    """
    backend, _ = get_active_backend(prefer="threads")
    _, configured = get_active_backend()
    cores = cpu_count()
    threads = cores + 1 if is_small and cores > 1 else min(cores, _MAX_LARGE_THREADS)
    usual = threads if isinstance(backend, ThreadingBackend) else -1
    workers = min(backend.effective_n_jobs(n_jobs or configured or usual), len(arguments))
    return_as = "generator" if backend.supports_return_generator else "list"
    results = []
    with threadpool_limits(1 if workers > 1 else None):
        run = Parallel(workers, prefer="threads", return_as=return_as)
        for result in run(delayed(work)(*each) for each in arguments):
            results.append(result)
            progress(len(results) / len(arguments))
    return results
