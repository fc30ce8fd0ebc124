"""Updating: a new model from an old one and a short recording, without the old recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.channels import left_out_notes
from rtdecode._core.errors import RecordingError, require_type
from rtdecode._core.findings import Finding, code_of
from rtdecode._core.frame import REST, Frame, Status
from rtdecode._core.progress import Progress, Stages, no_progress, no_stages
from rtdecode._core.scores import moves
from rtdecode._core.words import listed
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.offline import Decoded, inputs_of, run_decoder
from rtdecode.decoding.schedule import set_mapping
from rtdecode.estimators.projected import LIVE
from rtdecode.estimators.tuning import cross_validate
from rtdecode.model.heads import StateHead
from rtdecode.model.mapping import Mapping
from rtdecode.model.model import Model
from rtdecode.recordings.fingerprints import fingerprints, seen_share
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.subjects import named_apart
from rtdecode.recordings.task_log import holds_task
from rtdecode.training.acceptance import Acceptance, Output
from rtdecode.training.examples import STORED, Examples, StillError, collect_examples
from rtdecode.training.fit import Fit, PoseFitter, fit
from rtdecode.training.inputs import (
    require_overlap,
    require_own_subject,
    with_origins,
    without_bad_spans,
)
from rtdecode.training.intent.refitting import learned_from_tasks
from rtdecode.training.labels.cleaning import clean_targets
from rtdecode.training.labels.cues import with_cues, with_state_tracks
from rtdecode.training.labels.doubts import doubt_labels, origin_shift
from rtdecode.training.labels.link import link_notes
from rtdecode.training.learner import CANNOT_REFIT, refitted
from rtdecode.training.realigning import OldModelsView, realigned
from rtdecode.training.remembering import pooled, stored_examples
from rtdecode.training.trainer import as_recordings

# Each factor on the stored examples' weights, with what its error is multiplied by before they are
# compared. The pieces of a short recording are more alike than the rest of the day will be, which
# favours low weights on old data. So those must win clearly. The last forgets them.
OLD_WEIGHTS = {1.0: 1.03, 0.3: 1.0, 0.1: 1.05, 0.003: 1.4}
_MOST_FINGERPRINTS = 2**15  # about nine hours


def update(
    model: Model,
    recordings: Recording | Sequence[Recording],
    *,
    new_origin: bool = False,
    mix_subjects: bool = False,
    stages: Stages = no_stages,
) -> Model:
    """Bring a model up to date with a short recording. The old recordings are not needed.

    The usable channels, their levels and the checks become those of the recording. If it holds
    the model's targets, the model also learns from them. Whatever would make it worse is left
    undone, and a note says why.

    Parameters
    ----------
    model : Model
        It is not changed.
    recordings : Recording or list of Recording
        From one day, with the model's channels and rate. A minute of movement is enough.
    new_origin : bool, default False
        Whether the tracker's origin has really moved. Otherwise a shifted origin is refused.
    mix_subjects : bool, default False
        Whether the recordings may be of another subject than the model.
    stages : callable, optional
        Called with the name of each stage, and returns a callable that takes the fraction done.

    Returns
    -------
    Model
        Its `training.history[-1]` says what was done, with `r2_before` and `r2_after`.
    """
    require_type(model, Model, "load_model")
    training = model.training
    taken = set(training.recordings).union(*(each.recordings for each in training.history))
    given, notes = without_bad_spans(named_apart(as_recordings(recordings), taken))
    require_own_subject(model, given, mix_subjects)
    if model.steers_cursor and any(map(holds_task, given)):
        return with_origins(learned_from_tasks(model, given, stages), given)
    return with_origins(Update(model, given, stages, notes).best_model(new_origin), given)


class Update:
    """Makes the candidates in turn: one that has learned, and then one that is only aligned."""

    def __init__(
        self, old: Model, recordings: list[Recording], stages: Stages, notes: list[str]
    ) -> None:
        self._old, self._stages = old, stages
        self._notes = notes + left_out_notes(old.channels, recordings[0].left_out)
        self._recordings: list[Recording] = []
        self._labelled: list[int] = []
        self._states = old.mapping.find(StateHead)
        if self._states:
            recordings = [with_state_tracks(each, self._states.names) for each in recordings]
        for recording in recordings:
            if old.steers_cursor:
                self._notes.append("There is no task in this data, so nothing was learned.")
            elif not any(map(recording.has_track, old.targets)):
                self._notes.append(
                    Finding("no_targets", recording=recording.name, targets=old.targets)
                )
            else:
                require_overlap(recording, old.target_spec)
                recording, found = clean_targets(recording, old.target_spec)
                self._notes += found
                self._labelled.append(len(self._recordings))
            self._recordings.append(inputs_of(old, recording))
        stages("Decoding with the old model")
        self._view = OldModelsView.of(old, self._recordings)

    def best_model(self, new_origin: bool) -> Model:
        if not self._labelled:
            return self._revised(*self._without_labels())
        old, labelled = self._old, [self._recordings[n] for n in self._labelled]
        aligned = realigned(old, self._recordings, self._view, self._stages("Aligning"))
        try:
            progress = self._stages("Computing features")
            new = collect_examples(
                labelled, old.recipe, aligned.alignment, old.target_spec, progress
            )
        except StillError:
            self._notes.append(Finding("nothing_moved"))
            return self._revised(*self._without_labels())
        if self._states:
            new = with_cues(new, labelled, self._states)
        running = _at_examples(old, [self._view.decoded[n] for n in self._labelled], new)
        doubt = doubt_labels(aligned.mapping, new.Y, running.values)
        if code_of(doubt) == "nothing_moved":
            self._notes.append(Finding("nothing_moved"))
            return self._revised(*self._without_labels())
        if doubt and not (new_origin and code_of(doubt) == "shifted_origin"):
            raise RecordingError(doubt)
        if not old.can_refit:
            if new_origin:
                raise RecordingError(f"The origin cannot be moved: {CANNOT_REFIT}. Train it again.")
            self._notes.append(f"The model has not learned: {CANNOT_REFIT}. Train it again.")
            return self._only_aligned(labelled, new, running)
        if new_origin:
            aligned = _moved(aligned, shift := origin_shift(new.Y, running.values))
            worst = int(np.abs(shift).argmax())
            self._notes.append(
                f"The origin has moved, most for {old.coordinates[worst]}: by {shift[worst]:.3g}."
            )
        self._notes += [*new.notes, *link_notes(labelled, new, old.target_spec)]
        return self._with_labels(aligned, labelled, new, running)

    def _with_labels(
        self, aligned: Model, labelled: list[Recording], new: Examples, running: Output
    ) -> Model:
        old, stored, factor = self._old, stored_examples(aligned), None
        learned_from = self._provenance_of(labelled)
        if stored:  # the root evens out the earlier days, so that several of them go on counting
            stored = replace(stored, weights=np.sqrt(stored.weights))
            unused, progress = ~aligned.alignment.usable, self._stages("Weighing old against new")
            factor = _old_weight(stored.without(unused), new, progress)
        examples = pooled(stored, factor or 1.0, new)
        fitted = fit(aligned, examples, PoseFitter(), self._stages)
        self._stages("Testing the new model")
        held_out = _held_out_output(fitted, examples, labelled)
        before, after, refusal = Acceptance(old).judge(running, held_out, new.Y, new.states)
        if not refusal:
            model = replace(fitted.model, training=replace(fitted.model.training, **learned_from))
            return self._revised(
                model, "learned", r2_before=before, r2_after=after, old_weight=factor
            )

        self._notes.append(
            f"The model has not learned from this recording, because that did not improve it: "
            f"after learning, {refusal}."
        )
        if before <= 0:
            self._notes.append("Check the motion's clock, and record for longer.")
        return self._only_aligned(labelled, new, running)

    def _only_aligned(self, labelled: list[Recording], new: Examples, running: Output) -> Model:
        """Or else kept as it is, if that does better on the new movement."""
        old = self._old
        before = Acceptance(old).judge(running, running, new.Y, new.states).r2_before
        try:
            model, kind = self._without_labels()
        except RecordingError as error:
            self._notes.append(str(error))
        else:
            frames = [run_decoder(Decoder(model), each, ignore_controls=True) for each in labelled]
            _, after, refusal = Acceptance(old).judge(
                running, _at_examples(old, frames, new), new.Y, new.states
            )
            if not refusal:
                return self._revised(model, kind, r2_before=before, r2_after=after)
        self._notes.append("Aligning it would not help, so it is kept as it was.")
        return self._revised(old, "kept", r2_before=before, r2_after=before)

    def _without_labels(self) -> tuple[Model, str]:
        """Aligned, and refitted if channels have gone or come back; with the word for that."""
        old, view, name = self._old, self._view, self._recordings[-1].name
        if not view.is_familiar:
            raise RecordingError(
                f"The model refuses most of {name}, so nothing shows that it comes from the same "
                f"electrodes. {next(iter(view.decoded[-1].reasons))} If the rig is right, update "
                "with a recording that has the movement too, or in a task."
            )
        if not old.alignment.rig.shows_order(old.alignment.centre):
            self._notes.append(
                "These channels are too few, or too much alike, for a wrong order to show in the "
                "signal. Check the connectors yourself."
            )
        is_lost = np.isin(old.channels, view.decoder.lost)
        marked = [
            replace(r, scale=np.where(is_lost, np.float32("nan"), r.scale))
            for r in self._recordings
        ]
        aligned = realigned(old, marked, view, self._stages("Aligning"))
        usable, in_use = aligned.alignment.usable, _in_use(old)
        if np.array_equal(usable, in_use):
            return aligned, "aligned"
        self._stages("Refitting for these channels")
        model, why = refitted(old, aligned, ~usable)
        if model:
            return model, "refitted"
        gone = in_use & ~usable
        if view.share(Status.BAD_CHANNELS) > view.share(Status.OK):
            raise RecordingError(
                f"The model relies on channels that have gone bad, {self._names(gone)}, and cannot "
                f"do without them: {why}. Mend them, or update with a recording that has movement."
            )
        if gone.any():
            self._notes.append(
                f"These channels have gone bad, and are imputed: {self._names(gone)}. The model "
                f"was not refitted without them: {why}."
            )
        # Unlike a channel that is not read, one that is masked is imputed.
        training = replace(aligned.training, channel_faults=old.training.channel_faults)
        alignment = replace(aligned.alignment, usable=in_use)
        return replace(aligned, alignment=alignment, training=training), "aligned"

    def _provenance_of(self, recordings: list[Recording]) -> dict[str, Any]:
        model, training = self._old, self._old.training
        blocks = (samples for each in recordings for samples, _ in each.blocks())
        hashes = np.concatenate([fingerprints(samples, model.rate) for samples in blocks])
        if seen_share(hashes, training.fingerprints):
            self._notes.append(
                "The model had already learned from these samples, so the scores are too high. "
                "Update it with a new recording."
            )
        return {
            "simulated": training.simulated or any(each.simulated for each in recordings),
            "fingerprints": np.append(training.fingerprints, hashes)[-_MOST_FINGERPRINTS:],
        }

    def _revised(self, model: Model, kind: str, **found: Any) -> Model:
        was, now, notes = _in_use(self._old), _in_use(model), self._notes
        if gone := self._names(was & ~now):
            notes.append(f"These channels have gone bad, and are no longer read: {gone}.")
        if back := self._names(now & ~was):
            notes.append(f"These channels are usable again: {back}.")
        if not self._old.experience:
            notes.append(
                "This model is from an earlier release, which kept none of its training examples. "
                "To learn from those too, and for the newer features and a top speed that is "
                "measured and not guessed, train it again."
            )
        names = [each.name for each in self._recordings]
        seconds, found["notes"] = (
            sum(r.seconds for r in self._recordings),
            tuple(dict.fromkeys(notes)),
        )
        return replace(model, training=model.training.revised(kind, names, seconds, **found))

    def _names(self, which: Array) -> str:
        return listed(list(compress(self._old.channels, which)), 24) if which.any() else ""


def _in_use(model: Model) -> Array:
    return np.asarray(model.alignment.usable & ~np.isin(model.channels, model.mapping.ignored))


def _moved(model: Model, shift: Array) -> Model:
    """With what it knows of the movement measured from another origin. It must then be fitted."""
    mapping, kept = model.mapping, model.experience
    mapping = replace(
        mapping, mean_pose=mapping.mean_pose + shift, pose_range=mapping.pose_range + shift
    )
    return replace(
        model, mapping=mapping, experience=kept and replace(kept, poses=kept.poses + shift)
    )


def _old_weight(stored: Examples, new: Examples, progress: Progress) -> float:
    """The one of `OLD_WEIGHTS` with which a quick fit does best on held-out new examples."""
    both, errors = pooled(stored, 1.0, new), {}
    search = LIVE.search(both.X, both.Y, both.split.folds)
    deviation = np.where(moves(both.Y), both.Y.std(axis=0), np.inf)
    for factor, handicap in OLD_WEIGHTS.items():
        weights = np.where(both.sources == STORED, factor, 1.0) * both.weights
        split = replace(both, weights=weights).split
        held_out = cross_validate(LIVE, search, both.Y, split, None, no_progress).held_out
        errors[factor] = (
            handicap * np.square((held_out - both.Y) / deviation)[both.n_stored :].mean()
        )
        progress(len(errors) / len(OLD_WEIGHTS))
    return min(errors, key=errors.__getitem__)


def _at_examples(model: Model, decoded: list[Decoded], examples: Examples) -> Output:
    """The frames of each recording that end with the same samples as its examples do."""
    values, is_ok, states = [], [], []
    for source, frames in enumerate(decoded):
        at = np.searchsorted(frames.rows, examples.newest_samples[examples.sources == source])
        values.append(frames.position[at])
        is_ok.append(frames.status[at] == Status.OK)
        states += [(model.states or [REST]).index(name) for name in frames.state[at]]
    return Output(np.vstack(values), np.concatenate(is_ok), np.array(states))


def _held_out_output(fitted: Fit, examples: Examples, recordings: list[Recording]) -> Output:
    """The new model's frames. Each stretch is decoded by the heads of the fold that held it out."""
    assert fitted.of_fold
    folds, fold_of = examples.split.folds, np.empty(len(examples.Y), int)
    for fold, (_, held_out) in enumerate(folds):
        fold_of[held_out] = fold
    mappings, decoded = [fitted.of_fold(fold) for fold in range(len(folds))], []
    for source, recording in enumerate(recordings):
        own = examples.sources == source
        switch = _FoldSwitch(examples.newest_samples[own], [mappings[k] for k in fold_of[own]])
        decoder = Decoder(fitted.model)
        decoded.append(run_decoder(decoder, recording, no_progress, switch, ignore_controls=True))
    return _at_examples(fitted.model, decoded, examples)


@dataclass
class _FoldSwitch:
    """A watcher that gives the decoder the mapping of the example that comes next."""

    newest_samples: Array
    mappings: list[Mapping]

    def see_samples(self, samples: Array) -> None:
        pass

    def see_frame(self, decoder: Decoder, frame: Frame) -> None:
        following = np.searchsorted(self.newest_samples, decoder.n_samples)
        if following < len(self.mappings) and self.mappings[following] is not decoder.model.mapping:
            set_mapping(decoder, self.mappings[following])
