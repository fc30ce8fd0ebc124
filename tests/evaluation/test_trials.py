import json
from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode import Event
from rtdecode._core.scores import mean_r
from rtdecode.evaluation.scores.trials import Frames, find_trials, score_trials

CUES = tuple(Event(2.0 + 3 * i, 0, f"target {(10, 2)[i % 2]}", "cues") for i in range(12))
NO_TRIALS = (
    Event(0, 0, "New Segment/", "cues"),
    Event(6, 0, "coffee", "rtdecode-log"),
    Event(7, 0, '{"event": "hit"}', "rtdecode-task"),
    Event(9, 0.5, "BAD_cough", "annotations"),
)


def ramp(times):
    """Frames whose recorded value is their own time."""
    recorded = times[:, None] * [1.0, -1.0]
    return Frames(
        times,
        times - times[0],
        np.ones(len(times), bool),
        recorded + 1,
        recorded,
        np.ones(2, bool),
        0.02,
    )


def test_trials_are_cut_from_the_continuous_decode(model, unseen):
    evaluation = rtdecode.evaluate(model, replace(unseen, events=CUES + NO_TRIALS))
    np.testing.assert_array_equal(
        evaluation.decoded.position, rtdecode.decode(model, unseen).position
    )
    assert list(evaluation.conditions) == ["target 2", "target 10"]
    assert evaluation.trials_left_out == {"overlapping a bad span": 1}
    assert len(evaluation.trials) == 11

    def within(trial):
        return (trial.onset <= evaluation.decoded.time) & (
            evaluation.decoded.time < trial.onset + 3
        )

    def r(frames):
        return mean_r(evaluation.decoded.position[frames], evaluation.recorded[frames])

    for trial in evaluation.trials:
        assert trial.scores["r"] == pytest.approx(r(within(trial)))
        assert trial.seconds == pytest.approx(trial.onset)
    condition = evaluation.conditions["target 2"]
    pooled = np.any([within(trial) for trial in condition.trials], axis=0)
    value, low, high = condition.scores["r"].over()
    assert low < value == pytest.approx(r(pooled))
    assert value < high
    summary = json.loads(json.dumps(evaluation.as_dict(), allow_nan=False))
    assert summary["conditions"]["target 2"]["trials"] == 6


def test_average_paths_are_aligned_on_the_event(unseen):
    spans = find_trials(replace(unseen, events=CUES), ["target 2"], (-0.5, 1))
    condition = score_trials(spans, (), ramp(np.arange(0, 40, 0.02))).conditions["target 2"]
    onsets = [event.onset for event in CUES[1::2]]
    assert condition.times[[0, -1]] == pytest.approx([-0.5, 0.98])
    assert condition.recorded[:, 0] == pytest.approx(np.mean(onsets) + condition.times, abs=0.02)
    assert condition.decoded == pytest.approx(condition.recorded + 1)
    assert condition.decoded_sd == pytest.approx(np.std(onsets, ddof=1), abs=0.02)


def test_with_a_lead_the_recorded_path_is_still_aligned_on_the_event(model, unseen):
    ahead = replace(model.mapping, target_spec=replace(model.target_spec, lead_seconds=0.4))
    paths = [
        rtdecode.evaluate(m, replace(unseen.crop(stop=15), events=CUES)).conditions["target 2"]
        for m in (model, replace(model, mapping=ahead))
    ]
    np.testing.assert_allclose(paths[0].recorded, paths[1].recorded, atol=1e-6)


def test_a_trial_of_rest_has_an_error_but_no_correlation(unseen):
    frames = ramp(np.arange(0, 40, 0.02))
    frames = frames._replace(recorded=np.zeros((2000, 2)), decoded=np.full((2000, 2), 3.0))
    scored = score_trials(find_trials(replace(unseen, events=CUES)), (), frames)
    assert np.isnan(scored.trials[0].scores["r"])
    assert scored.trials[0].scores["rmse"] == 3
    assert scored.conditions["target 2"].scores["rmse"].over() == pytest.approx((3, 3, 3))


def test_how_long_a_trial_lasts(unseen):
    events = [(1, 0.002, "go"), (1, 0, "go"), (2, 0, "hit"), (4, 1.5, "go"), (30, 0, "go")]
    recording = replace(unseen, events=tuple(Event(*event, "cues") for event in events))
    assert [span.stop for span in find_trials(recording)] == [1, 2, 1.5, 2]
    assert [span.stop for span in find_trials(recording, "go")] == [3, 1.5, 6.5]


def test_trials_that_cannot_be_scored_are_counted(unseen):
    times = np.concatenate(
        [np.arange(3, 15, 0.02), np.arange(17, 30, 0.02), np.arange(25, 34, 0.02)]
    )
    scored = score_trials(find_trials(replace(unseen, events=CUES)), (), ramp(times))
    assert [trial.onset for trial in scored.trials] == [5, 8, 11, 17, 20, 23, 29]
    assert [trial.number for trial in scored.trials] == [2, 3, 4, 6, 7, 8, 10]
    assert scored.left_out == {
        "not wholly within the decoded span": 3,
        "with too little signal or movement": 1,
        "at a time that the clock gave twice": 1,
    }


@pytest.mark.parametrize(
    ("events", "settings", "message"),
    [
        (CUES, {"conditions": ["left"]}, "no event left .* target 10, target 2"),
        (CUES, {"window": (2, 1)}, "its start and then its end"),
        (CUES, {"window": (0, 500)}, "more than 30 times"),
        (NO_TRIALS, {"window": (0, 1)}, "no events to cut trials at"),
    ],
)
def test_bad_settings_are_refused(model, unseen, events, settings, message):
    with pytest.raises(rtdecode.RtdecodeError, match=message):
        rtdecode.evaluate(model, replace(unseen, events=events), **settings)
