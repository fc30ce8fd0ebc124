"""A lab's own regressor or network: stored, run in the decoder, and safe to open."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import rtdecode
from rtdecode import RtdecodeError
from rtdecode._core.rows import Rows
from rtdecode.estimators.conversion import converted
from rtdecode.estimators.regressors import fit_regressor
from rtdecode.predictors.layout import is_flat
from rtdecode.predictors.network import Graph, Network
from rtdecode.training.learner import Learner, LearningSettings
from support import changed, decode, unlimited

onnx = pytest.importorskip("onnx")
node = onnx.helper.make_node
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def graph(nodes, inputs, outputs, **weights):
    def values(shapes):
        return [
            onnx.helper.make_tensor_value_info(name, 1, shape) for name, shape in shapes.items()
        ]

    arrays = {
        k: np.asarray(v, "f4" if np.asarray(v).dtype.kind == "f" else None)
        for k, v in weights.items()
    }
    tensors = [onnx.numpy_helper.from_array(array, name) for name, array in arrays.items()]
    body = onnx.helper.make_graph(
        nodes, "g", values(inputs), values(dict.fromkeys(outputs)), tensors
    )
    return onnx.helper.make_model(
        body, ir_version=9, opset_imports=[onnx.helper.make_opsetid("", 17)]
    )


def leaky(weights, offset):
    """h ← 0.7 h + 0.3 x W, and y = h + offset, on the newest bin."""
    nodes = [
        node("MatMul", ["x", "W"], ["new"]),
        node("Mul", ["h", "kept"], ["old"]),
        node("Add", ["old", "new"], ["next"]),
        node("Add", ["next", "offset"], ["y"]),
    ]
    inputs = {"x": ["batch", len(weights)], "h": [1, len(offset)]}
    return graph(nodes, inputs, ["y", "next"], W=0.3 * weights, kept=0.7, offset=offset)


@pytest.fixture(scope="module")
def ridge(model, calibration):
    X, Y, _ = rtdecode.tensors(calibration, model)
    return Ridge(300).fit(X[..., -1].reshape(len(X), -1), Y)


@pytest.fixture(scope="module")
def attached(model, ridge, daily_check, tmp_path_factory):
    folder = tmp_path_factory.mktemp("network")
    onnx.save(leaky(ridge.coef_.T, ridge.intercept_), folder / "leaky.onnx")
    rtdecode.save_model(
        rtdecode.attach(model, folder / "leaky.onnx", daily_check), folder / "new.rtd"
    )
    return rtdecode.load_model(folder / "new.rtd")


@pytest.mark.parametrize(
    ("regressor", "is_linear"),
    [
        (make_pipeline(StandardScaler(), PCA(6), Ridge()), True),
        (PLSRegression(3), True),
        (SVR(kernel="linear"), True),
        (rtdecode.HOPLS(n_components=2, rank=2), True),
        (
            make_pipeline(
                StandardScaler(), PCA(6), MLPRegressor(hidden_layer_sizes=[8], max_iter=20)
            ),
            False,
        ),
        (RandomForestRegressor(3, max_depth=3), False),
        (make_pipeline(StandardScaler(), SVR()), False),
    ],
)
def test_a_converted_regressor_predicts_as_it_did(regressor, is_linear):
    X = np.random.default_rng(0).standard_normal((120, 4, 3, 2)).astype(np.float32)
    Y = np.column_stack([X[:80, 0, 1, 1], np.zeros(80), X[:80, 2, 0, 0] ** 2])
    fitted = fit_regressor(regressor, Rows.of(X[:80]), Y).scores.followed_by(
        2 * np.eye(3), np.ones(3)
    )
    stored = converted(fitted, X[:20])
    assert is_flat(stored) == is_linear
    np.testing.assert_allclose(stored.predict(X[80:]), fitted.predict(X[80:]), atol=1e-3)


def test_a_pipeline_is_saved_decodes_and_is_only_aligned(
    calibration, unseen, daily_check, tmp_path
):
    pipeline = make_pipeline(PCA(30, random_state=0), MLPRegressor(alpha=3, random_state=0))
    model = rtdecode.train(calibration, pipeline, targets=["wrist"], try_baseline=False)
    rtdecode.save_model(model, tmp_path / "own.rtd")
    model = rtdecode.load_model(tmp_path / "own.rtd")
    evaluation = rtdecode.evaluate(model, unseen)
    assert evaluation.r > evaluation.chance_r + 0.15
    updated = rtdecode.update(model, daily_check)
    assert updated.mapping.predictor is model.mapping.predictor
    assert "cannot refit" in " ".join(updated.training.history[-1].notes)
    with pytest.raises(RtdecodeError, match="cannot learn"):
        Learner(model, LearningSettings()).add([], [])
    assert Learner(model, LearningSettings()).do_without(["ch1"]).model is None


@pytest.mark.parametrize("regressor", [make_pipeline(PCA(), KernelRidge()), KNeighborsRegressor()])
def test_one_that_cannot_be_converted_is_refused_by_name_before_the_training(
    calibration, regressor
):
    stages = []
    with pytest.raises(RtdecodeError, match=r"(KernelRidge|KNeighborsRegressor) cannot be stored"):
        rtdecode.train(calibration, regressor, stages=lambda name: stages.append(name) or float)
    assert not any("Tuning" in name for name in stages)


def test_a_state_goes_on_once_a_bin_and_is_reset_after_a_frame_that_is_not_ok(
    attached, ridge, signal
):
    decoder, states, n_ok = rtdecode.Decoder(unlimited(attached)), np.zeros((5, 12)), 0
    for hop, (_, frame) in enumerate(decoder.steps(*signal)):
        decoder.operator_hold = 300 < hop < 303
        if frame.status != "ok":
            states[:] = 0
            continue
        states[hop % 5] = (
            0.7 * states[hop % 5] + 0.3 * ridge.coef_ @ decoder.tensor[..., -1].ravel()
        )
        if hop % 12 != 11:  # the slower checks may have aligned the tensor since
            np.testing.assert_allclose(
                frame.position, states[hop % 5] + ridge.intercept_, atol=0.01
            )
            n_ok += 1
    assert n_ok > 450


def test_its_scores_come_from_the_recording_and_it_passes_to_another_process(attached, unseen):
    assert attached.training.method == "onnx"
    assert attached.training.beats_chance
    evaluation = rtdecode.evaluate(attached, unseen)
    assert evaluation.r == pytest.approx(attached.training.cv_r, abs=0.15)
    assert rtdecode.evaluate(pickle.loads(pickle.dumps(attached)), unseen).r == evaluation.r


def test_attach_refuses_what_would_mislead(model, ridge, calibration, daily_check, tmp_path):
    weights, path = ridge.coef_.T, tmp_path / "a.onnx"
    for network, recording, message in [
        (leaky(weights, ridge.intercept_), calibration, "trained on about 100%"),
        (leaky(weights / 100, np.zeros(12)), daily_check, "another scale or origin"),
        (leaky(weights[:, :3], np.zeros(3)), daily_check, "3 values, and the model has 12"),
        (leaky(weights[1:], np.zeros(12)), daily_check, r"Make it the model's tensor, \(1, 24"),
        (leaky(weights * np.nan, np.zeros(12)), daily_check, "NaN"),
    ]:
        onnx.save(network, path)
        with pytest.raises(RtdecodeError, match=message):
            rtdecode.attach(model, path, recording)
    path.write_text("not a network")
    with pytest.raises(RtdecodeError, match="no valid ONNX"):
        rtdecode.attach(model, path, daily_check)


def with_external_weights(in_an_attribute):
    tensor = onnx.TensorProto(name="w", data_type=1, dims=[8], data_location=1)
    tensor.external_data.add(key="location", value="secret")
    nodes = [node("Constant", [], ["w"], value=tensor)] * in_an_attribute
    made = graph([*nodes, node("Add", ["x", "w"], ["y"])], {"x": [1, 8]}, ["y"])
    made.graph.initializer.extend([tensor] * (not in_an_attribute))
    return made


def one_node(operator, *inputs, **weights):
    return graph([node(operator, ["x", *inputs], ["y"])], {"x": [1, 8]}, ["y"], **weights)


def with_a_size_from_the_data():
    nodes = [node("Cast", ["x"], ["n"], to=7), node("Reshape", ["n", "flat"], ["size"])]
    made = graph([*nodes, node("ConstantOfShape", ["size"], ["y"])], {"x": [1, 8]}, ["y"], flat=[8])
    made.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", 1, [1] * 8))
    return made


@pytest.mark.parametrize(
    ("made", "message"),
    [
        (with_external_weights(False), "in another file"),
        (with_external_weights(True), "in another file"),
        (one_node("Loop"), "operators Loop"),
        (graph([node("Abs", ["x"], ["y"], domain="mine")], {"x": [1, 8]}, ["y"]), "operators Abs"),
        (
            graph([node("Abs", ["x"], ["y"], g=one_node("Abs").graph)], {"x": [8]}, ["y"]),
            "subgraphs",
        ),
        (one_node("Expand", "size", size=[10**9, 8]), "the limit is"),
        (with_a_size_from_the_data(), "cannot be worked out in advance"),
        (graph([node("Add", ["x", "h"], ["y"])], {"x": [1, 8], "h": [1]}, ["y"]), "its state"),
    ],
)
def test_a_graph_must_be_flat_whole_and_bounded(made, message):
    with pytest.raises(RtdecodeError, match=message):
        Graph(made.SerializeToString(), (2, 2, 2))


def test_a_changed_or_slow_network_is_refused_when_decoding_starts(attached, monkeypatch):
    network = attached.mapping.predictor
    other = replace(network, example_outputs=network.example_outputs + 5)
    with pytest.raises(RtdecodeError, match="no longer gives the outputs"):
        rtdecode.Decoder(changed(attached, "mapping.head", predictor=other))
    monkeypatch.setitem(vars(network), "step_seconds", 0.011)
    with pytest.raises(RtdecodeError, match=r"takes 11\.0 ms"):
        rtdecode.Decoder(attached)


def test_a_result_that_is_not_finite_is_never_ok(attached, signal):
    size = np.prod(attached.tensor_shape)
    nodes = [node("MatMul", ["x", "W"], ["first"]), node("Log", ["first"], ["y"])]
    made = graph(nodes, {"x": [1, int(size)]}, ["y"], W=np.eye(size, 1) * np.ones(12))
    network = Network.of(made.SerializeToString(), np.ones((1, *attached.tensor_shape)))
    decoder = rtdecode.Decoder(changed(attached, "mapping.head", predictor=network))
    seen = [(decoder.tensor[0, 0, 0], f.status) for _, f in decoder.steps(*signal)][70:]
    assert {status for value, status in seen if value < -0.1} == {"unfamiliar"}
    assert "ok" in {status for value, status in seen if value > 0.1}
    assert np.isfinite(decode(decoder.model, *signal).position).all()


def test_info_neither_runs_nor_needs_onnx(attached, cli, monkeypatch):
    rtdecode.save_model(attached, "own.rtd")
    for package in ("onnx", "onnxruntime"):
        monkeypatch.setitem(sys.modules, package, None)
    code, output, _ = cli("info", "own.rtd")
    assert (code, "leaky.onnx" in output) == (0, True)
    with pytest.raises(RtdecodeError, match=r"rtdecode\[onnx\]"):
        rtdecode.Decoder(rtdecode.load_model("own.rtd"))


def test_onnxruntime_is_told_to_report_nothing_before_it_loads():
    code = (
        "import os, sys; from rtdecode.predictors import onnx_graph as g; import rtdecode; "
        "rtdecode.attach; assert 'onnxruntime' not in sys.modules; g.onnx_package('onnx'); "
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )
    env = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.run([sys.executable, "-c", code], env=env).returncode == 0
