"""Updating: a new model from an old one and a short recording, without the old recordings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.channels import left_out_notes
from rtdecode._core.errors import InputError, RecordingError, require_type
from rtdecode._core.findings import Finding
from rtdecode._core.progress import Progress, Stages, no_stages
from rtdecode._core.scores import centred_r2, chance_r, mean_r, mean_score
from rtdecode._core.words import listed
from rtdecode.checks.imputation import imputer_for
from rtdecode.decoding.offline import decode, inputs_of
from rtdecode.model.model import Model
from rtdecode.recordings.fingerprints import fingerprints, seen_share
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.task_log import holds_task
from rtdecode.training.error_model import fit_error_model
from rtdecode.training.examples import Examples, StillError, collect_examples
from rtdecode.training.importance import measure_importance
from rtdecode.training.inputs import require_overlap, without_bad_spans
from rtdecode.training.intent.refitting import learned_from_tasks
from rtdecode.training.labels.cleaning import clean_targets
from rtdecode.training.labels.link import link_notes
from rtdecode.training.movement import revised_movement
from rtdecode.training.realigning import realigned
from rtdecode.training.relearning import Inheritance, next_revision, revised
from rtdecode.training.remembering import remembered
from rtdecode.training.steadying import with_steadying
from rtdecode.training.weighing import Weighed, weigh

_MOST_LOST = 0.12  # of importance. Unlike a masked channel, one that is not usable is not imputed.
_IMPORTANCE_EFFORT = 0.25  # of training's
_MOST_FINGERPRINTS = 2**15  # about nine hours


def update(
    model: Model, recordings: Recording | Sequence[Recording], *, stages: Stages = no_stages
) -> Model:
    """Bring a model up to date with a short recording. The old recordings are not needed.

    The usable channels, their levels and the checks become those of the recording. If it holds
    the model's targets, the model also learns from them, and cross-validation on the new data
    decides how much its earlier examples still count.

    Parameters
    ----------
    model : Model
        It is not changed.
    recordings : Recording or list of Recording
        From one day, with the model's channels and rate. A minute of movement is enough.
    stages : callable, optional
        Called with the name of each stage, and returns a callable that takes the fraction done.

    Returns
    -------
    Model
        Its `training.history[-1]` says what was done, with `r2_before` and `r2_after`.
    """
    require_type(model, Model, "load_model")
    given = list(recordings) if isinstance(recordings, Sequence) else [recordings]
    if not given:
        raise InputError("There is no recording to update with. Pass at least one.")
    for recording in given:
        require_type(recording, Recording, "read_recording")
    given, span_notes = without_bad_spans(given)
    inputs = [inputs_of(model, recording) for recording in given]
    if model.steers_cursor and any(map(holds_task, given)):
        return learned_from_tasks(model, given, stages)
    labelled, notes = _labelled(model, given)
    notes += span_notes + left_out_notes(model.channels, given[0].left_out)
    aligned = _aligned(model, inputs, stages("Aligning"))
    notes += _channel_notes(model, aligned) + _format_notes(model)

    if labelled:
        progress, spec = stages("Computing features"), model.target_spec
        try:
            new = collect_examples(labelled, aligned.recipe, aligned.alignment, spec, progress)
        except StillError:
            notes.append("The targets never move, so the model was only aligned.")
        else:
            notes += [*new.notes, *link_notes(labelled, new, spec)]
            return _learned(model, aligned, labelled, new, notes, stages)
    _require_enough_channels(model, aligned)
    revision = next_revision(
        model, "aligned", (each.name for each in given), sum(each.seconds for each in given)
    )
    return revised(aligned, replace(revision, notes=tuple(notes)))


def _labelled(model: Model, recordings: list[Recording]) -> tuple[list[Recording], list[str]]:
    """Those that hold movement, cleaned as for training, and notes for the user."""
    if model.steers_cursor:
        return [], ["There is no task in this data, so it served only to align the model."]
    labelled, notes = [], list[str]()
    for recording in recordings:
        if not any(map(recording.has_track, model.targets)):
            notes.append(Finding("no_targets", recording=recording.name, targets=model.targets))
            continue
        require_overlap(recording, model.target_spec)
        cleaned, own = clean_targets(recording, model.target_spec)
        labelled.append(inputs_of(model, cleaned))
        notes += own
    return labelled, notes


def _aligned(model: Model, inputs: list[Recording], progress: Progress) -> Model:
    aligned = realigned(model, inputs, progress)
    usable = aligned.alignment.usable
    if not usable.any():
        raise RecordingError("Every channel is bad. Check the amplifier's gain, and record again.")
    known = model.training.channel_faults
    faults = {name: known.get(name, "found by an update") for name in _names(model, ~usable)}
    return replace(aligned, training=replace(aligned.training, channel_faults=faults))


def _learned(
    old: Model,
    aligned: Model,
    recordings: list[Recording],
    new: Examples,
    notes: list[str],
    stages: Stages,
) -> Model:
    inheritance = Inheritance.of(aligned)
    weighed = weigh(aligned, inheritance, new, stages("Weighing old against new"))
    hashes = np.concatenate(
        [fingerprints(samples, old.rate) for each in recordings for samples, _ in each.blocks()]
    )
    if seen_share(hashes, old.training.fingerprints):
        notes.append(
            "The model had already learned from these samples, so the scores are too high. "
            "Update it with a new recording."
        )
    training = replace(
        aligned.training,
        cv_r=mean_r(weighed.held_out, new.Y),
        chance_r=chance_r(weighed.held_out, new.Y, new.seconds),
        simulated=old.training.simulated or any(each.simulated for each in recordings),
        fingerprints=np.append(old.training.fingerprints, hashes)[-_MOST_FINGERPRINTS:],
    )
    model = replace(
        _refitted(old, aligned, inheritance, weighed, new, stages("Measuring what it uses")),
        training=training,
    )
    revision = replace(
        next_revision(old, "learned", (each.name for each in recordings), new.seconds),
        r2_before=_score_as_decoded(old, recordings),
        r2_after=mean_score(centred_r2(weighed.held_out, new.Y)),
        old_weight=weighed.old_weight if old.experience else None,
        notes=tuple(dict.fromkeys(notes)),
    )
    return revised(model, revision)


def _refitted(
    old: Model,
    aligned: Model,
    inheritance: Inheritance,
    weighed: Weighed,
    new: Examples,
    progress: Progress,
) -> Model:
    """With the new predictor, and all that describes a predictor or the movement."""
    mapping = inheritance.mixed(aligned.mapping, weighed.predictor, weighed.mix)
    pooled, imputer = weighed.examples, mapping.imputer
    if (aligned.alignment.usable & ~old.alignment.usable).any():
        imputer = imputer_for(pooled.X)
    poses = np.vstack([mapping.pose_range, new.Y])
    mapping = replace(
        mapping,
        imputer=imputer,
        error_model=fit_error_model(
            new.levels(), weighed.held_out, new.Y, new.settings.bin_seconds, pooled.Y
        ),
        importance=measure_importance(
            mapping.predictor, pooled, imputer, progress, _IMPORTANCE_EFFORT
        ),
        mean_pose=np.average(pooled.Y, axis=0, weights=weighed.weights),
        pose_range=np.quantile(poses, [0, 1], axis=0),
        drift=mapping.drift and replace(mapping.drift, earlier_drift=0.0, learned_live=False),
        movement=revised_movement(mapping.movement, new, old.target_spec),
    )
    mapping = with_steadying(mapping, weighed.held_out, new)
    experience = inheritance.kept(remembered(pooled, weighed.weights), weighed.mix)
    return replace(aligned, mapping=mapping, experience=experience)


def _score_as_decoded(model: Model, recordings: list[Recording]) -> float:
    """The mean R² of the frames after the warm-up, whether they are ok or not."""
    poses, recorded = [], []
    for recording in recordings:
        decoded = decode(model, recording, ignore_controls=True)
        truth = recording.positions(model.target_spec, decoded.rows)
        scored = (decoded.status != "warming_up") & ~np.isnan(truth).any(axis=1)
        poses.append(decoded.position[scored])
        recorded.append(truth[scored])
    return mean_score(centred_r2(np.vstack(poses), np.vstack(recorded)))


def _names(model: Model, which: Array) -> list[str]:
    return [model.channels[c] for c in np.flatnonzero(which)]


def _channel_notes(old: Model, new: Model) -> list[str]:
    was, now, notes = old.alignment.usable, new.alignment.usable, []
    if lost := _names(old, was & ~now):
        notes.append(f"These channels have gone bad, and are no longer read: {listed(lost, 24)}.")
    if back := _names(old, now & ~was):
        notes.append(f"These channels are usable again: {listed(back, 24)}.")
    return notes


def _require_enough_channels(old: Model, new: Model) -> None:
    """A channel that is not usable is never masked, so no frame would say that it is missed."""
    lost = old.alignment.usable & ~new.alignment.usable
    if old.mapping.importance.channels[lost].sum() > _MOST_LOST:
        raise RecordingError(
            f"The model relies on channels that have gone bad: {listed(_names(old, lost), 24)}. "
            "Mend them, or update with a recording that has movement, so that it learns to do "
            "without them."
        )


def _format_notes(model: Model) -> list[str]:
    if model.mapping.movement.is_measured:
        return []
    return [
        "This model is from an earlier release, which kept none of its training examples. An "
        "update can only mix its predictor with one fitted on later recordings. To learn from the "
        "first recordings too, and for the newer features, the second stage and a top speed that "
        "is measured and not guessed, train it again."
    ]
