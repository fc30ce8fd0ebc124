"""What there is to know about a model, as plain values and in words. Both apps show these."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from rtdecode._core.channel_names import kind_by_name
from rtdecode._core.channels import left_out_notes
from rtdecode._core.errors import InputError
from rtdecode._core.words import listed
from rtdecode.model.file import model_id
from rtdecode.model.heads import CursorHead, GateHead, PoseHead, StateHead
from rtdecode.model.model import Model
from rtdecode.predictors.network import Network

_EVENTS_TO_SHOW_A_RATE = 3.0  # with none in T minutes, the 95% bound is 3 / T
_MOSTLY_FOUND = 0.8


def model_summary(model: Model) -> dict[str, Any]:
    """The model's settings and scores, as values that JSON can hold."""
    training = asdict(model.training)
    del training["fingerprints"], training["identities"], training["channel_faults"]
    training["bad_channels"] = model.training.bad_channels
    training["history"] = list(training["history"])
    cursor, gate = model.mapping.find(CursorHead), model.mapping.find(GateHead)
    return {
        "kind": "model",
        "rate": model.rate,
        "channels": model.channels,
        "unit": "microvolts",
        "electrodes": model.electrodes,
        "up": model.up or None,
        "targets": model.targets,
        "coordinates": model.coordinates,
        "target_units": {target.name: target.unit for target in model.target_spec.targets},
        "relative_to": model.target_spec.relative_to or None,
        "lead_seconds": model.target_spec.lead_seconds,
        "smoothing_seconds": model.output.smoothing_seconds,
        "dynamics": _has_second_stage(model),
        "steering": cursor and cursor.described,
        "states": model.states,
        "output": asdict(model.output),
        "gate": gate and asdict(gate.effect),
        "features": asdict(model.features),
        "training": training | {"unnamed_channels": model.recipe.montage.n_unnamed},
        "caveats": model_warnings(model),
    }


def model_identity(model: Model) -> dict[str, Any]:
    """What a result says of the model that gave it."""
    training = model.training
    identity = None
    with suppress(InputError):  # a regressor as `compare` fitted it has no stored form to hash
        identity = model_id(model)
    return {
        "id": identity,
        "subjects": list(training.subjects),
        "recordings": list(training.recordings),
        "recorded_on": list(training.recorded_on),
        "updated_on": [name for each in training.history for name in each.recordings],
    }


def _score_name(model: Model) -> str:
    """An attached network is scored once, on a recording that it has not seen."""
    return "Held-out r" if model.training.method == "onnx" else "Cross-validated r"


def model_headline(model: Model) -> str:
    """The score in one line, with a verdict if it should not be trusted."""
    training = model.training
    score = (
        f"{_score_name(model)} = {training.cv_r:.2f}" + " on simulated data" * training.simulated
    )
    if training.failed_test:
        return f"{score}, but no better than chance in its test"
    if not training.beats_chance:
        return f"{score}: no better than chance"
    return score if training.is_reliable else f"{score} (unreliable)"


def model_warnings(model: Model) -> list[str]:
    """What the user should know before relying on the model, in whole sentences."""
    kinds = {name: kind_by_name(name, doubtful=False) for name in model.channels}
    reasons = {name: f"{kind}, by its name" for name, kind in kinds.items() if kind}
    warnings = [*model.training.notes, *left_out_notes(model.channels, reasons)]
    if model.training.history:
        warnings += model.training.history[-1].notes
    elif not model.mapping.movement.is_measured:
        warnings.append(
            "This model is from an earlier release. It notices faults of gain and wiring by their "
            "spectra, and keeps to its workspace. Training it again would add correction of gains, "
            "a finer wiring check, constant bone lengths, and a top speed that is measured and not "
            "guessed."
        )
    if states := model.mapping.find(StateHead):
        warnings += _state_warnings(states)
    cursor = model.mapping.find(CursorHead)
    if cursor and not model.alignment.rig.levels:
        warnings.append(
            "This model cannot yet notice wrong wiring or gains. It learns to in a task that has "
            "more than a minute of learning."
        )
    if cursor and not model.training.beats_chance:
        warnings.append(
            "Control is at chance: this model cannot tell where the person wants to go. Check that "
            "the electrodes cover motor cortex, and that the person tries to move the cursor."
        )
    elif not model.training.beats_chance:
        warnings.append(
            "This model is no better than chance: do not drive anything with it. Check that the "
            "ECoG and the movement are aligned, and that the electrodes cover motor cortex."
        )
    return warnings


def _state_warnings(head: StateHead) -> list[str]:
    scores, accepted = head.held_out, head.accepted_false_a_minute
    if not scores:
        return [
            f"The signal does not tell {listed(head.names)} from rest, so this model never "
            "presses. Check the cues, and that the electrodes cover the hand's cortex."
        ]
    warnings = []
    if scores.minutes < (needed := _EVENTS_TO_SHOW_A_RATE / accepted):
        warnings.append(
            f"To show a rate of false activations under {accepted:g} a minute takes "
            f"{needed:.0f} minutes, and it had {scores.minutes:.1f} minutes. Test it for longer "
            "before it drives anything."
        )
    if scores.found < _MOSTLY_FOUND:
        warnings.append(
            f"At that rate of false activations, only {scores.found:.0%} of the attempts were "
            "found. Record more of them, or accept a higher `false_a_minute`."
        )
    return warnings


