"""Learning while decoding, in step with a recording."""

from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode._core.errors import InputError, ModelError
from rtdecode.model.changes import changed_mapping, changes_between
from rtdecode.model.file import model_id
from rtdecode.training.in_step import LearningInStep
from rtdecode.training.learner import LearningSettings
from support import clueless, mirrored, r2_of, read_csv

QUICK = LearningSettings(half_life_seconds=8, block_seconds=4)


def run(model, recording):
    learning = LearningInStep(model, recording, QUICK)
    return rtdecode.decode(model, recording, watcher=learning), learning


@pytest.fixture(scope="module")
def taught(model, unseen):
    return run(clueless(model), unseen.crop(0, 24))


def test_it_follows_a_link_that_has_changed(model, calibration, unseen):
    _, learning = run(model, mirrored(calibration, model))
    test = mirrored(unseen, model)
    assert r2_of(model, test) < 0 < r2_of(learning.learner.model, test)
    assert [each.kind for each in learning.learner.model.training.history] == ["learned live"]


def test_no_frame_is_dropped_or_faster_than_the_limit(model, unseen, taught):
    decoded, learning = taught
    assert learning.n_updates > 0
    np.testing.assert_array_equal(decoded.status, rtdecode.decode(model, unseen.crop(0, 24)).status)
    speeds = np.linalg.norm(decoded.velocity.reshape(len(decoded.time), -1, 3), axis=2)
    limits = model.output.speed_factor * model.mapping.movement.top_speeds
    assert (speeds <= limits + 1e-6).all()


def test_no_frame_depends_on_later_motion(model, unseen, taught):
    tracks = [
        replace(t, values=np.where(t.timestamps[:, None] < unseen.timestamps[16_000], t.values, 0))
        for t in unseen.tracks
    ]
    decoded, learning = run(clueless(model), replace(unseen, tracks=tuple(tracks)).crop(0, 16))
    assert learning.n_updates > 0
    np.testing.assert_array_equal(decoded.position, taught[0].position[: len(decoded.time)])


def test_labels_that_are_unrelated_do_not_replace_a_model(model, calibration, unseen):
    _, learning = run(model, replace(unseen, tracks=calibration.tracks).crop(0, 24))
    assert r2_of(learning.learner.model, unseen) > r2_of(model, unseen) - 0.05


def test_nothing_is_learned_from_frames_that_are_not_ok(model, unseen):
    decoded, learning = run(clueless(model), replace(unseen, scale=30 * unseen.scale).crop(0, 24))
    assert "ok" not in decoded.status
    assert learning.n_updates == 0


def test_changes_give_the_same_mapping_and_are_checked(model, taught):
    learned = taught[1].learner.model
    changes = changes_between(model.mapping, learned.mapping)
    again = replace(learned, mapping=changed_mapping(model.mapping, changes))
    assert model_id(again) == model_id(learned)
    assert len(changes_between(model.mapping, model.mapping)) < 20_000
    with pytest.raises(ModelError, match="update of the model is damaged"):
        changed_mapping(model.mapping, changes[:-100])


def test_a_half_life_shorter_than_a_block_is_refused():
    with pytest.raises(InputError, match="at least the length of a block"):
        LearningSettings(half_life_seconds=1)


def test_replay_learns_and_saves(cli, model, unseen_path, tmp_path):
    rtdecode.save_model(clueless(model), tmp_path / "old.rtd")
    command = ("replay", unseen_path, "--model", "old.rtd", "--speed", 0, "-o", "frames.csv")
    assert "Add --learn" in cli(*command, "--save", "new.rtd")[2]
    assert cli(*command, "--learn", "--save", "old.rtd", "--force")[0] == 1
    code, _, errors = cli(*command, "--learn", "--save", "new.rtd")
    assert code == 0, errors
    assert np.ptp(read_csv(tmp_path / "frames.csv").position[-200:], axis=0).max() > 10
    assert "learned live" in cli("info", "new.rtd")[1]
