from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode._core.errors import RecordingError
from rtdecode.evaluation.report.report import write_report
from rtdecode.model.heads import GateEffect
from rtdecode.training.gating import measure_effect
from support import changed, decode, unlimited


@pytest.fixture(scope="module")
def gated(calibration, tmp_path_factory):
    path = tmp_path_factory.mktemp("gate") / "model.rtd"
    model = rtdecode.train(calibration, "cp", targets=["wrist"], gate=True, try_baseline=False)
    rtdecode.save_model(model, path)
    return rtdecode.load_model(path)


def test_it_calms_the_pose_at_rest_for_a_small_delay(gated, unseen, tmp_path):
    evaluation = rtdecode.evaluate(gated, unseen)
    effect = evaluation.gate_effect
    assert effect.jitter_with < 0.85 * effect.jitter_without
    assert effect.n_onsets > 10
    assert effect.onset_delay_seconds < 0.3
    assert evaluation.r > 0.7
    write_report({"cp": evaluation}, tmp_path / "a.html", False)
    assert "Bands of wrist_z" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_each_pose_is_either_fresh_or_held_and_the_first_is_fresh(gated, signal):
    gated = unlimited(gated)
    with_gate, without = (
        decode(gated, *signal),
        decode(changed(gated, "output", gate=False), *signal),
    )
    fresh = np.isclose(with_gate.position, without.position, rtol=0, atol=1e-9).all(axis=1)
    held = np.flatnonzero(~fresh)
    assert len(held) > 50
    assert fresh[(with_gate.status == "ok").argmax()]
    np.testing.assert_array_equal(with_gate.position[held], with_gate.position[held - 1])


def test_the_effect_is_measured_as_defined():
    plain = np.arange(10.0)[:, None]
    held = np.array([0, 0, 0, 0, 0, 0, 0, 7, 8, 9.0])[:, None]
    assert measure_effect(plain, held, np.arange(10) >= 5, 0.1) == GateEffect(10, 0, 0.2, 1)


def test_a_subject_who_never_rests_cannot_be_gated(calibration):
    circling = tuple(
        replace(t, values=t.timestamps[:, None] * np.ones(3)) for t in calibration.tracks
    )
    with pytest.raises(RecordingError, match="leave out `gate`"):
        rtdecode.train(replace(calibration, tracks=circling), "pls", gate=True, try_baseline=False)
