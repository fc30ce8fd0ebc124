"""Writing evaluations to one self-contained HTML file."""

from collections.abc import Callable, Mapping

from rtdecode._core.files import PathLike, atomic_file
from rtdecode.evaluation.scoring import Evaluation


def write_report(
    evaluations: Mapping[str, Evaluation],
    path: PathLike,
    force: bool,
    reword: Callable[[str], str] = str,
) -> None:
    """Write a report of scores, decoded against recorded movement, and what the model relies on.

    Parameters
    ----------
    evaluations : mapping of str to Evaluation
        By the method's name, all on the same recording and targets. The first is shown in detail,
        beside the best of the others if there are any.
    path : str or Path
    force : bool
        Whether to overwrite an existing file.
    reword : callable, optional
        Puts each caveat into an app's own words.
    """
    from rtdecode.evaluation.page import html_page  # it imports matplotlib, which is slow to load

    page = html_page(evaluations, reword)
    with atomic_file(path, force) as file:
        file.write(page.encode(errors="replace"))
