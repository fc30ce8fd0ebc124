"""Training: survey the channels, compute the features, tune a method, and describe the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError, RecordingError, require_type
from rtdecode._core.progress import Stages, no_stages, part
from rtdecode._core.targets import TargetSpec
from rtdecode._core.words import listed
from rtdecode.estimators.methods import find_method
from rtdecode.estimators.tuning import Tunable
from rtdecode.features.settings import FeatureSettings
from rtdecode.model.heads import StateHead
from rtdecode.model.model import Model
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.model.provenance import RELIABLE_SECONDS
from rtdecode.model.recipe import Montage, Recipe
from rtdecode.recordings.fingerprints import seen_share
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.subjects import named_apart, one_subject
from rtdecode.recordings.task_log import Click, holds_task, read_task_log
from rtdecode.training.blank import TASK_FEATURES, blank_cursor_model, blank_model, nothing
from rtdecode.training.drift import align_recordings
from rtdecode.training.examples import Examples, collect_examples
from rtdecode.training.feature_choice import (
    BASELINE_SECONDS,
    baseline_helps,
    candidate_features,
    choose_features,
)
from rtdecode.training.fit import QUICK_EFFORT, Fit, PoseFitter, fit
from rtdecode.training.inputs import (
    as_names,
    settle_inputs,
    settle_targets,
    with_origins,
    without_bad_spans,
)
from rtdecode.training.labels.cleaning import clean_targets
from rtdecode.training.labels.cues import response_delay, source_of, with_cues, with_state_tracks
from rtdecode.training.labels.doubts import unrelated_recordings
from rtdecode.training.labels.link import link_notes
from rtdecode.training.states import FALSE_A_MINUTE, few_attempts_notes, has_attempts
from rtdecode.training.survey import Survey, survey


@dataclass(frozen=True)
class Options:
    """Everything about training but the data and the method. `train` describes each."""

    targets: Sequence[str] | None = None
    channels: Sequence[str] | None = None
    relative_to: str | None = None
    lead_seconds: float = 0.0
    smoothing_seconds: float = 0.0
    features: FeatureSettings = FeatureSettings()  # noqa: RUF009 (it is immutable)
    try_baseline: bool = True
    gate: bool = False
    states: Sequence[str] | None = None
    false_a_minute: float = FALSE_A_MINUTE


def train(
    recordings: Recording | Sequence[Recording],
    method: str | Any = "auto",
    *,
    targets: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    relative_to: str | None = None,
    lead_seconds: float = 0.0,
    smoothing_seconds: float = 0.0,
    features: FeatureSettings = Options.features,
    try_baseline: bool = True,
    gate: bool = False,
    states: Sequence[str] | None = None,
    false_a_minute: float = FALSE_A_MINUTE,
    mix_subjects: bool = False,
    stages: Stages = no_stages,
) -> Model:
    """Check the channels, compute the features, and tune a method by cross-validation.

    Parameters
    ----------
    recordings : Recording or list of Recording
        ECoG with movement, or recordings of a `ReachTask`, which give a model that steers a
        cursor. Several must have the same channels and rate.
    method : str or scikit-learn regressor
        "auto" (`AutoKTPLS`), "ktpls-skl", "ktpls-chordal", "ktpls-skl-whole",
        "ktpls-chordal-whole", "pls", "npls", "hopls", "cp", "tucker" or "htucker". A regressor or
        pipeline of your own is fitted as in `compare`, and stored as its weights if it is linear,
        or else as ONNX.
    targets : list of str, optional
        Names of 3-D markers or single channels. By default, every marker.
    channels : list of str, optional
        Names of the inputs. By default, every ECoG channel that is not a target.
    relative_to : str, optional
        A marker from which the other markers are measured.
    lead_seconds : float
        How far ahead of its ECoG a frame predicts.
    smoothing_seconds : float
        The time constant, and so the delay, of a filter on the positions.
    features : FeatureSettings
    try_baseline : bool
        If `features` has no running baseline, add a slow one where that scores better.
    gate : bool
        Hold the pose still while a second model says that the subject rests.
    states : list of str, optional
        States to decode beside any targets, such as a grasp: labels of the recording's events, a
        button's channel, or a channel's codes as in "trigger=2". All else is "rest". With no
        targets, a frame's `position` holds each state's evidence.
    false_a_minute : float
        The rate of false activations of those states that you accept.
    mix_subjects : bool
        Whether the recordings may be of different subjects.
    stages : callable, optional
        Called with the name of each stage, and returns a callable that takes the fraction done.

    Returns
    -------
    Model
        Its cross-validated score is `model.training.cv_r`.
    """
    fit_with = _way_to_fit(method)
    options = Options(
        targets,
        channels,
        relative_to,
        lead_seconds,
        smoothing_seconds,
        features,
        try_baseline,
        gate,
        states,
        false_a_minute,
    )
    given = named_apart(as_recordings(recordings))
    one_subject([each.subject for each in given], mix_subjects, "The recordings")
    if not (targets or states) and any(map(holds_task, given)):
        return with_origins(_trained_on_tasks(given, method, options, stages), given)
    trainer = Trainer.prepare(given, options, stages)
    model, held_out, _ = fit_with(trainer, stages)
    if not (unrelated := unrelated_recordings(trainer.examples, held_out)):
        return model
    names = listed([f"{given[n].name} (number {n + 1})" for n in unrelated])
    others = [recording for n, recording in enumerate(given) if n not in unrelated]
    model = fit_with(Trainer.prepare(others, options, stages), stages).model
    note = (
        f"Left out: {names}. The movement there does not follow the ECoG, and that of the other "
        "recordings does. Check that the motion file is of the same session, and its clock."
    )
    return replace(model, training=replace(model.training, notes=(note, *model.training.notes)))


def _way_to_fit(method: str | Any) -> Callable[["Trainer", Stages], Fit]:
    """A method that cannot be used is refused now, before any work."""
    if isinstance(method, str):
        find_method(method)
        return lambda trainer, stages: trainer.fit(method, stages)
    from rtdecode.estimators.regressors import regressor_name  # slow to import
    from rtdecode.training.own_decoder import OwnRegressor

    own = OwnRegressor(method)

    def fit_own(trainer: Trainer, stages: Stages) -> Fit:
        own.try_on_a_few(trainer.examples)
        fitted = trainer.fit(regressor_name(method), stages, own.method)
        return fitted._replace(model=own.stored_in(fitted.model, trainer.examples))

    return fit_own


def as_recordings(recordings: Recording | Sequence[Recording]) -> list[Recording]:
    given: list[Any] = list(recordings) if isinstance(recordings, list | tuple) else [recordings]
    if not given:
        raise InputError("There is no recording to learn from. Pass at least one.")
    for recording in given:
        require_type(recording, Recording, "read_recording")
    return given


def _trained_on_tasks(
    recordings: list[Recording], method: str, options: Options, stages: Stages
) -> Model:
    from rtdecode.training.intent.refitting import learned_from_tasks  # slow to import

    if method != "auto" or options.relative_to or options.lead_seconds or options.gate:
        raise InputError(
            "A task's model tunes its own method, delay and rest. Leave out `method`, "
            "`relative_to`, `lead_seconds` and `gate`."
        )
    require_type(options.features, FeatureSettings, "FeatureSettings(...)")
    if options.features.baseline_seconds:
        raise InputError("A task's model removes its own bias. Leave out `baseline_seconds`.")
    first = next(filter(holds_task, recordings))
    channels = first.pick(as_names(options.channels) or first.default_channels).channels
    log = read_task_log(first)
    blank = blank_cursor_model(
        Montage(channels, first.rate, 0 if first.named else len(first.channels)),
        log.rules.dimensions,
        replace(options.features, blocks=options.features.blocks or TASK_FEATURES.blocks),
        click=any(isinstance(entry, Click) for _, entry in log.entries),
    )
    blank = replace(blank, output=OutputPolicy(smoothing_seconds=options.smoothing_seconds))
    return learned_from_tasks(blank, recordings, stages)


@dataclass(frozen=True)
class Trainer:
    """The work that all methods share, done once."""

    recordings: list[Recording]
    output: OutputPolicy
    target_spec: TargetSpec
    survey: Survey
    examples: Examples
    fingerprints: Array
    label_notes: list[str]
    state_head: StateHead | None

    @classmethod
    def prepare(
        cls, recordings: Recording | Sequence[Recording], options: Options, stages: Stages
    ) -> Self:
        given = as_recordings(recordings)
        require_type(options.features, FeatureSettings, "FeatureSettings(...)")
        output = OutputPolicy(smoothing_seconds=options.smoothing_seconds, gate=bool(options.gate))
        targets, channels, head = as_names(options.targets), as_names(options.channels), None
        if states := as_names(options.states):
            head = StateHead(None, tuple(states), options.false_a_minute)
            sources = {source_of(name) for name in states}
            channels = channels or [c for c in given[0].default_channels if c not in sources]
            targets = targets or [name for name in given[0].default_targets if name not in sources]
            given = _with_states(given, states)
        elif options.false_a_minute != FALSE_A_MINUTE:
            raise InputError("`false_a_minute` is a rate for states. Name them with `states`.")
        target_spec = settle_targets(
            given[0], targets or states, options.relative_to, options.lead_seconds
        )
        picked = settle_inputs(given, channels, target_spec)
        cleaned = [clean_targets(recording, target_spec) for recording in picked]
        picked, span_notes = without_bad_spans([recording for recording, _ in cleaned])

        n_unnamed = (
            0 if given[0].named else len(given[0].with_auxiliary(picked[0].channels).channels)
        )
        recipe = Recipe.of(
            Montage(picked[0].channels, picked[0].rate, n_unnamed),
            candidate_features(options.features),
        )

        surveyed = survey(picked, recipe, stages("Checking the channels"))
        surveyed.require_usable()
        picked = surveyed.recordings
        hashes = _distinct_fingerprints(picked, surveyed.fingerprints)

        alignment = surveyed.alignment
        examples = collect_examples(
            picked, recipe, alignment, target_spec, stages("Computing features")
        )
        align_recordings(examples, alignment.usable)
        examples, score = choose_features(
            examples, options.features.blocks is not None, stages("Choosing the features")
        )
        alignment = surveyed.alignment_of(
            recipe.rows_of(examples.recipe.filters.rows), examples.recipe.filters.n_signed
        )
        if options.try_baseline and not options.features.baseline_seconds:
            progress = stages("Testing whether a running baseline helps")
            if baseline_helps(examples, score, part(progress, 0, 2)):
                slow, is_curved = (
                    examples.recipe.with_baseline(BASELINE_SECONDS),
                    examples.is_curved,
                )
                examples = collect_examples(
                    picked, slow, alignment, target_spec, part(progress, 1, 2)
                ).curved(is_curved)
                align_recordings(examples, alignment.usable)
            progress(1)
        if head:
            head = replace(
                head, predictor=nothing(examples.recipe, len(states)) if targets else None
            )
            delay = response_delay(examples, with_cues(examples, picked, head).states)
            head = replace(head, delay_seconds=delay)
            examples = with_cues(examples, picked, head)
            if not has_attempts(examples.states):
                raise RecordingError(
                    "There are too few attempts at the states, or there is no rest between them. "
                    "Record at least five of each, with pauses."
                )
            span_notes += few_attempts_notes(examples.states, head.names)
        surveyed = replace(surveyed, alignment=alignment, spectra=None)
        notes = [*span_notes, *(note for _, own in cleaned for note in own)]
        notes += [*examples.notes, *link_notes(picked, examples, target_spec)]
        return cls(picked, output, target_spec, surveyed, examples, hashes, notes, head)

    def fit(self, name: str, stages: Stages, other: Tunable | None = None) -> Fit:
        """Train the method of that name, or an `other` one under it."""
        examples, method = self.examples, other or find_method(name)
        pose_range = np.quantile(examples.Y, [0, 1], axis=0)
        blank = blank_model(examples.recipe, self.target_spec, pose_range, name, self.output.gate)
        heads = (*blank.mapping.heads, *filter(None, [self.state_head]))
        blank = replace(blank, mapping=replace(blank.mapping, heads=heads))
        blank = replace(blank, alignment=self.survey.alignment, output=self.output)
        fitter = PoseFitter(name, method, tries_dynamics=name == "auto" and other is None)
        fitted = fit(blank, examples, fitter, stages, QUICK_EFFORT if method.is_costly else 1.0)
        training = replace(
            fitted.model.training,
            seconds=examples.seconds,
            recordings=tuple(recording.name for recording in self.recordings),
            simulated=any(recording.simulated for recording in self.recordings),
            channel_faults=self.survey.bad_channels,
            notes=self._notes(),
            fingerprints=self.fingerprints,
        )
        electrodes = {c: xyz for each in self.recordings for c, xyz in each.electrodes.items()}
        up = self.recordings[0].up
        model = replace(fitted.model, training=training, electrodes=electrodes, up=up)
        return fitted._replace(model=with_origins(model, self.recordings))

    def _notes(self) -> tuple[str, ...]:
        notes = [*self.survey.notes, *dict.fromkeys(self.label_notes)]
        if self.examples.seconds < RELIABLE_SECONDS:
            notes.append(
                f"Only {self.examples.seconds:.0f} s were trained on, so both the model and its "
                "score are unreliable. Record five to ten minutes for real use."
            )
        return tuple(notes)


def _with_states(recordings: list[Recording], names: list[str]) -> list[Recording]:
    """Each state must be in one of them, and each of them must have some state."""
    found = [with_state_tracks(recording, names) for recording in recordings]
    for before, after in zip(recordings, found, strict=True):
        if after is before:
            with_state_tracks(before, names, insist=True)
    for name in names:
        if not any(recording.track(name).values.any() for recording in found):
            with_state_tracks(recordings[0], [name], insist=True)
    return found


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
