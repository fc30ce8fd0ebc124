"""`live` and `record` against an amplifier."""

import itertools
import signal
import sys
import threading
from contextlib import closing, contextmanager

import numpy as np
import pytest
import pyxdf

import fake_lsl
import rtdecode
from rtdecode._core.errors import MismatchError, StreamError
from rtdecode._core.frame import Status
from rtdecode.recordings.description import Channel, Description
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.discovery import find_stream
from rtdecode.streaming.lsl.inlet import Inlet
from rtdecode.streaming.lsl.outlet import Outlet
from rtdecode.streaming.session import Outputs, Session
from support import CLI, columns, decode, read_csv, read_until, unique, wait_until

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


class Frames(list):
    error = None
    send = list.extend

    def count_of(self, status):
        return sum(frame.status == status for frame in self)

    def from_samples(self):
        return columns([frame for frame in self if frame.status != "stalled"])


@contextmanager
def decoding(clock, model, name, **outputs):
    """A live session on a thread, and the frames that it has sent."""
    threads = clock or threading
    frames, stop = Frames(), threads.Event()

    def run():
        try:
            session.run(stop)
        except rtdecode.RtdecodeError as error:
            frames.error = error

    with Session(model, Outputs(**outputs), pytest.fail) as session:
        session.live(name).observers.add(frames)
        thread = threads.Thread(target=run)
        thread.start()
        try:
            yield session, frames
        finally:
            stop.set()
            thread.join()


def recorded_streams(path):
    streams = pyxdf.load_xdf(path, dejitter_timestamps=False)[0]
    return {stream["info"]["name"][0]: stream for stream in streams}


def assert_replay_equals_live(model, path):
    stream = recorded_streams(path)["rtdecode"]
    status = np.array(list(Status))[stream["time_series"][:, -2].astype(int)]
    emitted = status != "stalled"
    again = rtdecode.decode(model, rtdecode.read_recording(path))
    at = np.searchsorted(again.time, stream["time_stamps"][emitted] - 1e-4)
    np.testing.assert_array_equal(again.status[at], status[emitted])
    np.testing.assert_allclose(again.position[at], stream["time_series"][emitted, :-2], atol=0.005)
    return status


@pytest.mark.parametrize(
    ("settings", "tolerance"),
    [
        ({}, 0),
        ({"labelled": False}, 0),
        ({"columns": list(range(24))[::-1], "trigger": True}, 0),
        ({"unit": "volts", "gain": 1e-6, "format": "double64"}, 0.01),
        ({"unit": "-7", "gain": 10, "format": "int16"}, 10),  # steps of 0.1 µV
    ],
    ids=["plain", "no labels", "shuffled with a trigger", "volts", "int16"],
)
def test_live_equals_offline(clock, model, unseen, amplifier, settings, tolerance):
    amplifier(name := unique("amp"), seconds=3, speed=8, **settings)
    with decoding(clock, model, name) as (_, frames):
        wait_until(lambda: len(frames) - frames.count_of("stalled") == 150)
    expected = decode(model, unseen.samples[:3000], unseen.timestamps[:3000])
    assert expected.status[-1] == "ok"
    np.testing.assert_array_equal(frames.from_samples().status, expected.status)
    np.testing.assert_allclose(frames.from_samples().position, expected.position, 0, tolerance)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rate": 500.0}, "500 Hz, and the model is for 1000 Hz"),
        ({"columns": list(range(1, 24))}, "lacks the channels ch1;"),
        ({"columns": [*range(24), 4]}, "more than one channel named ch5"),
        ({"columns": list(range(23)), "labelled": False}, "23 channels with no names"),
    ],
)
def test_a_mismatch_is_refused_before_any_file_is_touched(
    cli, model_path, amplifier, tmp_path, settings, message
):
    amplifier(name := unique("amp"), **settings)
    (tmp_path / "old.xdf").write_text("kept")
    code, _, errors = cli("live", model_path, "--stream", name, "--record", "old.xdf", "--force")
    assert (code, (tmp_path / "old.xdf").read_text()) == (1, "kept")
    assert message in errors


def test_namesakes_are_listed_and_can_be_picked(amplifier, cli):
    name = unique("amp")
    amplifier(name, source_id="one")
    amplifier(name, source_id="two", rate=500.0)
    with pytest.raises(StreamError, match=f"2 streams.*{name}#one.*{name}#two"):
        find_stream(name)
    assert find_stream(f"{name}#two").rate == 500
    with pytest.raises(StreamError, match=f"No stream named absent.*{name}.*`lan`"):
        find_stream("absent", seconds=0.1)
    assert cli("streams")[1].count(name) == 2


