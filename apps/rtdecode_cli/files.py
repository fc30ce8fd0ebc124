"""Commands that make, describe and decode files."""

from pathlib import Path
from typing import Annotated

import typer

from rtdecode_cli import summaries
from rtdecode_cli.options import (
    Force,
    Json,
    ModelPath,
    RecordingPath,
    Velocity,
    check_outputs,
)
from rtdecode_cli.policy import IgnoreControls, Policy
from rtdecode_cli.reader import Reader
from rtdecode_cli.terminal import print_json, progress_bars, warn


def simulate(
    out: Annotated[Path, typer.Argument(metavar="OUT.xdf")],
    seconds: Annotated[float, typer.Option(metavar="S")] = 300.0,
    channels: Annotated[int, typer.Option(metavar="N")] = 64,
    rate: Annotated[float, typer.Option(metavar="HZ")] = 1000.0,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Another session of the same subject.")
    ] = 0,
    force: Force = False,
) -> None:
    """Write a simulated recording of ECoG and arm movement."""
    check_outputs([out], [], force)
    from rtdecode import Simulation

    simulation = Simulation(seconds, channels, rate, seed)
    with progress_bars() as stages:
        simulation.write_xdf(out, force, stages("Simulating"))
    print(f"Wrote {out}: {seconds:g} s of simulated ECoG, {channels} channels at {rate:g} Hz.")


def info(
    path: Annotated[Path, typer.Argument(metavar="RECORDING|MODEL")],
    json: Json = False,
    *,
    reader: Reader,
) -> None:
    """Describe a recording or a model."""
    from rtdecode import load_model
    from rtdecode.model.file import is_model_file
    from rtdecode.model.summary import model_summary
    from rtdecode.training.recording_summary import recording_summary

    if is_model_file(path) or (path.suffix == ".rtd" and not path.exists()):
        model = load_model(path)
        if json:
            print_json(model_summary(model))
        else:
            summaries.print_model(model)
        return
    recording = reader.open(path)
    with progress_bars() as stages:
        summary = recording_summary(recording, stages("Checking the channels"))
    if json:
        print_json(summary)
    else:
        summaries.print_recording(summary)
    for note in summary["notes"][len(recording.notes) :]:
        warn(note)


def decode(
    model_path: ModelPath,
    recording_path: RecordingPath,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT.csv")],
    velocity: Velocity = False,
    ignore_controls: IgnoreControls = False,
    *,
    reader: Reader,
    policy: Policy,
    force: Force = False,
) -> None:
    """Decode a recording into a CSV file."""
    check_outputs([out], [model_path, recording_path, *reader.files], force)
    from rtdecode import load_model
    from rtdecode.decoding.frame_csv import write_csv
    from rtdecode.training import offline

    model = policy.for_model(load_model(model_path))
    recording = policy.for_recording(reader.open(recording_path), ignore_controls)
    with progress_bars() as stages:
        decoded = offline.decode(model, recording, stages("Decoding"))
    for note in decoded.notes:
        warn(note)
    write_csv(decoded, model, out, force, velocity)
    simulated = " of simulated data" if recording.simulated else ""
    print(f"Wrote {out}. Frames{simulated}: {summaries.counted(decoded.status_counts)}.")
    summaries.print_reasons(decoded.reasons)
    summaries.print_drift(decoded.drift)
