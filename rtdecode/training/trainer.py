"""Training: survey the channels, compute the features, tune a method, and describe the result."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any, Self

import numpy as np

from rtdecode.arrays import Array
from rtdecode.confidence import ErrorModel
from rtdecode.errors import InputError, RecordingError, require_type
from rtdecode.features.familiarity import Familiarity, summarise
from rtdecode.features.settings import FeatureSettings
from rtdecode.features.stand_ins import StandIns
from rtdecode.model import RELIABLE_SECONDS, Model, Training, require_smoothing
from rtdecode.progress import Stages, no_stages, part
from rtdecode.recordings.channels import listed
from rtdecode.recordings.fingerprints import seen_share
from rtdecode.recordings.recording import Recording
from rtdecode.regression.auto import quick_method
from rtdecode.regression.methods import find_method
from rtdecode.regression.tuning import tune
from rtdecode.targets import Goal
from rtdecode.training.examples import Examples, collect_examples
from rtdecode.training.gating import train_gate
from rtdecode.training.inputs import as_names, settle_goal, settle_inputs
from rtdecode.training.survey import Survey, survey
from rtdecode.training.usage import measure_usage

# Slow enough that a posture held for a minute keeps nine tenths of its size.
BASELINE_SECONDS = 600.0
_BASELINE_MUST_GAIN = 0.003  # in mean r
_ROWS_FOR_STAND_INS = 6000


@dataclass(frozen=True)
class Options:
    """Everything about training but the data and the method.

    targets : names of markers or single channels; by default every marker
    channels : names of the inputs; by default every ECoG channel that is not a target
    relative_to : a marker from which the other markers are measured
    lead_seconds : how far ahead of its ECoG a frame predicts
    smoothing_seconds : the time constant, and so the delay, of a filter on the positions
    try_baseline : if `features` has no running baseline, add a slow one where that scores better
    gate : hold the pose still while a second model says that the subject rests
    """

    targets: Sequence[str] | None = None
    channels: Sequence[str] | None = None
    relative_to: str | None = None
    lead_seconds: float = 0.0
    smoothing_seconds: float = 0.0
    features: FeatureSettings = FeatureSettings()  # noqa: RUF009 (it is immutable)
    try_baseline: bool = True
    gate: bool = False


def train(
    recordings: Recording | Sequence[Recording],
    method: str = "auto",
    *,
    stages: Stages = no_stages,
    **options: Any,
) -> Model:
    """Train a model on one or more recordings. The keywords are those of `Options`."""
    find_method(method)
    return Trainer.prepare(recordings, Options(**options), stages).fit(method, stages)


@dataclass(frozen=True)
class Trainer:
    """The work that all methods share, done once."""

    recordings: list[Recording]
    unnamed_channels: int
    options: Options
    goal: Goal
    survey: Survey
    examples: Examples
    fingerprints: Array

    @classmethod
    def prepare(
        cls, recordings: Recording | Sequence[Recording], options: Options, stages: Stages
    ) -> Self:
        given: list[Any] = (
            list(recordings) if isinstance(recordings, list | tuple) else [recordings]
        )
        if not given:
            raise InputError("There is no recording to train on. Pass at least one.")
        for recording in given:
            require_type(recording, Recording, "read_recording")
        require_type(options.features, FeatureSettings, "FeatureSettings(...)")
        require_smoothing(options.smoothing_seconds)
        goal = settle_goal(
            given[0], as_names(options.targets), options.relative_to, options.lead_seconds
        )
        picked = settle_inputs(given, as_names(options.channels), goal)

        surveyed = survey(picked, options.features, stages("Checking the channels"))
        if not surveyed.calibration.usable.any():
            faults = listed(sorted(set(surveyed.bad_channels.values())))
            raise RecordingError(f"Every channel is bad ({faults}). Check the amplifier's gain.")
        hashes = _distinct_fingerprints(picked, surveyed.fingerprints)

        def examples_with(settings: FeatureSettings, stage: str) -> Examples:
            return collect_examples(picked, settings, surveyed.calibration, goal, stages(stage))

        examples = examples_with(options.features, "Computing features")
        if options.try_baseline and not options.features.baseline_seconds:
            slow = replace(options.features, baseline_seconds=BASELINE_SECONDS)
            steadied = examples_with(slow, "Computing features with a running baseline")
            progress = stages("Testing whether the baseline helps")
            plain_r, steadied_r = (
                tune(quick_method(), e.X, e.Y, e.gap, progress=part(progress, i, 2)).r
                for i, e in enumerate((examples, steadied))
            )
            examples = steadied if steadied_r > plain_r + _BASELINE_MUST_GAIN else examples
        unnamed = 0 if given[0].named else len(given[0].channels)
        return cls(picked, unnamed, options, goal, surveyed, examples, hashes)

    def fit(self, method: str, stages: Stages) -> Model:
        examples = self.examples
        progress = stages(f"Tuning {method}")
        tuned = tune(find_method(method), examples.X, examples.Y, examples.gap, progress=progress)
        training = Training(
            method=method,
            choices=tuple(
                choice.setting
                + f", {choice.n_components} components" * find_method(method).has_components
                + (f" ({share:.0%})" if share < 1 else "")
                for choice, share in tuned.choices.items()
            ),
            cv_r=tuned.r,
            chance_r=tuned.chance,
            seconds=examples.seconds,
            recordings=tuple(recording.name for recording in self.recordings),
            simulated=any(recording.simulated for recording in self.recordings),
            bad_channels=tuple(f"{name} ({why})" for name, why in self.survey.bad_channels.items()),
            notes=self._notes(),
            unnamed_channels=self.unnamed_channels,
            fingerprints=self.fingerprints,
            version=version("rtdecode"),
            date=datetime.date.today().isoformat(),
        )
        gate = None
        if self.options.gate:
            gate = train_gate(examples, tuned.held_out, stages("Training the gate"))
        summaries, stand_ins = self._summaries, self._stand_ins
        return Model(
            channels=self.recordings[0].channels,
            rate=self.recordings[0].rate,
            unit="microvolts",
            features=examples.settings,
            calibration=replace(self.survey.calibration, stand_ins=stand_ins),
            familiarity=Familiarity.fit(summaries),
            error_model=ErrorModel.fit(
                summaries, tuned.held_out, examples.Y, examples.settings.bin_seconds
            ),
            goal=self.goal,
            predictor=tuned.predictor,
            gate=gate,
            mean_pose=examples.Y.mean(axis=0),
            pose_range=np.quantile(examples.Y, [0, 1], axis=0),
            smoothing_seconds=self.options.smoothing_seconds,
            usage=measure_usage(
                tuned.predictor, examples, stand_ins, stages("Measuring what the model uses")
            ),
            training=training,
        )

    @cached_property
    def _summaries(self) -> Array:
        return self.examples.X.collect(lambda tensors: np.array([summarise(x) for x in tensors]))

    @cached_property
    def _stand_ins(self) -> StandIns:
        X = self.examples.X
        spaced = X[:: len(X) // _ROWS_FOR_STAND_INS + 1]
        return StandIns.fit(spaced.collect(lambda tensors: tensors.mean(axis=3).mT))

    def _notes(self) -> tuple[str, ...]:
        notes = list(self.survey.notes)
        if self.examples.seconds < RELIABLE_SECONDS:
            notes.append(
                f"Only {self.examples.seconds:.0f} s were trained on, so both the model and its "
                "score are unreliable. Record five to ten minutes for real use."
            )
        return tuple(notes)


def _distinct_fingerprints(recordings: list[Recording], hashes: list[Array]) -> Array:
    """The same samples twice would sit on both sides of a fold, and inflate the score."""
    seen = np.zeros(1, np.int64)
    for recording, own in zip(recordings, hashes, strict=True):
        if seen_share(own, seen) > 0:
            raise InputError(
                f"{recording.name} repeats samples of an earlier recording. Pass each one once."
            )
        seen = np.union1d(seen, own)
    return seen
