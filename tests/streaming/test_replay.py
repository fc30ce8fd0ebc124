import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from rtdecode.streaming import replay, sources
from rtdecode.streaming.replay import Replay
from rtdecode.streaming.session import Outputs, Session
from support import assert_same_frames, read_csv, unique


class FakeTime:
    now = 100.0

    def perf_counter(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.mark.parametrize(("speed", "seconds"), [(1, 42), (10, 4.2), (0, 0)])
def test_pacing_keeps_time_and_does_not_sleep_through_clock_steps(
    unseen, monkeypatch, speed, seconds
):
    monkeypatch.setattr(replay, "time", clock := FakeTime())
    t = unseen.timestamps
    recording = replace(unseen, timestamps=t - 100 * (t > 10) + 200_000 * (t > 20))
    source, chunks = Replay(recording, speed), []
    while not source.finished:
        chunks += filter(None, [source.pull(0.02)])
    assert clock.now - 100 == pytest.approx(seconds, abs=0.01)
    np.testing.assert_array_equal(np.vstack([chunk.samples for chunk in chunks]), unseen.samples)


def test_a_silent_source_is_stalled_within_half_a_second(model, unseen, monkeypatch):
    monkeypatch.setattr(sources.lsl, "now", (clock := FakeTime()).perf_counter)
    description = replay.Description("amp", "ECoG", 1000.0, replay.ecog_channels(model.channels))
    chunk = unseen.samples[:10], unseen.timestamps[:10]
    source = sources.LslSource(
        SimpleNamespace(description=description, offset=0, uid="a", pull=lambda *_: chunk), model
    )
    source.pull(0, 1)
    clock.sleep(0.3)
    assert source.stall_time() is None
    clock.sleep(0.15)
    assert source.stall_time() == pytest.approx(0.009 + 0.45)


@pytest.mark.parametrize("speed", [1, 10, 0])
def test_every_speed_gives_the_frames_of_decode(cli, model_path, unseen_path, tmp_path, speed):
    span = ("--start", 3, "--stop", 5.005)
    cli("decode", model_path, unseen_path, "-o", "decoded.csv", *span)
    assert (
        cli("replay", unseen_path, "--model", model_path, "--speed", speed, "-o", "a.csv", *span)[0]
        == 0
    )
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "decoded.csv").read_text()


@pytest.mark.parametrize(("rename", "known"), [(str.upper, True), ("other_{}".format, False)])
def test_the_recorded_pose_is_shown_if_evaluate_would_find_it(model, unseen, rename, known):
    tracks = [
        replace(t, target=replace(t.target, name=rename(t.target.name))) for t in unseen.tracks
    ]
    updates = []
    with Session(model, Outputs(), pytest.fail) as session:
        session.replay(replace(unseen, tracks=tuple(tracks)).crop(stop=2), speed=0)
        session.show(updates.append)
        session.run(threading.Event())
    assert np.isfinite(updates[-1].recorded[-1]).all() == known


def test_published_ecog_decodes_live_as_it_does_offline(
    cli, in_background, model_path, unseen_path, tmp_path
):
    name = unique("replay")
    in_background("replay", unseen_path, "--publish", name, "--wait", "--speed", 5, "--stop", 5)
    arguments = ("--stream", name, "--motion", name + "-motion", "-o", "live.csv", "--seconds", 2.5)
    code, _, errors = cli("live", model_path, *arguments)
    assert code == 0, errors
    cli("decode", model_path, unseen_path, "-o", "decoded.csv", "--stop", 5)
    live, decoded = read_csv(tmp_path / "live.csv"), read_csv(tmp_path / "decoded.csv")
    emitted = live.status != "stalled"
    assert_same_frames(
        SimpleNamespace(
            time=decoded.time, position=live.position[emitted], status=live.status[emitted]
        ),
        decoded,
    )
    np.testing.assert_allclose(np.diff(live.time[emitted]), 0.02, atol=1e-6)
