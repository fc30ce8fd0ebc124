"""The report of one or more evaluations."""

from collections.abc import Callable, Mapping

from rtdecode._core.errors import InputError, require_type
from rtdecode._core.files import PathLike
from rtdecode.evaluation.document import Report
from rtdecode.evaluation.scoring import Evaluation
from rtdecode.evaluation.study import Study
from rtdecode.evaluation.task_scoring import TaskEvaluation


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
    from rtdecode.evaluation.sections import sections  # it imports matplotlib, which is slow

    if isinstance(evaluations, Study):
        from rtdecode.evaluation.study_sections import study_sections

        title = f"A study of {len(evaluations.days)} recordings"
        return Report(title, study_sections(evaluations, model_name, reword))
    if isinstance(evaluations, TaskEvaluation):
        from rtdecode.evaluation.task_sections import task_sections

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