@pytest.mark.real_lsl
def test_published_frames_are_mocap_and_carry_the_time_of_their_ecog(clock, model, amplifier):
    amplifier(name := unique("amp"))
    with decoding(clock, model, name, publish=name + "-out") as (_, frames):
        subscriber = Inlet(find_stream(name + "-out"))
        with (
            pytest.raises(StreamError, match="exists"),
            decoding(clock, model, name, publish=name + "-out"),
        ):
            pass
        wait_until(lambda: frames.count_of("ok") > 10)
    samples, timestamps = subscriber.pull(1.0)
    description = subscriber.description
    assert (description.type, description.rate) == ("MoCap", 50)
    assert [o.target for o in description.outputs()][:4] == list(model.target_spec.targets)
    frame = next(frame for frame in frames if frame.time == timestamps[-1])
    assert samples[-1].tolist() == [
        *frame.position,
        list(Status).index(frame.status),
        frame.confidence,
    ]


def test_dropped_seconds_are_seen_and_later_timestamps_are_right(clock, model, amplifier, tmp_path):
    amplifier(name := unique("amp"), seconds=7, speed=4, drop=[2, 5])
    with decoding(clock, model, name, record=tmp_path / "a.xdf") as (session, frames):
        wait_until(lambda: len(frames) - frames.count_of("stalled") == 200)
    times = frames.from_samples().time
    np.testing.assert_allclose(times[[99, 100, 199]] - times[0], [1.98, 5, 6.98], atol=1e-3)
    assert session.loop.decoder.gaps == 1
    assert assert_replay_equals_live(model, tmp_path / "a.xdf").tolist().count("gap") > 60


def test_samples_stamped_nan_are_a_gap_live_and_in_the_recording(clock, model, amplifier, tmp_path):
    untimed = [0, 1509, *range(2000, 2098)]
    amplifier(name := unique("amp"), seconds=5, speed=4, untimed=untimed)
    with decoding(clock, model, name, record=tmp_path / "a.xdf") as (session, frames):
        wait_until(lambda: frames.error or session.loop.n_samples == 4900)
    assert (frames.error, session.loop.decoder.gaps) == (None, 1)
    status = assert_replay_equals_live(model, tmp_path / "a.xdf")
    assert {"gap", "ok"} <= set(status[110:])
    assert "100 of the samples" in rtdecode.read_recording(tmp_path / "a.xdf").notes[0]


@pytest.mark.parametrize(
    "ids",
    [("a", "a"), ("a", "b"), ("", ""), pytest.param(("a", "a"), marks=pytest.mark.real_lsl)],
    ids=["same", "new", "none", "same on liblsl"],
)
def test_a_source_that_returns_is_resumed(clock, model, amplifier, tmp_path, ids):
    first = amplifier(name := unique("amp"), source_id=ids[0])
    with decoding(clock, model, name, record=tmp_path / "a.xdf") as (session, frames):
        wait_until(lambda: frames.count_of("ok"))
        first.kill()
        wait_until(lambda: frames.count_of("stalled") > 10)
        before = len(frames)
        amplifier(name, source_id=ids[1], skip=20)
        wait_until(lambda: Frames(frames[before:]).count_of("ok"))
    assert np.diff([frame.time for frame in frames]).min() > 0
    stalled = next(i for i in range(60, before) if frames[i].status == "stalled")
    np.testing.assert_array_equal(frames[stalled].position, frames[stalled - 1].position)
    assert "gap" in assert_replay_equals_live(model, tmp_path / "a.xdf")
    assert len(recorded_streams(tmp_path / "a.xdf")[name]["time_stamps"]) >= session.loop.n_samples


def test_a_namesake_that_ran_alongside_never_takes_over(clock, model, amplifier):
    first = amplifier(name := unique("amp"))
    with decoding(clock, model, name) as (_, frames):
        amplifier(name, source_id="another patient")
        clock.sleep(0.1)
        first.kill()
        wait_until(lambda: frames.count_of("stalled") > 100)
    assert {frame.status for frame in frames[-100:]} == {"stalled"}


@pytest.mark.parametrize(
    "settings",
    [{"columns": list(range(20))}, {"columns": list(range(24))[::-1]}, {"rate": 500.0}],
    ids=["fewer channels", "other order", "other rate"],
)
def test_a_source_that_returns_changed_is_refused(clock, model, amplifier, settings):
    first = amplifier(name := unique("amp"))
    with decoding(clock, model, name) as (_, frames):
        wait_until(lambda: frames.count_of("warming_up"))
        first.kill()
        wait_until(lambda: frames[-1].status == "stalled")
        before = len(frames)
        amplifier(name, **settings)
        wait_until(lambda: frames.error)
    assert isinstance(frames.error, MismatchError)
    assert "came back with other channels" in str(frames.error)
    assert {frame.status for frame in frames[before:]} == {"stalled"}


