"""Commands that train and update models."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from rtdecode.estimators.methods import METHODS
from rtdecode_cli import summaries
from rtdecode_cli.options import (
    Force,
    MixSubjects,
    ModelPath,
    RecordingPath,
    check_outputs,
    names,
)
from rtdecode_cli.reader import Reader
from rtdecode_cli.terminal import progress_bars

_METHODS = ", ".join(METHODS)

Targets = Annotated[
    str | None, typer.Option(metavar="A,B", help="What to decode. By default, every 3-D marker.")
]
Channels = Annotated[
    str | None, typer.Option(metavar="A,B", help="The inputs. By default, all the ECoG.")
]
RelativeTo = Annotated[
    str | None, typer.Option(metavar="MARKER", help="Measure the markers from this one.")
]


class Mains(StrEnum):
    BOTH = "both"
    FIFTY = "50"
    SIXTY = "60"
    NONE = "none"


class Reference(StrEnum):
    MEDIAN = "median"
    MEAN = "mean"
    NONE = "none"


_MAINS_HZ = {Mains.BOTH: (50.0, 60.0), Mains.FIFTY: (50.0,), Mains.SIXTY: (60.0,), Mains.NONE: ()}


@dataclass(frozen=True)
class Features:
    """The options that decide the features, for the commands that train."""

    baseline: Annotated[
        float | None,
        typer.Option(
            metavar="S",
            help="Time constant of a running baseline against drift, or 0 for none. By default, "
            "600 s if that scores better.",
        ),
    ] = None
    blocks: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The features: power, and any of low_power, high_power and slow_potential. By "
            "default, those that score better.",
        ),
    ] = None
    mains: Annotated[Mains, typer.Option(help="Mains frequency to reject, in Hz.")] = Mains.BOTH
    reference: Annotated[Reference, typer.Option(help="Common reference.")] = Reference.MEDIAN

    def keywords(self) -> dict[str, Any]:
        """Those of the library's `train`."""
        from rtdecode import FeatureSettings

        settings = FeatureSettings(
            blocks=tuple(names(self.blocks) or ()) or None,
            reference=self.reference.value,
            mains_hz=_MAINS_HZ[self.mains],
            baseline_seconds=self.baseline or 0.0,
        )
        return {"features": settings, "try_baseline": self.baseline is None}


def train(
    recording_paths: Annotated[list[Path], typer.Argument(metavar="RECORDING...")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="MODEL")],
    targets: Targets = None,
    channels: Channels = None,
    method: Annotated[str, typer.Option(metavar="M", help=f"One of {_METHODS}.")] = "auto",
    relative_to: RelativeTo = None,
    lead: Annotated[
        float, typer.Option(metavar="S", help="Predict this far ahead, to offset a rig's delay.")
    ] = 0.0,
    smooth: Annotated[
        float, typer.Option(metavar="S", help="Smooth the positions, which delays them this long.")
    ] = 0.0,
    gate: Annotated[bool, typer.Option("--gate", help="Hold the pose still at rest.")] = False,
    states: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Also decode these: labels of events, a button, or CHANNEL=CODE."
        ),
    ] = None,
    false_a_minute: Annotated[
        float | None,
        typer.Option(
            metavar="N", help="The false activations of them that you accept. By default 1."
        ),
    ] = None,
    mix_subjects: MixSubjects = False,
    *,
    features: Features,
    reader: Reader,
    force: Force = False,
) -> None:
    """Train a model on one or more recordings."""
    check_outputs([out], [*recording_paths, *reader.files], force)
    from rtdecode import save_model
    from rtdecode.training import trainer

    chosen = features.keywords()
    recordings = reader.open_all(recording_paths)
    with progress_bars() as stages:
        model = trainer.train(
            recordings,
            method,
            stages=stages,
            targets=names(targets),
            channels=names(channels),
            relative_to=relative_to,
            lead_seconds=lead,
            smoothing_seconds=smooth,
            gate=gate,
            mix_subjects=mix_subjects,
            states=names(states),
            false_a_minute=trainer.Options.false_a_minute
            if false_a_minute is None
            else false_a_minute,
            **chosen,
        )
    save_model(model, out, force)
    summaries.print_model(model)
    print(f"Wrote {out}.")


def update(
    model_path: ModelPath,
    recording_paths: Annotated[list[Path], typer.Argument(metavar="RECORDING...")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="NEW")],
    new_origin: Annotated[
        bool, typer.Option("--new-origin", help="The tracker's origin has really moved.")
    ] = False,
    mix_subjects: MixSubjects = False,
    *,
    reader: Reader,
    force: Force = False,
) -> None:
    """Bring a model up to date with a short recording.

    With movement it learns, and without it only aligns. A new model that does worse on
    this recording is not kept, and the old file is never changed.
    """
    check_outputs([out], [model_path, *recording_paths, *reader.files], force)
    from rtdecode import load_model, save_model
    from rtdecode.training import updating

    old, recordings = load_model(model_path), reader.open_all(recording_paths)
    with progress_bars() as stages:
        model = updating.update(
            old, recordings, new_origin=new_origin, mix_subjects=mix_subjects, stages=stages
        )
    save_model(model, out, force)
    summaries.print_model(model)
    print(f"Wrote {out}.")


def attach(
    model_path: ModelPath,
    network: Annotated[Path, typer.Argument(metavar="NETWORK.onnx", help="For one step.")],
    recording_path: RecordingPath,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="NEW")],
    mix_subjects: MixSubjects = False,
    *,
    reader: Reader,
    force: Force = False,
) -> None:
    """Put an ONNX network behind a model's features.

    Train the network on what `features --model MODEL` gives. Its confidence and its level of
    chance are measured on the recording, which it must not have seen.
    """
    check_outputs([out], [model_path, network, recording_path, *reader.files], force)
    from rtdecode import load_model, save_model
    from rtdecode.training import own_decoder

    old, recording = load_model(model_path), reader.open(recording_path)
    with progress_bars() as stages:
        model = own_decoder.attach(
            old, network, recording, mix_subjects=mix_subjects, stages=stages
        )
    save_model(model, out, force)
    summaries.print_model(model)
    print(f"Wrote {out}.")
