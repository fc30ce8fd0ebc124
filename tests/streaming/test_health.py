from types import SimpleNamespace

import numpy as np

from rtdecode.recordings.description import Channel, Description
from rtdecode.streaming import stream_quality


def test_lasting_faults_are_named_until_they_end(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(stream_quality, "time", clock)
    names = ("a", "b", "c", "TRIG")
    axes = [
        Channel(f"{m}_{x}", f"Position{x}", "mm", m) for m in ("hand", "shoulder") for x in "XYZ"
    ]
    watch = stream_quality.StreamQuality(
        Description("amp", "EEG", 1000.0, (*map(Channel, names), *axes))
    )
    rng = np.random.default_rng(0)

    def problems_after(seconds, faults):
        for _ in range(round(seconds * 50)):
            clock.now += 0.02
            sample = np.append(rng.normal(size=3), np.ones(7))  # trigger and markers stand still
            sample[list(faults)] = list(faults.values())
            watch.update(sample)
        return watch.problems

    faults = {0: 5.0, 2: np.nan, 5: np.nan}
    assert problems_after(2, {}) == problems_after(0.5, faults) == []
    assert problems_after(1, faults) == ["a, c flat or NaN", "hand unseen"]
    assert problems_after(0.1, {}) == []
    clock.now += 9  # a stall is the source's problem, and no channel's
    assert watch.problems == []
