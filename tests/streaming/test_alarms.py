"""Nothing stops being recorded or shown without a word."""

import errno
import os
import sys
import threading
from contextlib import closing

import numpy as np
import pytest
import pyxdf

import rtdecode
from rtdecode._core.errors import OutputError
from rtdecode.decoding.display import Frozen
from rtdecode.recordings.description import Channel, Description, motion_channels
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.follower import Silence
from rtdecode.streaming.lsl.outlet import Outlet
from rtdecode.streaming.session import Outputs, Session, background, feed
from rtdecode.streaming.session.recorder import Recorder
from rtdecode.streaming.stream_quality import RecordingWatch
from support import unique, wait_until


def fail(*_):
    raise ValueError("unforeseen")


def push(outlet, n_channels):
    outlet.push(np.ones((1, n_channels), np.float32), np.array([lsl.now()]))


def test_any_failure_of_a_writer_is_told_at_once(model, unseen, tmp_path, monkeypatch):
    monkeypatch.setattr(background, "frame_lines", fail)
    told = []
    with Session(model, Outputs(csv=tmp_path / "a.csv"), told.append) as session:
        session.replay(unseen, speed=0)
        wait_until(lambda: told)
    assert "a.csv is no longer written" in told[0]
    assert "unforeseen" in str(session.alarms[0])


def test_a_failure_of_the_feed_is_told_to_the_user_and_the_window(model, unseen, monkeypatch):
    monkeypatch.setattr(feed.Feed, "_update", fail)
    told, shown = [], []
    with Session(model, Outputs(), told.append) as session:
        session.replay(unseen.crop(stop=1), speed=0).show(shown.append)
        session.run(threading.Event())
    assert "window is no longer updated" in told[0]
    assert type(shown[-1]) is Frozen


@pytest.mark.parametrize(("n_marked", "is_too_many"), [(6, False), (7, True)])
def test_too_many_marks_are_named_as_the_cause(model, amplifier, n_marked, is_too_many):
    amplifier(name := unique("amp"))
    told = []
    with Session(model, Outputs(), told.append) as session:
        session.live(name, marked=model.channels[:n_marked])
    assert ("of the model's 24 channels are marked bad" in " ".join(told)) == is_too_many


def test_a_file_that_is_being_recorded_cannot_be_taken_or_replaced(model, tmp_path):
    path, link = tmp_path / "a.xdf", tmp_path / "link.xdf"
    path.write_text("older, and longer than a header" * 100)
    link.hardlink_to(path)
    with closing(Recorder(path, True, pytest.fail)) as first:
        first.start()
        content = wait_until(path.read_bytes)
        for name in (path, link):
            with pytest.raises(OutputError, match="being written by another"):
                Recorder(name, True, pytest.fail)
            with pytest.raises(OutputError, match="being written by another"):
                rtdecode.save_model(model, name, force=True)
        assert path.read_bytes() == content
        assert content.startswith(b"XDF:")
    Recorder(path, True, pytest.fail).close()


@pytest.mark.skipif(sys.platform != "linux", reason="imitates the locks of Linux's clients")
def test_a_recording_on_a_network_disk_is_safe_and_can_be_read(tmp_path, monkeypatch):
    import fcntl

    path = tmp_path / "a.xdf"
    with closing(Recorder(path, True, pytest.fail)) as first:
        first.start()
        content = wait_until(path.read_bytes)
        with path.open("rb") as reader:  # over SMB, a read fails where this would
            fcntl.lockf(reader, fcntl.LOCK_SH | fcntl.LOCK_NB, 2**50)

        def no_locks(*arguments):
            raise OSError(errno.ENOLCK, "No locks available")

        monkeypatch.setattr(fcntl, "fcntl", no_locks)
        with pytest.raises(OutputError, match="still being recorded"):
            Recorder(path, True, pytest.fail)
        assert path.read_bytes() == content
    os.utime(path, (0, 0))
    Recorder(path, True, pytest.fail).close()


def test_every_motion_stream_is_recorded_and_watched(
    clock, cli, model, model_path, amplifier, tmp_path
):
    amplifier(name := unique("amp"))
    targets, done = model.target_spec.targets, clock.Event()
    upper = Outlet(Description(name + "-upper", "MoCap", 100.0, motion_channels(targets[:2])))
    lower = Outlet(Description(name + "-lower", "MoCap", 100.0, motion_channels(targets[2:])))

    def move():
        while not done.wait(0.01):
            push(upper, 6)
            if not (tmp_path / "a.xdf").exists():
                push(lower, 6)

    mover = clock.start(move)
    motion = ("--motion", name + "-upper", "--motion", name + "-lower")
    try:
        code, _, errors = cli(
            "live", model_path, "--stream", name, *motion, "--record", "a.xdf", "--seconds", 2
        )
    finally:
        done.set()
        mover.join()
        upper.close()
        lower.close()
    assert code == 0, errors
    assert f"{name}-lower has stopped" in errors
    streams = {s["info"]["name"][0]: s for s in pyxdf.load_xdf("a.xdf")[0]}
    assert all(len(streams[name + part]["time_stamps"]) for part in ("-upper", "-lower"))
    assert "--stream once" in cli("live", model_path, "--stream", "a", "--stream", "b")[2]


def test_record_tells_of_streams_with_no_rate_that_stop_or_end(tmp_path):
    name, told = unique("rig"), []
    mocap = Outlet(Description(name + "-mocap", "MoCap", 0.0, (Channel("x"),)))
    quiet, ending = (
        Outlet(Description(name + end, "Markers", 0.0, (Channel(),), "string"))
        for end in ("-quiet", "-ending")
    )
    outputs = Outputs(record=tmp_path / "a.xdf")
    with Session(None, outputs, told.append) as session, closing(mocap), closing(quiet):
        watch = RecordingWatch(
            session.live(name + "-mocap", extra=[name + "-quiet", name + "-ending"])
        )
        push(mocap, 1)
        ending.close()
        wait_until(lambda: len(told) == 2)
        assert set(watch.silent) == {name + "-mocap", name + "-ending"}
        assert all("has stopped" in message for message in told)
        push(mocap, 1)
        wait_until(lambda: f"{name}-mocap is back" in told[-1])


@pytest.mark.parametrize(
    ("kind", "rate", "pauses", "allowed"),
    [
        ("Force", 0.0, [0.02] * 10, 0.8),
        ("Force", 0.0, [0.02] * 10 + [60], 0.8),
        ("Cue", 0.0, [2.0] * 10, 10),
        ("Cue", 0.0, [2.0] * 3, np.inf),
        ("Markers", 0.0, [0.02] * 10, np.inf),
        ("Temperature", 0.5, [], 10),
    ],
)
def test_the_silence_allowed_follows_a_streams_pace(kind, rate, pauses, allowed):
    silence = Silence(Description("s", kind, rate, (Channel(),)))
    for pause in pauses:
        silence.heard_after(pause)
    assert silence.allowed_seconds == allowed
