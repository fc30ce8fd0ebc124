"""The options of the commands that score and report, declared once."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rtdecode._core.errors import OutputError
from rtdecode_cli.options import Force, Json, Report, check_outputs
from rtdecode_cli.terminal import busy, say
from rtdecode_cli.wording import for_command_line

if TYPE_CHECKING:
    from rtdecode.evaluation.scores.scoring import Evaluation
    from rtdecode.evaluation.scores.task_scoring import TaskEvaluation
    from rtdecode.evaluation.study import Study


class FigureFormat(StrEnum):
    PDF = "pdf"
    SVG = "svg"
    PNG = "png"


Conditions = Annotated[
    str | None,
    typer.Option(
        metavar="A,B", help="The labels of the events that begin trials. By default, all."
    ),
]
Window = Annotated[
    tuple[float, float] | None,
    typer.Option(
        metavar="FROM TO",
        help="A trial's start and end, in seconds from its event. By default it lasts as long as "
        "its event, or until the next one.",
    ),
]
Export = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Save the report's figures there, and its tables as CSV."),
]
Figures = Annotated[FigureFormat, typer.Option(help="The format of the figures of --export.")]


@dataclass(frozen=True)
class Reporting:
    """Which trials are scored, and where the result goes. `inputs` are the files to leave alone."""

    json: Json = False
    report: Report = None
    export: Export = None
    figure_format: Figures = FigureFormat.PDF
    conditions: Conditions = None
    window: Window = None
    force: Force = False

    def check(self, inputs: list[Path]) -> None:
        """Call before any work. The files' names are not known yet, so the folder must be empty."""
        check_outputs([self.report], inputs, self.force)
        if not self.export:
            return
        if not self.export.is_dir():
            if self.export.exists():
                raise OutputError(f"{self.export} is a file. Give --export the name of a folder.")
            check_outputs([self.report, self.export], inputs, self.force)
        elif not self.force and any(self.export.iterdir()):
            raise OutputError(
                f"{self.export} is not empty. Choose another folder, or write into it with --force."
            )

    def write(
        self,
        evaluations: "Evaluation | Mapping[str, Evaluation] | TaskEvaluation | Study",
        inputs: list[Path],
        model_name: str = "",
    ) -> None:
        if not (self.report or self.export):
            return
        from rtdecode import make_report
        from rtdecode.recordings.formats import files_of

        report = make_report(evaluations, model_name, for_command_line)
        if self.report:
            with busy("Drawing the report"):
                report.write(self.report, self.force)
            say(f"Wrote {self.report}.")
        if self.export:
            keep = [file for path in inputs for file in files_of(path)]
            with busy("Saving the figures"):
                files = report.export(self.export, self.figure_format.value, self.force, keep)
            say(f"Wrote {len(files)} files in {self.export}.")
