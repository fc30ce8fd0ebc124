import numpy as np
import pytest

import rtdecode
from rtdecode.estimators.structured_ridge import structured_ridge
from rtdecode.recordings.task_log import End, Reach, Rules, TaskLog
from rtdecode.tasks.scores import score_task
from rtdecode.tasks.trial import Trial, centre_out_targets

RULES = Rules(2, radius=0.15, distance=0.8, dwell_seconds=0.5, timeout_seconds=10, hop_seconds=0.02)


def scored(move, n_trials, assistance=0.0, is_complete=True):
    """Of trials from the centre, in which `move(cursor, target)` gives each step."""
    entries, path, targets = [], [], centre_out_targets(RULES, 0)
    for number in range(n_trials):
        target, _, cursor = next(targets), next(targets), np.zeros(2)
        reach = Reach(number, "test", tuple(target), assistance)
        trial, outcome = Trial(RULES, reach, cursor), None
        entries.append((0.02 * len(path), reach))
        path.append(cursor)
        while not outcome:
            path.append(cursor := np.clip(cursor + move(cursor, target), -1, 1))
            outcome = trial.step(cursor)
        entries.append((0.02 * (len(path) - 1), outcome))
    if is_complete:
        entries.append((0.02 * (len(path) - 1), End()))
    return score_task(TaskLog(RULES, entries, 0.02 * np.arange(len(path)), np.array(path)))


def straight(cursor, target):
    way = target - cursor
    return way * min(1, 0.008 / (np.linalg.norm(way) + 1e-12))


def test_straight_reaches_at_a_known_speed():
    test = scored(straight, 6).test
    assert (test.success, test.beats_chance) == (1, True)
    assert test.touch_seconds == pytest.approx(0.65 / 0.4, abs=0.02)
    assert test.settle_seconds == pytest.approx(0.48)
    assert test.path_efficiency == pytest.approx(1)
    assert test.throughput == pytest.approx(np.log2(1.1 / 0.3) / test.seconds)


@pytest.mark.parametrize("is_complete", [True, False])
def test_a_task_that_was_cut_short_says_so(is_complete):
    scores = scored(straight, 2, is_complete=is_complete)
    assert "2 of 2 targets hit" in scores.verdict
    assert ("cut short" not in scores.verdict) == scores.as_dict()["is_complete"] == is_complete


def test_assisted_trials_are_not_scored():
    scores = scored(straight, 2, assistance=0.1)
    assert (scores.test, len(scores.trials)) == (None, 2)
    assert "no score" in scores.verdict


def test_a_random_walk_hits_as_often_as_chance_says():
    random = np.random.default_rng(0)
    test = scored(lambda *_: random.normal(0, 0.03, 2), 150).test
    assert test.chance_success > 0.02
    assert test.success == pytest.approx(test.chance_success, abs=0.05)
    assert not test.beats_chance


def test_a_protocol_as_windows_saves_it(tmp_path):
    text = 'radius = 0.2\r\n[[blocks]]\r\nkind = "watch"\r\nseconds = 40\r\n'
    (tmp_path / "p.toml").write_text(text, encoding="utf-8-sig", newline="")
    protocol = rtdecode.TaskProtocol.read(tmp_path / "p.toml")
    assert (protocol.radius, protocol.blocks[0].seconds, protocol.dwell_seconds) == (0.2, 40, 0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("radios = 0.2", "unknown field radios"),
        ("radius = 15", "radius is 15"),
        ("radius = nan", "radius is nan"),
        ("radius = 0,2", "line 1"),
        ('[[blocks]]\nkind = "test"', "either seconds or trials"),
        ('[[blocks]]\nkind = "exam"\ntrials = 2', "exam"),
    ],
)
def test_a_wrong_protocol_is_named(tmp_path, text, message):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(rtdecode.RtdecodeError, match=message):
        rtdecode.TaskProtocol.read(tmp_path / "p.toml")


@pytest.mark.parametrize("n_channels", [30, 200])
def test_the_structured_prior_beats_plain_ridge_where_bands_move_together(n_channels):
    random = np.random.default_rng(0)
    true = np.einsum("b,ck->bck", [0, 0, 1, 1, 1, 1], random.normal(size=(n_channels, 2)))
    true[:, 6:] = 0
    Z = random.normal(size=(300, 6, n_channels)).astype(np.float32)
    Y = np.tensordot(Z, true, 2) + 6 * random.normal(size=(300, 2))
    flat = Z.reshape(300, -1)
    plain = np.linalg.solve(flat.T @ flat + 300 * np.eye(flat.shape[1]), flat.T @ Y)
    ours = structured_ridge(Z, Y / Y.std(axis=0), np.ones(300)) * Y.std(axis=0)
    match = [np.corrcoef(w.ravel(), true.ravel())[0, 1] for w in (plain, ours)]
    assert match[1] > 1.15 * match[0]
