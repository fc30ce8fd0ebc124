"""Tiny examples that call each compiled function, so that `_core.compiling` can share them out."""

import gc
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import rtdecode
from rtdecode._core.worker_main import Link
from rtdecode.checks.warm_up import compile_rig_checks
from rtdecode.decoding.back_stages import BackStages, pinned_hops
from rtdecode.decoding.following import DriftFollower
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.model.recipe import Montage
from rtdecode.training.blank import blank_cursor_model

_MODEL = blank_cursor_model(Montage(tuple("abcd"), 500.0, 0), 2)


def run(link: Link, steps: Sequence[str]) -> None:
    gc.set_threshold(200_000)  # numba makes millions of objects, and collecting them takes seconds
    for step in steps:
        globals()[step]()
        link.send(step)


def hop() -> None:
    front = FrontEnd(_MODEL.recipe).stages
    pinned_hops(front, BackStages.of(_MODEL, front, None, 0.02))


def features() -> None:
    list(FrontEnd(_MODEL.recipe).push(np.zeros((1, 4)), np.zeros(1)))


def measures() -> None:
    FrontEnd(_MODEL.recipe).block_meter()
    DriftFollower(_MODEL, 0.24)


def checks() -> None:
    compile_rig_checks()


def training() -> None:
    rtdecode.train(_recording())


def kernels() -> None:
    recording = _recording()
    for method in ("ktpls-skl", "ktpls-skl-whole", "ktpls-chordal-whole"):
        rtdecode.decode(rtdecode.train(recording, method), recording.crop(stop=2))


def regression() -> None:
    rtdecode.train(_recording(), "cp")


def task() -> None:
    person = rtdecode.SimulatedParticipant(n_channels=8)
    reaching = rtdecode.ReachTask(person.channels, person.rate, click=True)
    for _ in range(90 * 50):
        scene = reaching.scene
        reaching.push(*person.step(scene.cursor, scene.target, scene.wants_click))


def states() -> None:
    recording = _recording()
    cues = tuple(rtdecode.Event(onset, 1.0, "go", "cues") for onset in range(2, 28, 2))
    rtdecode.train(replace(recording, events=cues), states=["go"])


def files() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rtdecode.Simulation(2, 4, 500).write_xdf(path := Path(folder) / "example.xdf")
        rtdecode.read_recording(path)


def _recording() -> rtdecode.Recording:
    return rtdecode.Simulation(30, 8, 500).recording()
