"""Commands that judge models, and that give an analyst features, trials and figures."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rtdecode._core.errors import InputError
from rtdecode.estimators.methods import METHODS
from rtdecode_cli import summaries
from rtdecode_cli.learning import Channels, Features, RelativeTo, Targets
from rtdecode_cli.options import (
    Force,
    MixSubjects,
    ModelPath,
    RecordingPath,
    check_outputs,
    names,
)
from rtdecode_cli.policy import IgnoreControls, Policy
from rtdecode_cli.reader import Reader
from rtdecode_cli.reporting import Reporting
from rtdecode_cli.terminal import (
    busy,
    print_json,
    print_note,
    print_table,
    progress_bars,
    say,
    warn,
)

if TYPE_CHECKING:
    from rtdecode import Recording
    from rtdecode.evaluation.scores.scoring import Evaluation

_FIRST_MINUTE = 60.0


def evaluate(
    model_path: ModelPath,
    recording_paths: Annotated[list[Path], typer.Argument(metavar="RECORDING...")],
    ignore_controls: IgnoreControls = False,
    update: Annotated[
        bool, typer.Option("--update", help="Also update the model on each day's first minute.")
    ] = False,
    update_seconds: Annotated[
        float | None, typer.Option(metavar="S", help="The same, on this much of each day.")
    ] = None,
    mix_subjects: MixSubjects = False,
    *,
    reporting: Reporting,
    reader: Reader,
    policy: Policy,
) -> None:
    """Score a model against a recording's movement, and in each of its trials.

    For a task's recording it gives success, times, path efficiency, throughput and chance. Several
    recordings get a row each, and the report has a figure of them across days.
    """
    inputs = [model_path, *recording_paths, *reader.files]
    reporting.check(inputs)
    from rtdecode import load_model
    from rtdecode.evaluation.scores.scoring import evaluate_one
    from rtdecode.evaluation.scores.task_scoring import TaskEvaluation
    from rtdecode.evaluation.study import Study, run_study

    model = policy.for_model(load_model(model_path))
    score = partial(evaluate_one, conditions=names(reporting.conditions), window=reporting.window)
    seconds = _FIRST_MINUTE if update and update_seconds is None else update_seconds
    result: Evaluation | TaskEvaluation | Study
    if len(recording_paths) > 1 or seconds is not None:

        def opened(number: int) -> "Recording":
            return policy.for_recording(reader.read(recording_paths, number), ignore_controls)

        with progress_bars() as stages:
            n, progress = len(recording_paths), stages("Scoring each recording")
            result = run_study(model, opened, n, score, seconds, mix_subjects, progress)
    else:
        recording = policy.for_recording(reader.open(recording_paths[0]), ignore_controls)
        with progress_bars() as stages:
            result = score(model, recording, stages("Decoding"))

    for note in () if isinstance(result, Study | TaskEvaluation) else result.decoded.notes:
        warn(note)
    if reporting.json:
        summary = result.as_dict()
        print_json(summary | {"model": {"name": model_path.name} | summary["model"]})
    elif isinstance(result, Study):
        summaries.print_study(result)
    elif isinstance(result, TaskEvaluation):
        summaries.print_task(result.scores, result.caveats)
    else:
        summaries.print_evaluation(result)
    reporting.write(result, inputs, model_path.name)
    if isinstance(result, Study) and not all(day.as_trained for day in result.days):
        raise typer.Exit(1)


def compare(
    recording_path: RecordingPath,
    methods: Annotated[
        str | None, typer.Option(metavar="A,B", help=f"By default, all of {', '.join(METHODS)}.")
    ] = None,
    targets: Targets = None,
    channels: Channels = None,
    relative_to: RelativeTo = None,
    train_seconds: Annotated[
        float | None,
        typer.Option(metavar="S", help="Train on this much. By default, on two thirds."),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save each method's model there.")
    ] = None,
    *,
    features: Features,
    reporting: Reporting,
    reader: Reader,
) -> None:
    """Train methods on the start of a recording, and test them on the rest."""
    inputs = [recording_path, *reader.files]
    reporting.check(inputs)
    from rtdecode import save_model
    from rtdecode.evaluation import comparison
    from rtdecode.evaluation.scores.score_tables import (
        differences_table,
        methods_table,
        settings_table,
    )

    chosen, recording = features.keywords(), reader.open(recording_path)
    split = (
        comparison.TRAINING_SHARE * recording.seconds if train_seconds is None else train_seconds
    )
    if not 0 < split < recording.seconds:
        raise InputError(
            f"--train-seconds is {split:g}, and the recording lasts {recording.seconds:.1f} s. "
            "Leave some of it for training, and some for the test."
        )
    files = (
        {m: save / f"{m}.rtd" for m in names(methods) or METHODS if m in METHODS} if save else {}
    )
    if save:
        save.mkdir(parents=True, exist_ok=True)
        check_outputs([reporting.report, *files.values()], inputs, reporting.force)
    with progress_bars() as stages:
        evaluations = comparison.compare(
            recording,
            names(methods),
            training_share=split / recording.seconds,
            conditions=names(reporting.conditions),
            window=reporting.window,
            stages=stages,
            targets=names(targets),
            channels=names(channels),
            relative_to=relative_to,
            **chosen,
        )
    for method, path in files.items():
        save_model(evaluations[method].model, path, reporting.force)
    for note in dict.fromkeys(n for each in evaluations.values() for n in each.decoded.notes):
        warn(note)
    if reporting.json:
        print_json(evaluations.as_dict())
    else:
        print_table(methods_table(evaluations).text())
        print(f"\nTrained on the first {split:.0f} s. Brackets are 95% intervals on the rest.")
        if len(evaluations) > 1:
            print()
            print_table(differences_table(evaluations).text())
            print("\nThese intervals are paired, and the p values have Holm's correction.")
        print()
        print_table(settings_table(evaluations).text())
        summaries.print_conditions(evaluations)
        for method, evaluation in evaluations.items():
            if not evaluation.r > evaluation.chance_r:
                print(f"{method} is no better than chance.")
        for caveat in next(iter(evaluations.values())).data_caveats:
            print_note(caveat)
    if files:
        say(f"Wrote each method's model in {save}.")
    reporting.write(evaluations, inputs)


def features(
    recording_path: RecordingPath,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT.npz")],
    model: Annotated[
        Path | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="Give the tensors that this model decodes from. By default, those of training.",
        ),
    ] = None,
    targets: Targets = None,
    channels: Channels = None,
    relative_to: RelativeTo = None,
    lead: Annotated[
        float, typer.Option(metavar="S", help="Pair each tensor with the pose this much later.")
    ] = 0.0,
    blocks: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Add any of low_power, high_power and slow_potential."),
    ] = None,
    every: Annotated[
        int, typer.Option(metavar="N", min=1, help="Keep a tensor for every N time bins.")
    ] = 1,
    *,
    reader: Reader,
    force: Force = False,
) -> None:
    """Save a recording's feature tensors, poses and times, for NumPy."""
    check_outputs([out], [recording_path, *filter(None, [model]), *reader.files], force)
    from rtdecode import FeatureSettings, load_model
    from rtdecode.evaluation.extraction import Settings, extract

    chosen = FeatureSettings(blocks=tuple(names(blocks) or ())) if blocks is not None else None
    settings = Settings(names(targets), names(channels), relative_to, lead, chosen)
    loaded, recording = load_model(model) if model else None, reader.open(recording_path)
    with progress_bars() as stages:
        extracted = extract(recording, loaded, settings, every, stages)
    for note in extracted.notes:
        warn(note)
    with busy(f"Writing {out.name}"):
        extracted.save(out, force)
    shape = " × ".join(map(str, extracted.X.shape))
    simulated = " of simulated data" if recording.simulated else ""
    print(
        f"Wrote {out}: {len(extracted.X):,} tensors{simulated}, each {shape} (channels, features, "
        f"bins), and {extracted.Y.shape[1]} coordinates."
    )
