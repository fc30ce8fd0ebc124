"""A lab's own decoder in place of ours: a scikit-learn regressor, or an ONNX network.

Everything around it stays ours: the features, checks, alignment, confidence and limits.
"""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rtdecode._core.arrays import evenly_spaced
from rtdecode._core.errors import InputError, ModelError, RecordingError, require_type
from rtdecode._core.files import PathLike
from rtdecode._core.progress import Stages, no_stages
from rtdecode._core.scores import centred_r2, mean_score, standardised
from rtdecode.decoding.in_python import require_runnable
from rtdecode.decoding.offline import inputs_of
from rtdecode.estimators.conversion import converted, require_convertible
from rtdecode.estimators.regressors import FittedRegressor, fit_regressor, regressor_method
from rtdecode.model.heads import PoseHead
from rtdecode.model.model import Model
from rtdecode.predictors.network import N_EXAMPLES, Network, require_finite
from rtdecode.predictors.onnx_graph import MOST_GRAPH_BYTES
from rtdecode.predictors.scaling import Scaled, Scaler
from rtdecode.recordings.fingerprints import fingerprints, seen_share
from rtdecode.recordings.recording import Recording
from rtdecode.training.examples import Examples, collect_examples
from rtdecode.training.fit import QUICK_EFFORT, Fit, fit, with_pose_head
from rtdecode.training.inputs import (
    require_overlap,
    require_own_subject,
    with_origins,
    without_bad_spans,
)
from rtdecode.training.labels.cleaning import clean_targets

_TRIAL_ROWS, _COMPARED_ROWS = 200, 100
_CLEARLY_RELATED = 0.3  # in r, beyond chance


class OwnRegressor:
    """What training does for one, besides tuning its `method` as it would one of ours."""

    def __init__(self, regressor: Any) -> None:
        self.method, self._regressor = regressor_method(regressor), regressor
        require_convertible(regressor)

    def try_on_a_few(self, examples: Examples) -> None:
        """So that a setting which cannot be converted is refused before the long fits."""
        rows = evenly_spaced(len(examples.Y), _TRIAL_ROWS)
        X = examples.X[rows].through(Scaler.fit(examples.X[rows]))
        try:
            with warnings.catch_warnings(action="ignore"):
                fitted = fit_regressor(self._regressor, X, standardised(examples.Y[rows])).scores
        except ValueError:  # it may just need more rows. If not, the real fit says so.
            return
        converted(fitted, X[:_COMPARED_ROWS].collect(np.asarray))

    def stored_in(self, model: Model, examples: Examples) -> Model:
        """The model that was trained with its `method`, in the form that a file can hold."""
        head, scaled = model.mapping.head(PoseHead), model.mapping.predictor
        assert isinstance(scaled, Scaled)
        assert isinstance(scaled.inner, FittedRegressor)
        X = examples.X[evenly_spaced(len(examples.Y), _COMPARED_ROWS)].collect(scaled.scaler)
        predictor = replace(scaled, inner=converted(scaled.inner, X))
        head = replace(head, predictor=predictor, can_refit=False)
        require_runnable(model := replace(model, mapping=model.mapping.with_head(head)))
        return model


def attach(
    model: Model,
    network: PathLike,
    recording: Recording,
    *,
    mix_subjects: bool = False,
    stages: Stages = no_stages,
) -> Model:
    """Put an ONNX network behind a model's features, in place of its own predictor.

    Parameters
    ----------
    model : Model
        One of recorded movement. It is not changed.
    network : str or path
        An ONNX file for one step, in float32, trained on `tensors(..., model)`. Its first input is
        one tensor or its newest bin, and its first output is the pose, in the targets' units. Each
        further input is a state, which the output in the same place gives for the next time bin.
        A state is zero at first, and after any frame that is not ok.
    recording : Recording
        With movement that neither the network nor the model was trained on. The confidence, the
        smoothing and the level of chance are measured on it, and the limits take it in.
    mix_subjects : bool, default False
        Whether the recording may be of another subject than the model.
    stages : callable, optional
        Called with the name of each stage, and returns a callable that takes the fraction done.

    Returns
    -------
    Model
        Its `training.cv_r` is the network's r on that recording.
    """
    require_type(model, Model, "load_model")
    if model.steers_cursor or model.has_states_alone:
        raise InputError(
            "A network decodes recorded movement. Give a model that was trained on that."
        )
    if not (path := Path(network)).is_file() or path.stat().st_size > MOST_GRAPH_BYTES:
        raise InputError(f"There is no network of up to 512 MiB at {path}. Give an ONNX file.")
    inputs = inputs_of(model, recording)
    require_own_subject(model, [recording], mix_subjects)
    hashes = np.concatenate([fingerprints(samples, model.rate) for samples, _ in inputs.blocks()])
    if share := seen_share(hashes, model.training.fingerprints):
        raise RecordingError(
            f"The model was trained on about {share:.0%} of {recording.name}, and so perhaps was "
            "the network. Its errors there would be too small. Give another recording, or another "
            "stretch with `start` and `stop`."
        )
    require_overlap(recording, model.target_spec)
    cleaned, notes = clean_targets(recording, model.target_spec)
    given, span_notes = without_bad_spans([inputs_of(model, cleaned)])
    progress = stages("Computing features")
    examples = collect_examples(given, model.recipe, model.alignment, model.target_spec, progress)
    predictor = Network.of(path.read_bytes(), examples.X[:N_EXAMPLES].collect(np.asarray))
    if predictor.n_outputs != len(model.coordinates):
        raise ModelError(
            f"The network's first output has {predictor.n_outputs} values, and the model has "
            f"{len(model.coordinates)} coordinates. Train it on the Y of this model's features."
        )
    new = fit(model, examples, _NetworkFitter(predictor), stages, QUICK_EFFORT).model
    training = replace(
        new.training,
        method="onnx",
        choices=(f"{path.name}, measured on {examples.seconds:.0f} s of {recording.name}",),
        notes=(*notes, *span_notes, *examples.notes),
        simulated=model.training.simulated or recording.simulated,
        fingerprints=np.union1d(model.training.fingerprints, hashes),
    )
    return with_origins(replace(new, training=training, experience=model.experience), [recording])


@dataclass(frozen=True)
class _NetworkFitter:
    """The `HeadFitter` of a network that is trained already, and has seen none of the examples."""

    network: Network

    def __call__(self, base: Model, examples: Examples, stages: Stages) -> Fit:
        head = PoseHead(self.network, can_refit=False)
        require_runnable(replace(base, mapping=base.mapping.with_head(head)))
        progress, poses, state = stages("Running the network"), np.empty_like(examples.Y), None
        afresh = examples.afresh
        for rows, block in examples.X.blocks():
            for row, tensor in enumerate(block, rows.start):
                poses[row], state = self.network.step(tensor, None if afresh[row] else state)
            progress(rows.stop / len(poses))
        require_finite(poses)
        new = with_pose_head(base, head, poses, examples)
        r, r2 = new.training.cv_r, mean_score(centred_r2(poses, examples.Y))
        if r > new.training.chance_r + _CLEARLY_RELATED and r2 < 0:
            raise ModelError(
                f"The network follows the movement (r = {r:.2f}), but at another scale or origin "
                f"(R² = {r2:.2f}). Make it give the targets in their own units, as in Y."
            )
        # The network knows the features as the model aligns them, so that reference stays.
        return Fit(replace(new, mapping=replace(new.mapping, drift=base.mapping.drift)), poses)
