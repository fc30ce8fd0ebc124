"""States beside the movement: their labels, the decision, and what carries them."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode._core.scores import chance_r, mean_r
from rtdecode.decoding.frame_csv import write_csv
from rtdecode.decoding.state import Decision, Pressing, follow_states
from rtdecode.model.heads import StateHead
from rtdecode.recordings.events import in_order
from rtdecode.streaming.lsl.outlet import frame_sample, frames_description
from rtdecode.training.in_step import LearningInStep
from rtdecode.training.learner import LearningSettings
from rtdecode.training.pairing import Pairing, TimeBin
from rtdecode.training.states import score_states

RATE, NAMES, REACTION = 250, ["grasp", "=point, twice"], 0.4


def gestures(seed, n_trials=24, strength=3.0, order=None, as_channel=False, wave=False):
    """Simulated: 2 s of rest and then 2 s of a gesture, which makes two channels louder."""
    random = np.random.default_rng(seed)
    order = np.arange(n_trials) % 2 if order is None else order
    times = np.arange((4 * len(order) + 2) * RATE) / RATE
    samples, codes, events = 20 * random.standard_normal((len(times), 8)), 0 * times, []
    for trial, kind in enumerate(order):
        onset = 4 * trial + 2
        codes[(onset <= times) & (times < onset + 2)] = kind + 1
        events.append(rtdecode.Event(onset, 2.0, NAMES[kind], "cues"))
    for kind in range(2):
        is_moving = np.roll(codes == kind + 1, round(REACTION * RATE))
        samples[is_moving, 2 * kind : 2 * kind + 2] *= strength
    targets = {"trigger": codes} if as_channel else {}
    if wave:
        targets["wave"] = np.sin(times * 1.1 + 2 * np.sin(times / 3))
        samples[:, 6:] *= np.exp(0.6 * targets["wave"])[:, None]
    return rtdecode.recording_from_arrays(
        samples, RATE, targets or None, timestamps=times, events=[] if as_channel else events
    )


@pytest.fixture(scope="module")
def trained():
    return rtdecode.train(gestures(0), states=NAMES)


def test_states_are_found_in_new_data_after_the_reaction_time(trained):
    evaluation = rtdecode.evaluate(trained, gestures(1, 10))
    states = evaluation.states
    assert trained.states == ("rest", *NAMES)
    assert trained.mapping.head(StateHead).delay_seconds == pytest.approx(REACTION, abs=0.21)
    assert (states.scores.n_found, states.scores.n_false) == (10, 0)
    assert REACTION < states.scores.latency_seconds < 1.0
    assert states.confusion[1, 2] == states.confusion[2, 1] == 0
    assert evaluation.decoded.presses[-1] == 10
    assert evaluation.as_dict()["states"]["false_interval"][1] > 1


def test_cues_at_a_regular_pace_are_not_called_chance_or_a_wrong_clock(trained):
    assert trained.training.beats_chance
    assert "clock" not in " ".join(trained.training.notes)


def test_regular_cues_do_not_raise_the_level_of_chance():
    cues = (np.arange(1200) // 20 % 2)[:, None] * 1.0
    noise = np.random.default_rng(0).standard_normal(cues.shape)
    assert mean_r(cues + noise, cues) > chance_r(cues + noise, cues) > 0
    assert mean_r(noise, cues) < chance_r(noise, cues)


def test_gestures_that_are_recorded_one_after_another_are_in_every_fold():
    model = rtdecode.train(gestures(0, order=[0] * 3 + [1] * 12), states=NAMES)
    assert model.training.cv_r > 0.8
    assert "scores of grasp (3)" in " ".join(model.training.notes)


def test_a_channel_of_codes_gives_states_beside_a_pose_and_is_not_a_target():
    names, options = ["trigger=1", "trigger=2"], {"as_channel": True, "wave": True}
    model = rtdecode.train(gestures(0, **options), states=names)
    evaluation = rtdecode.evaluate(model, gestures(1, 10, **options))
    assert model.targets == ("wave",)
    assert evaluation.r > 0.7
    assert evaluation.states.scores.n_found == 10
    updated = rtdecode.update(model, gestures(2, 14, **options))
    assert rtdecode.evaluate(updated, gestures(1, 10, **options)).states.scores.n_found == 10


def test_with_no_link_no_state_is_ever_entered():
    model = rtdecode.train(gestures(0, strength=1), states=NAMES)
    assert "none is ever entered" in model.mapping.head(StateHead).described
    assert not rtdecode.decode(model, gestures(1, 6)).presses.any()


def test_a_state_that_the_recording_lacks_is_named_with_those_that_it_has():
    with pytest.raises(rtdecode.RtdecodeError, match=r"never shows the state fist.*grasp"):
        rtdecode.train(gestures(0, 6), states=["grasp", "fist"])


def test_a_channel_of_several_codes_is_not_taken_for_a_button():
    with pytest.raises(rtdecode.RtdecodeError, match=r"trigger=1.*trigger=2"):
        rtdecode.train(gestures(0, 6, as_channel=True), states=["trigger"])


def test_evaluating_without_the_cues_asks_for_them(trained):
    with pytest.raises(rtdecode.RtdecodeError, match="add `events`"):
        rtdecode.evaluate(trained, gestures(1, 4, as_channel=True))


def test_an_update_learns_gestures_that_have_moved_to_other_channels(trained):
    def moved(recording):
        samples = np.vstack([block for block, _ in recording.blocks()])
        return rtdecode.recording_from_arrays(
            samples[:, [4, 5, 2, 3, 0, 1, 6, 7]], RATE, events=recording.events
        )

    updated, later = rtdecode.update(trained, moved(gestures(2, 16))), moved(gestures(3, 10))
    assert updated.training.history[-1].kind == "learned"
    found = [rtdecode.evaluate(m, later).states.scores.n_found for m in (trained, updated)]
    assert found[0] < found[1] == 10


def test_no_press_comes_while_the_output_is_held(trained):
    decoder = rtdecode.Decoder(trained)
    decoder.operator_hold = True
    frames = [frame for block in gestures(1, 4).blocks() for frame in decoder.push(*block)]
    assert {(frame.state, frame.presses) for frame in frames} == {("rest", 0)}


def test_a_saved_model_gives_the_same_states_in_frames_samples_and_csv(trained, tmp_path):
    recording = gestures(1, 4)
    rtdecode.save_model(trained, tmp_path / "m.rtd")
    decoder = rtdecode.Decoder(rtdecode.load_model(tmp_path / "m.rtd"))
    frames = [frame for block in recording.blocks(seconds=0.02) for frame in decoder.push(*block)]
    decoded = rtdecode.decode(trained, recording)
    assert [frame.state for frame in frames] == list(decoded.state)

    pressed = next(frame for frame in frames if frame.presses == 2)
    sample = frame_sample(pressed, False, trained.states)
    assert len(sample) == len(frames_description(trained, "x").channels)
    assert sample[-2:] == [2, 2]

    write_csv(decoded, trained, tmp_path / "out.csv", False)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [int(row["presses"]) for row in rows] == list(decoded.presses)
    assert {row["state"] for row in rows} == {"rest", "grasp", "'=point, twice"}


def test_a_lower_accepted_rate_raises_the_threshold(trained):
    strict = rtdecode.train(gestures(0), states=NAMES, false_a_minute=0.001)
    heads = [model.mapping.head(StateHead) for model in (trained, strict)]
    usual, higher = (head.rest_bias + head.margin for head in heads)
    assert higher > usual
    with pytest.raises(rtdecode.RtdecodeError, match="rate from"):
        replace(heads[0], accepted_false_a_minute=0)


@pytest.mark.parametrize("seed", range(5))
def test_presses_count_entries_that_keep_the_dwell_and_the_lock_out(seed):
    evidence = np.random.default_rng(seed).uniform(-0.2, 0.9, (300, 2))
    evidence = evidence.repeat(np.random.default_rng(seed).integers(1, 12, 300), axis=0)
    decision, now, states = Decision(0.1, 0.1, 0.07, 0.5, -1.0), Pressing.zeros(), [0]
    for row in evidence:
        follow_states(decision, now, row, 0.02)
        states.append(now.state)
    entries = np.flatnonzero((np.diff(states) != 0) & (np.array(states[1:]) > 0))
    assert len(entries) > 10
    assert np.diff(entries).min() >= 25
    for row in entries:
        assert (evidence[row - 3 : row + 1].argmax(axis=1) + 1 == states[row + 1]).all()


def test_scores_count_attempts_false_entries_and_the_wait():
    cued = np.repeat([0, 1, 0, 2, 0], 100)
    decoded = np.zeros(500, int)
    decoded[110:150], decoded[220:230], decoded[270:280] = 1, 1, 1  # found, late, and false
    scores = score_states(decoded, cued, 0.02)
    assert (scores.n_attempts, scores.n_found, scores.n_false) == (2, 1, 1)
    assert scores.latency_seconds == pytest.approx(0.2)


def with_markers(recording):
    """With the cues as a stream of markers has them."""
    starts = [replace(event, duration=0.0) for event in recording.events]
    ends = [replace(event, onset=event.onset + 2, label="relax") for event in starts]
    return replace(recording, events=in_order(starts + ends))


def test_learning_in_step_reads_the_cues_of_states_beside_a_pose():
    first = rtdecode.train(gestures(0, 12, wave=True), states=NAMES[:1])
    head = first.mapping.head(StateHead)
    first = replace(first, mapping=first.mapping.with_head(replace(head, names=(NAMES[1],))))
    today = with_markers(gestures(1, order=[1] * 40, wave=True))
    learning = LearningInStep(first, today, LearningSettings(half_life_seconds=30))
    rtdecode.decode(first, today, watcher=learning)
    later = gestures(2, order=[1] * 8, wave=True)
    found = [
        rtdecode.evaluate(m, later).states.scores.n_found for m in (first, learning.learner.model)
    ]
    assert found[0] <= 1
    assert found[1] == 8


def test_long_after_the_last_cue_a_state_is_unknown_and_not_rest(trained):
    pairing, states = Pairing(trained), []
    pairing.add_event(rtdecode.Event(5.0, 0, "grasp", "cues"))
    pairing.add_event(rtdecode.Event(8.0, 0, "stop", "cues"))
    for number in range(1, 400):
        if paired := pairing.add_bin(TimeBin(number, number / 10, np.zeros(1), True)):
            states += list(paired[2])
    assert [states[10 * second] for second in (6, 7, 10, 25)] == [1, 1, 0, -1]
