"""Streams that a live session only records."""

import numpy as np

from rtdecode import read_recording
from rtdecode.recordings.description import Channel, Description
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.outlet import Outlet
from support import unique


def test_live_records_any_number_of_extra_streams(clock, cli, model_path, amplifier):
    amplifier(name := unique("amp"))
    cues = Outlet(Description(f"{name}-cues", "Markers", 0.0, (Channel(),), "string"))
    force = Outlet(Description(f"{name}-force", "Force", 20.0, (Channel("grip", "Force", "N"),)))
    done = clock.Event()

    def send():
        while not done.wait(0.05):
            cues.push([["go"]], np.array([lsl.now()]))
            force.push(np.array([[2.5]], np.float32), np.array([lsl.now()]))

    command = ("live", model_path, "--stream", name, "--seconds", 1)
    command += ("--extra", f"{name}-cues", "--extra", f"{name}-force")
    sender = clock.start(send)
    try:
        assert "Add --record" in cli(*command)[2]
        code, _, errors = cli(*command, "--record", "a.xdf")
    finally:
        done.set()
        sender.join()
        cues.close()
        force.close()
    assert code == 0, errors
    recording = read_recording("a.xdf")
    onsets = [event.onset for event in recording.events if event.label == "go"]
    assert len(onsets) > 3
    assert abs(np.median(onsets) - np.median(recording.timestamps)) < 5
    assert set(recording.track("grip").values[:, 0]) == {2.5}
