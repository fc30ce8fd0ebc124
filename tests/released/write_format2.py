"""How the files in format2/ were written. It runs only under the release that wrote format 2.

PYTHONPATH=CHECKOUT:CHECKOUT/apps:tests python -P tests/released/write_format2.py
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np
from rtdecode.streaming.stand_in import StandIn
from rtdecode.streaming.task_session import TaskSession, TaskSettings

import released_input
import rtdecode
from rtdecode.model.file import model_id
from rtdecode.recordings.description import Description, ecog_channels, motion_channels
from rtdecode.recordings.signal_formats.xdf_writer import XdfWriter
from rtdecode.streaming.session import Outputs, Session
from rtdecode.tasks.protocol import Block
from rtdecode.training.learner import LearningSettings

FOLDER = Path(__file__).with_name("format2")
CLI = [sys.executable, "-P", "-m", "rtdecode_cli"]
RATE, LOW_RATE = 1000, 250
SIGNALS = ["with_faults", "on_a_later_day"]  # the functions in released_input
EVERY_BLOCK = rtdecode.FeatureSettings(blocks=("low_power", "high_power", "slow_potential"))
FEW_BANDS = rtdecode.FeatureSettings(4, 30, 95, 5, 0.5, 0.05, "mean", (60.0,))


def recording_of(samples, times, rate=RATE, reach=1.0):
    motion_times = np.arange(0, times[-1], 1 / released_input.MOTION_RATE)
    wrist = released_input.wrist(motion_times)
    wrist = [300, 0, 400] + reach * (wrist - [300, 0, 400])
    targets = {"wrist": wrist, "elbow": wrist + np.array([0, 250, 0])}
    return rtdecode.recording_from_arrays(
        samples, rate, targets, timestamps=times, target_timestamps=motion_times
    )


def write_frames(name, model, recording):
    decoded = rtdecode.decode(model, recording)
    numbers = ("position", "velocity", "confidence")
    columns = {column: getattr(decoded, column).astype(np.float32) for column in numbers}
    np.savez_compressed(FOLDER / f"{name}.npz", status=decoded.status, **columns)
    print(name, decoded.status_counts, decoded.drift, model.training.choices)


def with_second_stage(recording, **options):
    """On this simple input, training would not keep one by itself."""
    with patch("rtdecode.estimators.dynamics.MUST_GAIN", -1.0):
        return rtdecode.train(recording, **options)


def calibrated_cursor():
    """Its simulated participant's channels are named as those of the pinned input are."""
    person = released_input.Participant(RATE)
    protocol = rtdecode.TaskProtocol(blocks=(Block("watch", 40), Block("shared", 40)))
    task = rtdecode.ReachTask(person.channels, RATE, 2, protocol=protocol)
    while not task.is_finished:
        task.push(*person.step(task.scene.cursor, task.scene.target))
    return task.model


def write_models():
    first = recording_of(*released_input.clean(RATE, 70, seed=0))
    samples, times = released_input.clean(RATE, 40, seed=5)
    samples[:, 10] = 0
    models = {
        "default": rtdecode.train(first),
        "blocks": with_second_stage(first.crop(stop=40), features=EVERY_BLOCK),
        "gated": rtdecode.train(first.crop(stop=40), "pls", gate=True, smoothing_seconds=0.1),
        "skl": rtdecode.train(first.crop(stop=16), "ktpls-skl", features=FEW_BANDS),
        "cursor": calibrated_cursor(),
    }
    models["updated"] = rtdecode.update(models["blocks"], recording_of(samples, times))
    for name, model in models.items():
        rtdecode.save_model(model, FOLDER / f"{name}.rtd", force=True)
        for signal in {"skl": ["with_faults"], "cursor": ["steered"]}.get(name, SIGNALS):
            recording = recording_of(*getattr(released_input, signal)(RATE))
            write_frames(f"{name}-{signal}", model, recording)


def write_learning_session(scratch):
    """Through LSL, with longer reaches that it must learn, a hold, and a speed limit."""
    training = recording_of(*released_input.clean(LOW_RATE, 30, seed=0), LOW_RATE)
    model = with_second_stage(training, features=FEW_BANDS, try_baseline=False)
    rtdecode.save_model(model, FOLDER / "learning.rtd", force=True)
    today = recording_of(*released_input.clean(LOW_RATE, 60, seed=2), LOW_RATE, reach=1.6)
    with (scratch / "source.xdf").open("wb") as file:
        writer, targets = XdfWriter(file), tuple(track.target for track in today.tracks)
        ecog = Description("amp", "ECoG", LOW_RATE, ecog_channels(today.channels), simulated=True)
        arm = Description("arm", "MoCap", 100, motion_channels(targets), simulated=True)
        writer.write_samples(writer.add_stream(ecog), today.samples, today.timestamps)
        poses = np.hstack([track.values for track in today.tracks])
        writer.write_samples(writer.add_stream(arm), poses, today.tracks[0].timestamps)
    replay = [*CLI, "replay", scratch / "source.xdf", "--publish", "amp", "--wait"]
    outputs, stop = Outputs(record=FOLDER / "learning.xdf", force=True), threading.Event()
    with subprocess.Popen(replay) as source, Session(model, outputs, print) as session:
        session.live("amp", "amp-motion", LearningSettings(block_seconds=6))
        (thread := threading.Thread(target=session.run, args=(stop,))).start()
        while session.controls.learning.number < 2 and source.poll() is None:
            time.sleep(0.1)
        controls = session.controls
        for step in (controls.hold, lambda: controls.change_output(max_speed=90), controls.release):
            time.sleep(0.7)
            step()
        time.sleep(2)
        stop.set()
        thread.join()
        source.terminate()


def write_task():
    blocks = Block("watch", 32), Block("test", trials=2)
    protocol = rtdecode.TaskProtocol(blocks=blocks, rest_seconds=2, update_seconds=16)
    outputs = Outputs(record=FOLDER / "task.xdf", save=FOLDER / "task.rtd", force=True)
    settings = TaskSettings("participant", dimensions=2, protocol=protocol)
    with (
        closing(StandIn(released_input.Participant(LOW_RATE), "participant")) as stand_in,
        TaskSession(settings, outputs, print) as session,
    ):
        session.open().show_scenes(stand_in.see)
        session.run(threading.Event())
    print(session.task.scores.verdict)


def write_identities():
    """A recording names its model in this way, also if that was read from a file of format 1."""
    paths = sorted(FOLDER.parent.rglob("*.rtd"))
    found = {
        p.relative_to(FOLDER.parent).as_posix(): model_id(rtdecode.load_model(p)) for p in paths
    }
    (FOLDER / "identities.json").write_text(json.dumps(found, indent=1) + "\n")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_models()
    with tempfile.TemporaryDirectory() as temporary:
        write_learning_session(Path(temporary))
    write_task()
    write_identities()
