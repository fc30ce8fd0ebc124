"""Settling which signals are the inputs and which the targets, before any work is done."""

from collections.abc import Sequence

from rtdecode._core.channels import require_rate
from rtdecode._core.errors import InputError, RecordingError
from rtdecode._core.targets import TargetSpec
from rtdecode._core.words import listed
from rtdecode.model.model import Model
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.subjects import one_subject, strangers
from rtdecode.recordings.task_log import holds_task


def as_names(names: Sequence[str] | None) -> list[str]:
    """A list of names, from a sequence, a single name or `None`."""
    return [names] if isinstance(names, str) else list(() if names is None else names)


def settle_targets(
    recording: Recording, targets: Sequence[str] | None, relative_to: str | None, lead: float
) -> TargetSpec:
    if not targets and holds_task(recording):
        raise RecordingError(
            f"{recording.name} holds a task, whose cursor is no recorded movement. `train` and "
            "`evaluate` take it as it is. For anything else, name the `targets`."
        )
    relative_to = relative_to and recording.track(relative_to).target.name
    names = targets or [name for name in recording.default_targets if name != relative_to]
    if not names and relative_to:
        raise InputError(f"{relative_to} is the only marker. Leave out `relative_to`.")
    if not names:
        raise RecordingError(
            f"{recording.name} has no 3-D markers. Pick what to decode with `targets`, from "
            f"{listed(recording.targets, 24)}. For cues, such as a grasp, use `states`."
            if recording.tracks
            else f"{recording.name} holds no movement to train on: a NeuroTycho folder needs its "
            "Motion.mat, and other kinds a motion stream or a file given with `motion`. If a "
            "channel is the movement, name it with `targets`."
        )
    if relative_to and not recording.track(relative_to).target.is_marker:
        raise InputError(f"{relative_to} is a single channel. Give `relative_to` a 3-D marker.")
    return TargetSpec(
        tuple(recording.track(name).target for name in names), relative_to or "", lead
    )


def settle_inputs(
    recordings: Sequence[Recording], channels: Sequence[str] | None, target_spec: TargetSpec
) -> list[Recording]:
    """Each recording with the same input channels. A target is never among them."""
    targets = {target.name for target in target_spec.targets}
    channels = channels and recordings[0].pick(channels).channels
    if both := sorted(targets.intersection(channels or ())):
        raise InputError(f"{listed(both)} cannot be both target and input. Take it off `channels`.")
    names = channels or [name for name in recordings[0].default_channels if name not in targets]
    if channels and len(set(channels)) < len(channels):
        raise InputError("A channel is named twice in `channels`. Name each once.")
    if not names:
        raise InputError("Every channel is a target or marked bad, and none is left as an input.")
    picked = []
    for recording in recordings:
        require_rate(recordings[0].rate, recording.rate, recording.name)
        require_overlap(recording, target_spec)
        for target in target_spec.targets:
            if (unit := recording.track(target.name).target.unit) != target.unit:
                raise RecordingError(
                    f"{target.name} has the unit {target.unit!r} in {recordings[0].name}, and "
                    f"{unit!r} in {recording.name}. Name it in the header, with `motion_unit`, or "
                    "for arrays with the keyword units."
                )
        picked.append(recording.with_tracks(sorted(targets)).pick(names))
    return picked


def require_overlap(recording: Recording, target_spec: TargetSpec) -> None:
    first, last = recording.timestamps.min(), recording.timestamps.max()
    for target in target_spec.targets:
        times = recording.track(target.name).timestamps
        if times.max() <= first or last <= times.min():
            raise RecordingError(
                f"In {recording.name} the ECoG runs from {first:.1f} to {last:.1f} s, and "
                f"{target.name} from {times.min():.1f} to {times.max():.1f} s. They do not "
                "overlap: record both on one clock, or for a motion file give `motion_offset`."
            )


def without_bad_spans(recordings: Sequence[Recording]) -> tuple[list[Recording], list[str]]:
    """With gaps where their events mark the signal bad, and notes that say so."""
    kept, notes = [recording.without_bad_spans() for recording in recordings], []
    for whole, rest in zip(recordings, kept, strict=True):
        if n_samples := len(whole.timestamps) - len(rest.timestamps):
            labels = dict.fromkeys(event.label for event in whole.events if event.is_bad)
            notes.append(
                f"{n_samples / whole.rate:.1f} s of {whole.name} are marked bad "
                f"({listed(list(labels), 4)}), and are left out."
            )
    return kept, notes


def with_origins(model: Model, recordings: Sequence[Recording]) -> Model:
    return model.learned_from([r.subject for r in recordings], [r.date for r in recordings])


def require_own_subject(model: Model, recordings: Sequence[Recording], mix_subjects: bool) -> None:
    """A model that is mixed already takes any of its subjects."""
    codes = [each.subject for each in recordings]
    if strangers(codes, model.subjects) or not model.subjects:
        one_subject([*model.subjects, *codes], mix_subjects, "The model and the new data")
