"""KTPLS from the newest time bin to the intent and the effort.

A longer window would smooth the intent, and so delay it, by however much suits the labels. What
suits a person who steers is another matter, so all smoothing is left to `loop_tuning`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np

from rtdecode._core.arrays import Array, drawn_by_weight
from rtdecode._core.progress import Stages
from rtdecode._core.rows import Rows, by_lag
from rtdecode._core.scores import centred_r2, chance_r, mean_r, mean_score, standardised
from rtdecode.checks.drift import DriftModel, least_movement
from rtdecode.estimators.nystrom import fit_nystrom
from rtdecode.estimators.structured_ridge import structured_ridge
from rtdecode.estimators.tuning import blocked_folds
from rtdecode.model.heads import CursorHead
from rtdecode.model.model import Model
from rtdecode.predictors.base import Predictor
from rtdecode.predictors.expansion import KernelExpansion
from rtdecode.predictors.projection import ProjectedExpansion, Projection
from rtdecode.predictors.scaling import CURVATURE, Scaled, Scaler
from rtdecode.recordings.task_log import USUAL_RULES, Rules
from rtdecode.training.blank import constant_error
from rtdecode.training.drift import mean_features
from rtdecode.training.examples import Examples
from rtdecode.training.fit import Fit
from rtdecode.training.intent.loop_tuning import FIRST_GUESS, Response, as_the_loop_sees, tune_loop

# Chance is asked at every update, so it gets many tries. This lifts its level from the 95th
# percentile to about the 99.8th.
_CHANCE_MARGIN = 1.75
_SECONDS_TO_DISPROVE = 60.0  # in less, even a good model often fails to beat chance
_N_FOLDS = 4
_MOST_ROWS = 2400  # for the kernel; neighbouring rows are alike
_REWEIGHTINGS = 10  # with a minute or two of data, the channels that matter stand out slowly
_STORED_POINTS = 96
_N_COMPONENTS = 8
_KERNELS = {"linear kernel": None, "exponential kernel": 3.0}  # with the factor on its width
_LEAST_SLOPE = 0.03  # of the decoded intent on the real one; a flatter one is not made up for
_LEAST_SLOPE_SHARE = 0.25  # of the best direction's; making up for more would only add noise


@dataclass(frozen=True)
class CursorFitter:
    """The `HeadFitter` of a cursor, whose loop is tuned for a task with these `rules`.

    `find_delay` estimates the reaction delay in bins, from the new examples' decoded intents.
    """

    rules: Rules = USUAL_RULES
    find_delay: Callable[[Array], int] | None = None

    def __call__(self, base: Model, examples: Examples, stages: Stages) -> Fit:
        n_new, step = len(examples.Y) - examples.n_stored, examples.settings.bin_seconds
        new, head = examples.where(slice(-n_new, None)), base.mapping.head(CursorHead)  # or all
        fitted = fit_intent(examples, examples.weights, len(new.Y))
        decoded = fitted.uncalibrated[:, :-1]
        choice = f"the intended velocity, from a projection of the newest bin, {fitted.kernel}"
        training = replace(
            base.training,
            choices=(choice,),
            cv_r=mean_r(decoded, new.Y),
            chance_r=_CHANCE_MARGIN * abs(chance_r(decoded, new.Y, new.seconds)),
        )
        has_control, delay = training.cv_r > training.chance_r, round(head.delay_seconds / step)
        if has_control and self.find_delay:
            delay = self.find_delay(decoded)
        was_proven = examples.n_stored and head.gain and new.seconds < _SECONDS_TO_DISPROVE
        response = Response.of(fitted.held_out, new.Y)
        loop = FIRST_GUESS._replace(gain=0.0)  # at chance, all that it could add is noise
        if has_control or was_proven:
            rules = msgspec.structs.replace(self.rules, dimensions=new.Y.shape[1])
            loop = tune_loop(head, response, delay, rules, step, click=bool(base.states))
        head = replace(
            head,
            predictor=fitted.direction,
            effort=fitted.effort,
            resting=response.resting,
            delay_seconds=delay * step,
            **loop._asdict(),
        )
        smoothed = (as_the_loop_sees(values, step) for values in (decoded, new.Y))
        square_error = float(np.clip(1 - mean_score(centred_r2(*smoothed)), 1e-3, 1))
        top_speed = max(loop.gain * head.longest_intent**loop.exponent, head.assisted_speed)
        mapping = base.mapping.with_head(head)
        top_speeds = np.full_like(mapping.movement.top_speeds, top_speed)
        today = DriftModel(mean_features(new, np.ones(len(new.Y), bool)), least_movement(0))
        mapping = replace(
            mapping,
            error_model=constant_error(square_error, new.Y.shape[1], new.settings.n_bands),
            movement=replace(mapping.movement, top_speeds=top_speeds),
            drift=today if n_new else mapping.drift,
        )
        return Fit(replace(base, mapping=mapping, training=training), fitted.held_out)


class IntentFit(NamedTuple):
    """Predictors without shrinkage: on average they give the intent and the effort themselves.

    `held_out` is (rows, dimensions + 1), for the new examples, from fits that did not see them.
    `uncalibrated` is the same from before its slope was corrected, which used their labels.
    """

    direction: Predictor
    effort: Predictor
    kernel: str
    held_out: Array
    uncalibrated: Array


def with_effort(intents: Array) -> Array:
    return np.column_stack([intents, np.linalg.norm(intents, axis=1)])


def fit_intent(examples: Examples, weights: Array, n_new: int) -> IntentFit:
    """The last `n_new` of the examples are cross-validated, and the others always trained on."""
    newest, shape, step = examples.X.index, examples.X.shape, examples.settings.bin_seconds
    single_bins = Rows.of(examples.bins.transpose(0, 2, 1)[..., None])
    scaler = Scaler.fit(single_bins[newest], CURVATURE)
    scaled = by_lag(scaler(single_bins.fetch(single_bins.index))).reshape(examples.bins.shape)
    labels, n_old = with_effort(examples.Y), len(newest) - n_new
    targets = standardised(labels)

    def fit(rows: Array) -> tuple[Array, Array, dict[str, KernelExpansion]]:
        """The projection's weights, every example's traces, and a model for each kernel."""
        pairs = rows[::2]  # two bins at a time lose nothing, because an intent changes slowly
        means = (scaled[newest[pairs]] + scaled[newest[pairs] - 1]) / 2
        mean_targets = (targets[pairs] + targets[np.maximum(pairs - 1, 0)]) / 2
        spatial = structured_ridge(
            means, mean_targets, weights[pairs], reweightings=_REWEIGHTINGS
        ).reshape(-1, labels.shape[1])
        traces = (scaled.reshape(len(scaled), -1) @ spatial)[newest, None]
        drawn = rows[drawn_by_weight(weights[rows], min(_MOST_ROWS, 2 * len(rows)))]
        models = {
            name: _ktpls(traces[drawn], labels[drawn], factor) for name, factor in _KERNELS.items()
        }
        return spatial, traces, models

    held_out = {name: np.empty((n_new, labels.shape[1])) for name in _KERNELS}
    fold_slopes = {name: np.zeros((labels.shape[1],) * 2) for name in _KERNELS}
    new = labels[n_old:]
    for train, test in blocked_folds(n_new, _N_FOLDS, examples.gap):
        _, traces, models = fit(np.append(np.arange(n_old), n_old + train))
        for name, model in models.items():
            decoded = model.predict(traces[n_old:])
            held_out[name][test] = decoded[test]
            fold_slopes[name] += slope_of(decoded[train], new[train]) / _N_FOLDS
    kernel = max(
        held_out,
        key=lambda name: mean_r(
            as_the_loop_sees(held_out[name], step), as_the_loop_sees(new, step)
        ),
    )

    spatial, traces, models = fit(np.arange(len(newest)))
    left_out = weights[n_old:].sum() / weights.sum() / _N_FOLDS
    final_slope = slope_of(models[kernel].predict(traces[n_old:]), new)
    expected = as_the_final_fit_decodes(
        held_out[kernel], new, fold_slopes[kernel], final_slope, left_out
    )
    matrix, offset = _calibration(expected, new)
    used = np.flatnonzero(spatial.any(axis=1) | (np.arange(len(spatial)) == 0))
    newest_bin = np.eye(shape[-1], dtype=np.float32)[-1:]
    projection = Projection(shape, used, np.ascontiguousarray(spatial[used].T), newest_bin)

    def predictor(outputs: slice) -> Predictor:
        expansion = models[kernel].followed_by(matrix[:, outputs], offset[outputs])
        return Scaled(scaler, ProjectedExpansion(projection, expansion))

    return IntentFit(
        predictor(slice(-1)),
        predictor(slice(-1, None)),
        kernel,
        expected @ matrix + offset,
        held_out[kernel],
    )


def slope_of(decoded: Array, labels: Array) -> Array:
    """The matrix by which the decoded values follow the labels."""
    return np.asarray(np.linalg.lstsq(labels - labels.mean(axis=0), decoded)[0])


def as_the_final_fit_decodes(
    held_out: Array, labels: Array, fold_slope: Array, final_slope: Array, left_out: float
) -> Array:
    """`held_out`, with the slope that the fit to all the examples will have on new data.

    Each fold's fit lacked the share `left_out` of the examples, so it shrinks more than the final
    one, which would then be too quick. The two given slopes are on the fits' own examples. Such a
    slope exceeds that on new data, in inverse proportion to the number of examples.
    """
    held_out_slope = slope_of(held_out, labels)
    expected = final_slope - (1 - left_out) * (fold_slope - held_out_slope)
    return np.asarray(held_out + (labels - labels.mean(axis=0)) @ (expected - held_out_slope))


def _ktpls(traces: Array, labels: Array, width_factor: float | None) -> KernelExpansion:
    family = fit_nystrom(traces, standardised(labels), _STORED_POINTS, width_factor)
    loadings = family.loadings * labels.std(axis=0)
    loadings[_N_COMPONENTS:] = 0
    return family.scores.followed_by(loadings, labels.mean(axis=0))


def _calibration(held_out: Array, labels: Array) -> tuple[Array, Array]:
    """The linear map that undoes a regression's shrinkage.

    That differs between directions, and mixes them with the effort, so that pushing one way can
    look like rest.
    """
    deviation = labels.std(axis=0)
    decoded = (held_out - held_out.mean(axis=0)) / deviation
    left, sizes, right = np.linalg.svd(np.linalg.lstsq(standardised(labels), decoded)[0])
    sizes = np.maximum(sizes, max(_LEAST_SLOPE, _LEAST_SLOPE_SHARE * sizes[0]))
    matrix = right.T / sizes @ left.T * deviation / deviation[:, None]
    return matrix, labels.mean(axis=0) - held_out.mean(axis=0) @ matrix
