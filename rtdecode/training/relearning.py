"""What `update` and live learning share: a refitted predictor, mixed with the one from training."""

import datetime
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import ModelError
from rtdecode._core.scores import moves
from rtdecode.model.experience import Experience
from rtdecode.model.heads import PoseHead
from rtdecode.model.mapping import Mapping
from rtdecode.model.model import Model
from rtdecode.model.provenance import Revision
from rtdecode.predictors.base import LinearReadout, Predictor, Sum
from rtdecode.predictors.dynamics import Dynamics
from rtdecode.predictors.scaling import Scaled
from rtdecode.training.examples import Examples

TRAINED_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)

_LONGEST_HISTORY = 1000


class Mix(NamedTuple):
    """The share of training's predictor in the first stage, and whether a second stage follows."""

    trained_share: float
    has_dynamics: bool


@dataclass(frozen=True)
class Inheritance:
    """The two stages that training fitted, where the model still has them.

    Each update refits one predictor and mixes it with this one, so updates do not pile up.
    """

    predictor: Predictor | None
    dynamics: Dynamics | None

    @classmethod
    def of(cls, model: Model) -> Self:
        experience, predictor = model.experience, model.mapping.predictor
        share = experience.trained_share if experience else 1.0
        dynamics = model.mapping.head(PoseHead).dynamics or (
            experience.dynamics if experience else None
        )
        if 0 < share < 1:
            assert isinstance(predictor, Sum)
            predictor = _times(predictor.members[1], 1 / share)
        return cls(predictor if share else None, dynamics)

    def predictions(self, refitted: Array, examples: Examples) -> dict[Mix, Array]:
        """What each mix makes of these examples, given the refitted predictor's poses for them."""
        firsts = {0.0: refitted}
        if self.predictor:
            trained = examples.X.collect(self.predictor.predict)
            firsts = {share: share * trained + (1 - share) * refitted for share in TRAINED_SHARES}
        found = {Mix(share, False): poses for share, poses in firsts.items()}
        if self.dynamics:
            second_stage = _second_stage(self.dynamics, examples)
            found |= {Mix(share, True): second_stage(poses) for share, poses in firsts.items()}
        return found

    def kept(self, experience: Experience, mix: Mix) -> Experience:
        """With what `of` needs to find this again in a model that was `mixed`."""
        spare = None if mix.has_dynamics else self.dynamics
        return replace(experience, trained_share=mix.trained_share, dynamics=spare)

    def mixed(self, mapping: Mapping, refitted: Predictor, mix: Mix) -> Mapping:
        if share := mix.trained_share:
            assert self.predictor
            both = Sum((_times(refitted, 1 - share), _times(self.predictor, share)))
            refitted = both if share < 1 else self.predictor
        dynamics = self.dynamics if mix.has_dynamics else None
        head = replace(mapping.head(PoseHead), predictor=refitted, dynamics=dynamics)
        return mapping.with_head(head)


def predicted(mapping: Mapping, examples: Examples) -> Array:
    """The poses of both stages, before the output stage."""
    head = mapping.head(PoseHead)
    poses = examples.X.collect(head.predictor.predict)
    return _second_stage(head.dynamics, examples)(poses) if head.dynamics else poses


def squared_errors(poses: Array, recorded: Array, usual: Array) -> Array:
    """Each row's mean squared error, in variances of the `usual` poses.

    A short stretch's own variance would make too much of a coordinate that hardly moves in it.
    """
    deviation = np.where(moves(usual), usual.std(axis=0), np.inf)
    return np.asarray(np.square((poses - recorded) / deviation).mean(axis=1))


def revised(model: Model, revision: Revision) -> Model:
    """With one more entry in its history. The oldest entries make room."""
    history = (*model.training.history, revision)[-_LONGEST_HISTORY:]
    return replace(model, training=replace(model.training, history=history))


def next_revision(model: Model, kind: str, names: Iterable[str], seconds: float) -> Revision:
    history, today = model.training.history, datetime.date.today().isoformat()
    return Revision(history[-1].number + 1 if history else 1, kind, today, tuple(names), seconds)


def _second_stage(dynamics: Dynamics, examples: Examples) -> Callable[[Array], Array]:
    """For any first-stage poses of these examples. Their activity is decoded once."""
    return partial(
        dynamics.refine,
        activity=examples.X.collect(dynamics.activity.predict) if dynamics.activity else None,
        afresh=np.append(True, ~examples.consecutive),
        step_seconds=examples.settings.bin_seconds,
    )


def _times(predictor: Predictor, factor: float) -> Predictor:
    match predictor:
        case Scaled():
            return replace(predictor, inner=_times(predictor.inner, factor))
        case Sum():
            return Sum(tuple(_times(member, factor) for member in predictor.members))
        case LinearReadout():
            n = predictor.n_outputs
            return predictor.followed_by(factor * np.eye(n), np.zeros(n))
    raise ModelError("This model's predictor cannot learn more. Train a new model.")
