"""Models that have learned nothing yet. Training begins with one, and so does a first task."""

import datetime
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.targets import TargetSpec
from rtdecode.checks.factor_model import FactorModel
from rtdecode.features.settings import FeatureSettings
from rtdecode.model.alignment import Alignment
from rtdecode.model.heads import CursorHead, GateEffect, GateHead, PoseHead, StateHead
from rtdecode.model.mapping import ErrorModel, Importance, Mapping, Movement
from rtdecode.model.model import Model
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.model.provenance import Provenance
from rtdecode.model.recipe import Montage, Recipe
from rtdecode.predictors.linear import LinearMap
from rtdecode.recordings.task_log import point_targets
from rtdecode.training.intent.labels import USUAL_DELAY_SECONDS
from rtdecode.training.intent.loop_tuning import FIRST_GUESS

# Slower features would delay the cursor, and in a few minutes of data they mostly fit noise.
TASK_FEATURES = FeatureSettings(blocks=("power", "high_power"))
CLICK = "click"
_FALSE_CLICKS_A_MINUTE = 0.1


def blank_cursor_model(
    montage: Montage,
    dimensions: int,
    features: FeatureSettings = TASK_FEATURES,
    click: bool = False,
) -> Model:
    """It decodes no intent, and finds only those faults that need no knowledge of the signal."""
    recipe = Recipe.of(montage, features)
    cursor = CursorHead(
        predictor=nothing(recipe, dimensions),
        effort=nothing(recipe, 1),
        resting=np.zeros(dimensions + 1),
        delay_seconds=USUAL_DELAY_SECONDS,
        **FIRST_GUESS._asdict(),
    )
    spec = TargetSpec(point_targets("cursor", dimensions))
    model = blank_model(recipe, spec, np.outer([-1.0, 1.0], np.ones(dimensions)), "task")
    movement = Movement(np.full(len(spec.targets), cursor.assisted_speed), (), is_measured=True)
    clicks = [blank_click(recipe)] if click else []
    return replace(
        model, mapping=replace(model.mapping, heads=(cursor, *clicks), movement=movement)
    )


def blank_click(recipe: Recipe) -> StateHead:
    return StateHead(nothing(recipe, 1), (CLICK,), _FALSE_CLICKS_A_MINUTE)


def blank_model(
    recipe: Recipe, spec: TargetSpec, pose_range: Array, method: str, gate: bool = False
) -> Model:
    (n_channels, n_features, n_bins), n = recipe.tensor_shape, len(spec.coordinates)
    gates = [GateHead(nothing(recipe, 1), 0.0, GateEffect(0, 0, 0, 0))] if gate else []
    zeros = np.zeros(n_features * n_channels)
    mapping = Mapping(
        target_spec=spec,
        heads=(PoseHead(nothing(recipe, n)), *gates),
        drift=None,
        imputer=FactorModel(zeros, zeros[None], zeros + 1),
        error_model=constant_error(1.0, n, recipe.features.n_bands),
        importance=Importance(np.zeros(n_channels), np.zeros(n_features), np.zeros(n_bins)),
        mean_pose=pose_range.mean(axis=0),
        pose_range=pose_range,
        movement=Movement(np.zeros(len(spec.targets)), (), is_measured=True),
    )
    training = Provenance(
        method=method,
        choices=(),
        cv_r=0.0,
        chance_r=0.0,
        seconds=0.0,
        recordings=(),
        simulated=False,
        channel_faults={},
        notes=(),
        fingerprints=np.zeros(1, np.int64),
        version=version("rtdecode"),
        date=datetime.date.today().isoformat(),
    )
    alignment = Alignment.neutral(n_channels, n_features)
    return Model(recipe, alignment, mapping, OutputPolicy(), training)


def nothing(recipe: Recipe, n_outputs: int) -> LinearMap:
    return LinearMap(np.zeros((*recipe.tensor_shape, n_outputs), np.float32), np.zeros(n_outputs))


def constant_error(square_error: float, dimensions: int, n_bands: int) -> ErrorModel:
    """A single bin's intent is too noisy to say more about its own error than the mean does."""
    log_error = float(np.log(square_error))
    return ErrorModel(
        gain=np.ones(dimensions),
        weights=np.zeros(n_bands + dimensions + 1),
        intercept=log_error,
        bounds=np.full(2, log_error),
        recent_seconds=1.0,
        floor=0.01,
        is_relative=False,
    )
