from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import released_input
import rtdecode
from rtdecode._core.errors import RecordingError
from rtdecode.model.file import model_id
from rtdecode.training import remembering
from support import CHANNELS, clueless, mirrored, r2_of, with_flat


@pytest.fixture(scope="module")
def relearned(model, daily_check):
    return rtdecode.update(model, mirrored(daily_check, model))


def test_it_learns_a_changed_link_and_reports_it(model, relearned, unseen):
    test = mirrored(unseen, model)
    assert r2_of(model, test) < 0
    assert r2_of(relearned, test) > 0.3
    (revision,) = relearned.training.history
    assert (revision.kind, model.training.history) == ("learned", ())
    assert revision.r2_after > revision.r2_before + 1
    assert revision.old_weight < 1


def test_an_unchanged_link_is_not_forgotten(model, daily_check, unseen):
    new = rtdecode.update(model, daily_check.crop(0, 20))
    aligned = rtdecode.update(model, replace(daily_check.crop(0, 20), tracks=()))
    assert r2_of(new, unseen) > r2_of(aligned, unseen) - 0.03
    assert len(new.mapping.movement.bones) == len(model.mapping.movement.bones) > 0
    assert (new.mapping.movement.top_speeds >= model.mapping.movement.top_speeds).all()


def test_the_workspace_takes_in_the_new_movement(model, relearned):
    (low, high), (new_low, new_high) = model.mapping.pose_range, relearned.mapping.pose_range
    assert (new_low <= low).all()
    assert (new_high >= high).all()
    assert (new_high - new_low > high - low).any()


def test_without_movement_it_only_aligns(model, daily_check):
    louder = replace(daily_check, tracks=(), scale=3 * daily_check.scale)
    new = rtdecode.update(model, louder)
    assert new.mapping.predictor is model.mapping.predictor
    assert new.training.history[-1].kind == "aligned"
    assert (rtdecode.decode(new, louder).status == "ok").mean() > 0.9


def test_gains_that_have_changed_are_corrected_from_the_first_frame(model, daily_check, unseen):
    gains = np.random.default_rng(0).uniform(0.7, 1.4, CHANNELS).astype(np.float32)
    new = rtdecode.update(model, replace(daily_check, tracks=(), scale=gains * daily_check.scale))
    later = replace(unseen, scale=gains * unseen.scale)
    assert "adjusting" in rtdecode.decode(model, later).status
    assert "adjusting" not in rtdecode.decode(new, later).status
    assert r2_of(new, later) > r2_of(model, unseen) - 0.05


def test_a_reversed_connector_does_not_become_the_norm(model, daily_check):
    reversed_ = replace(daily_check, samples=np.array(daily_check.samples[:])[:, ::-1])
    with pytest.raises(RecordingError, match="look reversed"):
        rtdecode.update(model, reversed_)


def test_channels_go_bad_and_come_back(model, daily_check, unseen):
    relied_on = np.argsort(-model.mapping.importance.channels)[:4]
    broken = with_flat(daily_check, relied_on)
    with pytest.raises(RecordingError, match="relies on channels that have gone bad"):
        rtdecode.update(replace(model, experience=None), replace(broken, tracks=()))
    without = rtdecode.update(model, broken)
    assert len(without.training.bad_channels) == 4
    assert (rtdecode.decode(without, with_flat(unseen, relied_on)).status == "ok").mean() > 0.9

    mended = rtdecode.update(without, unseen)
    assert mended.alignment.usable.all()
    assert "usable again" in " ".join(mended.training.history[-1].notes)


def test_it_says_when_the_data_is_not_new(model, calibration):
    again = rtdecode.update(model, calibration.crop(0, 20))
    assert "already learned" in " ".join(again.training.history[-1].notes)


def test_size_stays_bounded(model, daily_check, monkeypatch, tmp_path):
    monkeypatch.setattr(remembering, "MOST_BINS", 300)
    model = clueless(model)
    sizes = []
    for start in (0, 13, 26):
        model = rtdecode.update(model, daily_check.crop(start, start + 14))
        rtdecode.save_model(model, tmp_path / "new.rtd", force=True)
        sizes.append((tmp_path / "new.rtd").stat().st_size)
        assert len(model.experience.bins) <= 300
    assert sizes[-1] < 1.3 * sizes[0]
    assert model_id(rtdecode.load_model(tmp_path / "new.rtd")) == model_id(model)


def test_a_format_1_model_learns_and_is_told_what_it_lacks():
    old = rtdecode.load_model(Path(__file__).parent.parent / "released/format1/1khz/default.rtd")
    samples, times = released_input.clean(1000, 30, seed=11)
    recording = rtdecode.recording_from_arrays(
        samples, 1000, {"wrist": released_input.wrist(times)}
    )
    new = rtdecode.update(clueless(old), recording)
    assert (old.experience, new.training.history[-1].kind) == (None, "learned")
    assert "train it again" in " ".join(new.training.history[-1].notes)
    assert r2_of(new, recording) > r2_of(clueless(old), recording) + 0.1


def test_the_command_keeps_the_old_model_and_lists_the_history(cli, model_path, unseen_path):
    code, _, _ = cli("update", model_path, unseen_path, "-o", model_path, "--force")
    assert code == 1
    code, output, errors = cli("update", model_path, unseen_path, "--stop", 15, "-o", "new.rtd")
    assert (code, "before" in output) == (0, True), errors
    assert "Update 1" in cli("info", "new.rtd")[1]
    assert '"r2_after"' in cli("info", "new.rtd", "--json")[1]