def test_after_a_stall_of_its_own_it_jumps_to_the_present_and_records_everything(
    clock, cli, model, model_path, unseen, amplifier, tmp_path, monkeypatch
):
    amplifier(name := unique("amp"))
    pull, pulls = fake_lsl.StreamInlet.pull_chunk, itertools.count()

    def pull_with_one_stall(*arguments, **options):
        if next(pulls) == 40:
            clock.sleep(5)
        return pull(*arguments, **options)

    monkeypatch.setattr(fake_lsl.StreamInlet, "pull_chunk", pull_with_one_stall)
    files = ("--record", "a.xdf", "-o", "a.csv")
    code, output, _ = cli("live", model_path, "--stream", name, *files, "--seconds", 8)

    assert code == 0
    assert (tmp_path / "a.csv").read_text().count("warming_up") > 30
    assert (tmp_path / "a.csv").read_text().count(",ok,") > 50
    assert 200 < int(output.split("Skipped: ")[1].split(".")[0]) < 1000
    frames = read_csv(tmp_path / "a.csv")
    assert np.diff(frames.time[frames.status != "stalled"]).max() > 4
    ecog = recorded_streams(tmp_path / "a.xdf")[name]
    np.testing.assert_array_equal(ecog["time_series"], unseen.samples[: len(ecog["time_series"])])
    assert int(ecog["footer"]["info"]["sample_count"][0]) == len(ecog["time_series"]) > 6000
    assert "stalled" in rtdecode.decode(model, rtdecode.read_recording(tmp_path / "a.xdf")).status
    assert ecog["clock_times"]
    assert_replay_equals_live(model, tmp_path / "a.xdf")


@posix
@pytest.mark.real_lsl
def test_ctrl_c_works_while_the_source_is_frozen(model_path, amplifier, spawn):
    source = amplifier(name := unique("amp"))
    live = spawn(*CLI, "live", model_path, "--stream", name)
    read_until(live.stderr, "ok  confidence")
    source.send_signal(signal.SIGSTOP)
    read_until(live.stderr, "stalled")
    live.send_signal(signal.SIGINT)
    assert "stalled" in live.communicate(timeout=30)[0]
    assert live.returncode == 0


@posix
@pytest.mark.real_lsl
def test_a_killed_recorder_leaves_what_it_had_received(amplifier, spawn, unseen, tmp_path):
    source = amplifier(name := unique("amp"), seconds=2, speed=4)
    recorder = spawn(*CLI, "record", "a.xdf", "--stream", name)
    read_until(source.stdout, "sent")
    wait_until(lambda: (tmp_path / "a.xdf").stat().st_size > 2000 * (9 + 4 * 24))
    wait_until(lambda: len(rtdecode.read_recording(tmp_path / "a.xdf").timestamps) == 2000)
    recorder.kill()
    recorder.wait()
    stream = recorded_streams(tmp_path / "a.xdf")[name]
    np.testing.assert_array_equal(stream["time_series"], unseen.samples[:2000])


@posix
@pytest.mark.real_lsl
def test_on_a_full_disk_it_says_so_and_decodes_on(model_path, amplifier, spawn, unseen, tmp_path):
    import resource

    amplifier(name := unique("amp"))
    live = spawn(
        *(*CLI, "live", model_path, "--stream", name, "--record", "a.xdf"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000)),
    )
    assert "Cannot write a.xdf" in read_until(live.stderr, "Decoding goes on")
    read_until(live.stderr, "ok  confidence")
    live.terminate()
    assert live.wait(30) == 1
    kept = recorded_streams(tmp_path / "a.xdf")[name]["time_series"]
    assert len(kept) > 200
    np.testing.assert_array_equal(kept, unseen.samples[: len(kept)])


def test_record_takes_ecog_motion_and_events_for_training(
    clock, cli, in_background, unseen, unseen_path
):
    name = unique("rig")
    events = Outlet(Description(name + "-events", "Markers", 0.0, (Channel(),), "string"))
    in_background("replay", unseen_path, "--publish", name, "--wait", "--speed", 15)
    streams = [part for n in ("-events", "-motion", "") for part in ("--stream", name + n)]
    clock.start(lambda: clock.sleep(2.5) or events.push_one(["reach"], lsl.now()))
    with closing(events):
        code, _, errors = cli("record", "a.xdf", *streams, "--seconds", 3.5)
    assert code == 0, errors
    assert "Publishing" in errors

    recording = rtdecode.read_recording("a.xdf")
    assert (recording.targets, recording.simulated) == (unseen.targets, True)
    np.testing.assert_array_equal(recording.samples[:20_000], unseen.samples[:20_000])
    assert recorded_streams("a.xdf")[name + "-events"]["time_series"] == [["reach"]]
    assert rtdecode.train(recording, "pls", try_baseline=False).training.cv_r > 0.5
