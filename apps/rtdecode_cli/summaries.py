"""Recordings, models and scores in words."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rtdecode_cli.terminal import print_table

if TYPE_CHECKING:
    from rtdecode.evaluation.scoring import Evaluation
    from rtdecode.model import Model


def print_recording(facts: dict[str, Any]) -> None:
    from rtdecode.recordings.channels import listed

    def target(name: str) -> str:
        unseen = facts["unseen"][name]
        details = [facts["target_units"][name], f"{unseen:.1%} unseen" * (unseen >= 0.001)]
        return f"{name} ({', '.join(filter(None, details))})" if any(details) else name

    suspects = [f"{name} ({why})" for name, why in facts["suspect_channels"].items()]
    print_table(
        [
            ["Recording", facts["name"] + " (simulated)" * facts["simulated"]],
            ["Duration", f"{facts['seconds']:.1f} s at {facts['rate']:g} Hz"],
            ["Inputs", f"{len(facts['channels'])} channels: {listed(facts['channels'], 12)}"],
            [
                "Left out",
                listed([f"{name} ({why})" for name, why in facts["left_out"].items()], 24),
            ],
            ["Suspect channels", listed(suspects, 24)],
            ["Gaps", "not checked" if facts["gaps"] is None else str(facts["gaps"])],
            ["Targets", listed([target(name) for name in facts["targets"]], 24)],
            [
                "Decoded by default",
                listed(facts["default_targets"], 24)
                + "; pick with --targets" * (not facts["default_targets"]),
            ],
        ]
    )


def print_model(model: "Model") -> None:
    from rtdecode.recordings.channels import listed

    training, features, goal = model.training, model.features, model.goal
    centres = features.centres_hz(model.rate)
    baseline = f"{features.baseline_seconds:g} s" if features.baseline_seconds else "no"
    rows = [
        [
            "Inputs",
            f"{len(model.channels)} channels at {model.rate:g} Hz: {listed(model.channels)}",
        ],
        ["Bad channels", listed(training.bad_channels, 24)],
        [
            "Targets",
            listed(model.targets, 24)
            + f", relative to {goal.relative_to}" * bool(goal.relative_to),
        ],
        [
            "Features",
            f"{features.n_bands} bands from {centres[0]:.0f} to {centres[-1]:.0f} Hz, "
            f"{features.n_bins} bins over {features.window_seconds:g} s, a frame every "
            f"{1000 * features.hop_seconds:g} ms, {baseline} running baseline",
        ],
        ["Method", training.method],
        *(["", choice] for choice in training.choices),
        [
            "Trained on",
            f"{training.seconds:.0f} s of {listed(training.recordings)}"
            + " (simulated)" * training.simulated
            + f", on {training.date}",
        ],
        ["Cross-validated r", f"{training.cv_r:.2f} (chance stays below {training.chance_r:.2f})"],
    ]
    if goal.lead_seconds:
        rows.append(["Lead", f"predicts {1000 * goal.lead_seconds:g} ms ahead"])
    if model.smoothing_seconds:
        rows.append(["Smoothing", f"adds a delay of {1000 * model.smoothing_seconds:g} ms"])
    if model.gate:
        rows.append(["Gate", f"in cross-validation, {model.gate.effect.described(model.goal)}"])
    print_table(rows)
    for note in training.notes:
        print(note)
    if not training.beats_chance:
        print(
            "This model is no better than chance: do not drive anything with it. Check that the "
            "ECoG and the movement are aligned, and that the electrodes cover motor cortex."
        )


def print_evaluation(evaluation: "Evaluation") -> None:
    from rtdecode.evaluation.tables import coordinates_table

    print_table(coordinates_table(evaluation))
    lag = 1000 * evaluation.lag_seconds
    print(f"\nBrackets are 95% intervals. Chance r stays below {evaluation.chance_r:.2f}.")
    print(f"Lag: the decoded movement is {abs(lag):.0f} ms {'ahead' if lag < 0 else 'behind'}.")
    print(f"Frames: {counted(evaluation.decoded.status_counts)}.")
    if evaluation.gate_effect:
        print(f"With the gate, {evaluation.gate_effect.described(evaluation.model.goal)}.")
    for caveat in evaluation.caveats:
        print(caveat)


def counted(statuses: Mapping[str, int]) -> str:
    ordered = sorted(statuses.items(), key=lambda item: -item[1])
    return ", ".join(f"{count:,} {status}" for status, count in ordered) or "none"
