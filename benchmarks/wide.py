"""Every command, Python call and action in the window, on a small and a large simulated recording.

Neither size was tuned to. The window needs a display. `--first` times the first runs instead, which
compile.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PyQt5.QtCore import QSettings
from PyQt5.QtTest import QTest

import rtdecode
from common import CLI, cost, print_table, simulated
from rtdecode_viewer import theme
from rtdecode_viewer.app import App

SIZES = {
    "16 channels, 500 Hz, 1 min": (16, 500, 60),
    "128 channels, 1.5 kHz, 10 min": (128, 1500, 600),
}
COMMANDS = [
    "--help",
    "info RECORDING",
    "train RECORDING -o a.rtd",
    "info a.rtd",
    "update a.rtd MINUTE -o b.rtd",
    "decode a.rtd RECORDING -o a.csv",
    "replay RECORDING --model a.rtd --speed 0",
    "evaluate a.rtd RECORDING --report a.html",
    "features RECORDING -o a.npz",
    "train RECORDING --events CUES --states up -o c.rtd",
    "decode c.rtd RECORDING -o c.csv",
    "evaluate a.rtd MINUTE LATER --update --update-seconds 30 --export study",
]


def cues_of(path, folder):
    """A table of the times at which the hand is high."""
    recording = rtdecode.read_recording(path)
    hand = recording.track("hand")
    seconds, height = hand.timestamps - recording.timestamps[0], hand.values[:, 2]
    edges = np.flatnonzero(np.diff(height > np.quantile(height, 0.7), prepend=False))
    spans = seconds[edges[: len(edges) // 2 * 2]].reshape(-1, 2)
    rows = [f"{start:.3f},{end:.3f},up" for start, end in spans]
    (folder / "cues.csv").write_text("\n".join(["onset,end,label", *rows]))
    return folder / "cues.csv"


def commands(size, folder, lines=COMMANDS, **options):
    files = {"RECORDING": simulated(*size), "MINUTE": simulated(*size[:2], 60, seed=1)}
    files |= {
        "LATER": simulated(*size[:2], 60, seed=2),
        "CUES": cues_of(files["RECORDING"], folder),
    }
    for line in lines:
        words = [files.get(word, word) for word in line.split()]
        yield f"`{line}`", cost([*CLI, *words], cwd=folder, **options)[0]


def python_calls(size, folder):
    """In a process that has already made each call once."""
    model = rtdecode.load_model(folder / "a.rtd")
    minute = rtdecode.read_recording(simulated(*size[:2], 60, seed=1))
    decoder = rtdecode.Decoder(model)
    calls = {
        "read_recording": lambda: rtdecode.read_recording(simulated(*size)),
        "load_model": lambda: rtdecode.load_model(folder / "a.rtd"),
        "save_model": lambda: rtdecode.save_model(model, folder / "d.rtd", force=True),
        "Decoder": lambda: rtdecode.Decoder(model),
        "Decoder.set_model": lambda: decoder.set_model(model),
        "decode, of a minute": lambda: rtdecode.decode(model, minute),
        "evaluate, of a minute": lambda: rtdecode.evaluate(model, minute),
        "tensors, of a minute": lambda: rtdecode.tensors(minute),
        "ReachTask.push, for a minute": lambda: a_minute_of_a_task(*size[:2]),
    }
    for name, call in calls.items():
        call()
        started = time.perf_counter()
        call()
        yield f"Python: {name}", time.perf_counter() - started


def a_minute_of_a_task(channels, rate):
    """With the simulated participant's own time."""
    person = rtdecode.SimulatedParticipant(channels, rate)
    task = rtdecode.ReachTask(person.channels, rate)
    for _ in range(3000):
        task.push(*person.step(task.scene.cursor, task.scene.target))


def window_actions(size, folder):
    def until(condition):
        while not condition():
            QTest.qWait(5)
        app.take_picture()

    started = time.perf_counter()
    with App() as app:
        app.show()
        until(app.isVisible)
        yield "Window: open it, after the imports", time.perf_counter() - started
        replay = app.replay
        for name, act, is_done in [
            ("open a model", lambda: app.open([folder / "a.rtd"]), lambda: app.workspace.model),
            ("open a recording", lambda: app.open([simulated(*size)]), lambda: replay.review),
            ("its score, after that", lambda: None, replay.score.report_button.isEnabled),
            ("seek, and draw", lambda: replay.step(len(replay.review) // 2), lambda: True),
            ("change the mode", lambda: app.set_mode("Signal"), lambda: True),
        ]:
            started = time.perf_counter()
            act()
            until(is_done)
            yield f"Window: {name}", time.perf_counter() - started


def main(scratch):
    if "--first" in sys.argv:
        environment = os.environ | {"NUMBA_CACHE_DIR": str(scratch / "cache")}
        lines = [COMMANDS[2], COMMANDS[5]]
        times = commands(next(iter(SIZES.values())), scratch, lines, env=environment)
        print_table(["First run", "Seconds"], [[name, f"{s:.0f}"] for name, s in times])
        return
    application = theme.application()  # noqa: F841 (it must outlive the window)
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(scratch))
    rows = {}
    for i, size in enumerate(SIZES.values()):
        (folder := scratch / str(i)).mkdir()
        for timings in (commands, python_calls, window_actions):
            for name, seconds in timings(size, folder):
                rows.setdefault(name, []).append(
                    np.format_float_positional(seconds, 2, fractional=False, trim="-")
                )
    print_table(["Seconds", *SIZES], [[name, *times] for name, times in rows.items()])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
