"""The live loop on a simulated clock, with sources that are late or keep odd time."""

from types import SimpleNamespace

import numpy as np
import pytest

import rtdecode
from rtdecode.recordings.description import Description, ecog_channels
from rtdecode.streaming import lateness, lsl
from rtdecode.streaming.lateness import STALE_SECONDS, Lateness
from rtdecode.streaming.session.loop import LiveLoop
from rtdecode.streaming.session.observers import Observers
from rtdecode.streaming.sources import LslSource

START = 5000.0


class ScriptedInlet:
    """Sends 20 samples at a time. Each argument is a function of the seconds since the start."""

    def __init__(self, recording, delay, clock, offset, uid):
        self.description = Description("amp", "ECoG", 1000.0, ecog_channels(recording.channels))
        self.now = self._heard = START
        self.taken_at = START  # when the newest sample was really taken
        self._samples, self._sent = recording.samples, 0
        self._delay, self._clock, self._offset, self._uid = delay, clock, offset, uid

    silent_seconds = property(lambda self: self.now - self._heard)
    offset = property(lambda self: self._offset(self._sent / 1000))
    uid = property(lambda self: self._uid(self._sent / 1000))

    def pull(self, timeout, wanted):
        rows = np.arange(self._sent, self._sent + 20)
        seconds = rows / 1000
        due = START + seconds[-1] + self._delay(seconds[0])
        if due > self.now + timeout:
            self.now += timeout
            return self._samples[:0], seconds[:0]
        self.now = self._heard = max(self.now, due)
        self._sent, self.taken_at = self._sent + 20, START + seconds[-1]
        return self._samples[rows], seconds + self._clock(seconds[0])


@pytest.fixture
def run(model, unseen, monkeypatch):
    """The time, real age and second of sending of each ok frame, and the last frame."""

    def run(delay=lambda t: 0, clock=lambda t: START, offset=lambda t: 0.0, uid=lambda t: "a"):
        inlet, sent = ScriptedInlet(unseen, delay, clock, offset, uid), []
        all_frames = []
        monkeypatch.setattr(lsl, "now", lambda: inlet.now)
        monkeypatch.setattr(lateness, "time", SimpleNamespace(monotonic=lsl.now))
        observers = Observers()
        loop = LiveLoop(LslSource(inlet, model), rtdecode.Decoder(model), observers, lambda: None)

        def send(frames):
            age, at = inlet.now - inlet.taken_at, inlet.now - START
            sent.extend((f.time, age, at) for f in frames if f.status == "ok")
            all_frames.extend(frames)

        observers.add(SimpleNamespace(send=send))
        while inlet.now <= START + 16:
            loop.step()
        times, ages, at = np.reshape(sent, (-1, 3)).T
        return SimpleNamespace(times=times, ages=ages, at=at, last=loop.newest, frames=all_frames)

    return run


@pytest.mark.parametrize("clock", [START, 0.0, 1.8e9])
@pytest.mark.parametrize(
    "delay",
    [lambda t: 3 * (t > 4), lambda t: 0.7 * (t > 4), lambda t: 0.06 * t, lambda t: 0.3 * (t // 3)],
    ids=["step", "small step", "growing", "stairs"],
)
def test_late_samples_never_go_out_as_ok(run, delay, clock):
    ok = run(delay, lambda t: clock)
    assert ok.ages.max() < STALE_SECONDS + 0.01
    assert (ok.last.status, "arriving late" in ok.last.reason) == ("stalled", True)


def test_a_source_on_our_clock_can_be_late_from_the_start(run):
    assert len(run(delay=lambda t: 3).times) == 0
    assert run(delay=lambda t: 0.3).last.status == "ok"
    assert run(clock=lambda t: START - 3 * (t > 4)).at.max() < 4.1


def test_the_pose_moves_on_without_a_jump_when_the_backlog_has_cleared(run):
    ok = run(delay=lambda t: 3 * (4 < t < 8))
    assert (ok.last.status, ok.ages.max() < STALE_SECONDS + 0.01) == ("ok", True)
    steps = np.diff([frame.position for frame in ok.frames], axis=0)
    np.testing.assert_allclose(steps, [0.02 * f.velocity for f in ok.frames[1:]], atol=1e-9)


@pytest.mark.parametrize(
    "source",
    [
        {"clock": lambda t: 1.8e9},
        {"clock": lambda t: -600 * (t >= 6)},
        {"clock": lambda t: 1.8e9 if t < 6 else START},
        {"clock": lambda t: START + 1000 * (6 <= t < 6.01)},
        {"clock": lambda t: 0, "delay": lambda t: 3 * (t >= 6), "uid": lambda t: t > 6},
        {"offset": lambda t: -0.03 * (t // 5)},
        {"offset": lambda t: -0.4 * (t > 5)},
    ],
    ids=["unix", "reset", "to ours", "glitch", "restart", "offset", "large offset"],
)
def test_odd_clocks_keep_working_and_time_never_goes_back(run, source):
    ok = run(**source)
    assert (ok.at > 12).sum() > 190
    assert np.diff(ok.times).min() > 0.009


def test_times_return_to_the_true_ones_after_a_new_offset(run):
    ok = run(offset=lambda t: -0.1 * (t > 5))
    assert ok.times[-1] == pytest.approx(START + ok.at[-1] - 0.1, abs=1e-6)


@pytest.mark.parametrize(("slowness", "stale"), [(-3e-4, False), (3e-4, False), (2e-3, True)])
def test_over_hours_another_clocks_drift_is_followed_and_a_backlog_is_not(slowness, stale):
    lateness = Lateness(0.25)
    for seconds in range(4 * 3600):
        lateness.see(START + seconds * (1 + slowness), seconds, 1000, 0.0)
    assert (lateness.seconds > STALE_SECONDS) == stale


def test_on_our_own_clock_a_delay_is_never_taken_for_drift():
    lateness = Lateness(0.25)
    for seconds in range(4 * 3600):
        lateness.see(START + seconds + 0.45 * (seconds > 10), START + seconds, 1000, 0.0)
    assert lateness.seconds >= 0.45 - 0.25 - 1e-6