def bad_channels_listed(model: Model) -> str:
    return listed(model.training.bad_channels, 24)


def targets_listed(model: Model) -> str:
    origin = model.target_spec.relative_to
    return listed(model.targets, 24) + (f", relative to {origin}" if origin else "")


def model_rows(model: Model, masked_here: str | None = None) -> list[tuple[str, str]]:
    """The model as (label, text). A row with an empty label continues the one above it.

    `masked_here` lists the channels that were often masked in a recording, to be shown with them.
    """
    training, target_spec = model.training, model.target_spec
    inputs = f"{len(model.channels)} channels at {model.rate:g} Hz: {listed(model.channels)}"
    bad = [("Bad channels", bad_channels_listed(model))]
    if masked_here is not None:
        bad = [
            ("Bad channels in training", bad_channels_listed(model)),
            ("Often masked here", masked_here),
        ]
    simulated = " (simulated)" if training.simulated else ""
    data = f"{training.seconds:.0f} s of {listed(training.recordings)}{simulated}"
    learned = [each.number for each in training.history if "learned" in each.kind]
    score = f"{training.cv_r:.2f}" + (f" in update {learned[-1]}" if learned else "")
    rows = [
        *[("Subject", listed(model.subjects))] * bool(model.subjects),
        ("Inputs", inputs),
        *bad,
        ("Targets", targets_listed(model)),
        ("Features", _features(model)),
        ("Method", training.method),
        *(("", choice) for choice in training.choices),
        ("Memory", _memory(model)),
        ("Trained on", f"{data}, on {training.date}"),
        *[("Recorded on", listed(training.recorded_on))] * bool(training.recorded_on),
        (_score_name(model), f"{score} (chance stays below {training.chance_r:.2f})"),
    ]
    rows += [(f"Update {each.number}", each.described) for each in training.history]
    rows += [("Checks", _checks(model)), ("Limits", _limits(model))]
    if cursor := model.mapping.find(CursorHead):
        rows.append(("Steering", cursor.described))
    if states := model.mapping.find(StateHead):
        rows.append(("States", states.described))
        if states.held_out:
            rows.append(("", f"in cross-validation, {states.held_out.described}"))
    if target_spec.lead_seconds:
        rows.append(("Lead", f"predicts {1000 * target_spec.lead_seconds:g} ms ahead"))
    if model.output.smoothing_seconds:
        rows.append(("Smoothing", f"adds a delay of {1000 * model.output.smoothing_seconds:g} ms"))
    if gate := model.mapping.find(GateHead):
        rows.append(("Gate", f"in cross-validation, {gate.effect.described(target_spec)}"))
    return rows


def _has_second_stage(model: Model) -> bool:
    pose = model.mapping.find(PoseHead)
    return bool(pose and pose.dynamics)


def _memory(model: Model) -> str:
    if isinstance(model.mapping.predictor, Network):
        return "one window, and any state of the network's own"
    if _has_second_stage(model):
        return "a second stage uses the movement's past"
    return "one window, with no second stage"


def _features(model: Model) -> str:
    features, centres = model.features, model.recipe.filters.power_centres_hz
    baseline = f"{features.baseline_seconds:g} s" if features.baseline_seconds else "no"
    potential = " and the slow potential" if "slow_potential" in model.recipe.filters.rows else ""
    return (
        f"{len(centres)} bands from {centres[0]:.0f} to {centres[-1]:.0f} Hz{potential}, "
        f"{features.n_bins} bins over {features.window_seconds:g} s, a frame every "
        f"{1000 * features.hop_seconds:g} ms, {baseline} running baseline"
    )


def _checks(model: Model) -> str:
    rig = model.alignment.rig
    corrects_gains = rig.levels and rig.levels.shows_gains
    learned = {"gain correction": corrects_gains, "wiring": rig.wiring, "harm": rig.spectra}
    return ", ".join(
        ["channels", "clock", "repeats", *(name for name, part in learned.items() if part)]
    )


def _limits(model: Model) -> str:
    policy, movement, targets = model.output, model.mapping.movement, model.target_spec.targets
    limits, cursor = [], model.mapping.find(CursorHead)
    if cursor:
        limits.append("a cube from -1 to 1")
    elif policy.workspace_margin is not None:
        limits.append(f"the training range and {policy.workspace_margin:.0%} more")
    if policy.speed_factor is not None:
        fastest = targets[movement.top_speeds.argmax()]
        speed = policy.speed_factor * movement.top_speeds.max()
        name = "the cursor" if cursor else fastest.name
        limits.append(f"{name} at up to {speed:.4g} {fastest.unit or 'units'} a second")
    if policy.max_speed is not None:
        limits.append(f"nothing faster than {policy.max_speed:g} a second")
    if policy.keep_bones and movement.bones:
        names = (*model.targets, model.target_spec.relative_to)
        limits.append(
            "bones " + listed([f"{names[b.first]}–{names[b.second]}" for b in movement.bones])
        )
    return "; ".join(limits) or "none"
