"""The report of one or more evaluations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rtdecode._core.errors import InputError, require_type
from rtdecode._core.files import PathLike, atomic_file
from rtdecode.evaluation.report.document import Section
from rtdecode.evaluation.scores.scoring import Evaluation
from rtdecode.evaluation.scores.task_scoring import TaskEvaluation
from rtdecode.evaluation.study import Study


@dataclass(frozen=True)
class Report:
    """Text, tables and figures, which can be written as one page or saved one by one.

    Attributes
    ----------
    title : str
    sections : sequence of Section
    """

    title: str
    sections: Sequence[Section]

    def write(self, path: PathLike, force: bool = False) -> None:
        """Write one self-contained HTML file.

        Parameters
        ----------
        path : str or Path
        force : bool, default=False
            Whether to replace an existing file.
        """
        from rtdecode.evaluation.report.page import (
            html_page,  # it imports matplotlib, which is slow
        )

        page = html_page(self.title, self.sections)
        with atomic_file(path, force) as file:
            file.write(page.encode(errors="replace"))

    def export(
        self,
        folder: PathLike,
        figure_format: str = "pdf",
        force: bool = False,
        keep: Sequence[PathLike] = (),
    ) -> list[Path]:
        """Save each figure as a file, and each table as CSV.

        Parameters
        ----------
        folder : str or Path
            It is made if it does not exist.
        figure_format : {"pdf", "svg", "png"}, default="pdf"
        force : bool, default=False
            Whether to replace existing files. Without it, none is written if any exists.
        keep : sequence of str or Path, optional
            Files that must not be replaced even so, such as the inputs.

        Returns
        -------
        list of Path
            The files, in the report's order.
        """
        from rtdecode.evaluation.report.export import export

        return export(self.sections, Path(folder), figure_format, force, keep)


def make_report(
    evaluations: Evaluation | TaskEvaluation | Study | Mapping[str, Evaluation],
    model_name: str = "",
    reword: Callable[[str], str] = str,
) -> Report:
    """Put together the scores, the trials, the movement and what the model relies on.

    Parameters
    ----------
    evaluations : Evaluation, Study, or mapping of str to Evaluation
        Several, by name, must be on the same recording and targets, as `compare` gives them. The
        first is shown in detail, beside the best of the others.
    model_name : str, optional
        What to call the model, such as its file's name.
    reword : callable, optional
        Puts each caveat into an app's own words.

    Returns
    -------
    Report
        Its `write` makes an HTML page, and its `export` saves the figures and tables.
    """
    from rtdecode.evaluation.report.sections import sections  # it imports matplotlib, which is slow

    if isinstance(evaluations, Study):
        from rtdecode.evaluation.report.study_sections import study_sections

        title = f"A study of {len(evaluations.days)} recordings"
        return Report(title, study_sections(evaluations, model_name, reword))
    if isinstance(evaluations, TaskEvaluation):
        from rtdecode.evaluation.report.task_sections import task_sections

        title = f"The task in {evaluations.recording}"
        return Report(title, task_sections(evaluations, model_name, reword))
    if not isinstance(evaluations, Mapping):
        require_type(evaluations, Evaluation, "evaluate")
        evaluations = {evaluations.model.training.method: evaluations}
    if not evaluations:
        raise InputError("There is nothing to report. Pass at least one evaluation.")
    title = f"Decoding {next(iter(evaluations.values())).recording}"
    return Report(title, sections(evaluations, model_name, reword))


def write_report(
    evaluations: Evaluation | TaskEvaluation | Study | Mapping[str, Evaluation],
    path: PathLike,
    force: bool,
    reword: Callable[[str], str] = str,
    model_name: str = "",
) -> None:
    """`make_report`, written as an HTML file."""
    make_report(evaluations, model_name, reword).write(path, force)
