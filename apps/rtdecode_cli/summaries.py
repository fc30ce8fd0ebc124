"""Recordings, models and scores in words."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rtdecode_cli.terminal import print_note, print_table

if TYPE_CHECKING:
    from rtdecode import Model
    from rtdecode.evaluation.scores.scoring import Evaluation
    from rtdecode.evaluation.study import Study
    from rtdecode.tasks.scores import TaskScores

_LABELS_SHOWN, _LABEL_LENGTH = 5, 40
_CONDITIONS_SHOWN = 30


def print_recording(summary: dict[str, Any]) -> None:
    from rtdecode._core.words import listed

    def target(name: str) -> str:
        unseen = summary["unseen"][name]
        details = [summary["target_units"][name]]
        if unseen >= 0.001:
            details.append(f"{unseen:.1%} unseen")
        details.append(summary["set_aside"].get(name) if unseen < 0.8 else "")
        return f"{name} ({', '.join(filter(None, details))})" if any(details) else name

    defaults = summary["default_targets"]
    n_placed = sum(name in summary["electrodes"] for name in summary["channels"])
    suspects = [f"{name} ({why})" for name, why in summary["suspect_channels"].items()]
    print_table(
        [
            ["Recording", summary["name"] + (" (simulated)" if summary["simulated"] else "")],
            ["Subject", summary["subject"] or "unknown; give a code with --subject"],
            ["Date", summary["date"] or "unknown"],
            ["Duration", f"{summary['seconds']:.1f} s at {summary['rate']:g} Hz"],
            ["Inputs", f"{len(summary['channels'])} channels: {listed(summary['channels'], 12)}"],
            [
                "Left out",
                listed([f"{name} ({why})" for name, why in summary["left_out"].items()], 24),
            ],
            ["Suspect channels", listed(suspects, 24)],
            ["Gaps", "not checked" if summary["gaps"] is None else str(summary["gaps"])],
            ["Targets", listed([target(name) for name in summary["targets"]], 24)],
            [
                "Decoded by default",
                listed(defaults, 24) if defaults else "none; pick with --targets",
            ],
            ["Up axis", summary["up"] or "unknown, and drawn as z; give it with --up"],
            [
                "Electrodes",
                f"{n_placed} of the inputs have a position" if n_placed else "no positions",
            ],
            *_event_rows(summary),
        ]
    )


def _event_rows(summary: dict[str, Any]) -> list[list[str]]:
    from rtdecode._core.words import listed

    lines = []
    for source, found in summary["events"].items():
        # A label is the file's text: it may be long, or hold what a terminal would act on.
        labels = [f"{_shortened(label)!r} ({n:,})" for label, n in found["labels"].items()]
        more = ", ..." if len(labels) > _LABELS_SHOWN else ""
        lines.append(f"{found['count']:,} in {source}: {listed(labels[:_LABELS_SHOWN])}{more}")
    if seconds := summary["bad_seconds"]:
        lines.append(f"{seconds:.1f} s are marked bad, and are left out of training")
    return [["" if i else "Events", line] for i, line in enumerate(lines or ["none"])]


def _shortened(label: str) -> str:
    """A short word is not cut in two, since the start of "ch28" names another channel."""
    if len(label) <= _LABEL_LENGTH:
        return label
    return re.sub(r"(?<=\s)\S{1,15}$", "", label[:_LABEL_LENGTH]) + "..."


def print_model(model: "Model") -> None:
    from rtdecode.model.summary import model_rows, model_warnings

    print_table(model_rows(model))
    for warning in model_warnings(model):
        print_note(warning)


def print_evaluation(evaluation: "Evaluation") -> None:
    from rtdecode.evaluation.scores.score_tables import confusion_table, coordinates_table

    if evaluation.states:
        print(f"{evaluation.states.described}\n")
        print_table(confusion_table(evaluation.states).text())
        print()
    if not evaluation.model.has_states_alone:
        print_table(coordinates_table(evaluation).text())
        lag, chance = 1000 * evaluation.lag_seconds, evaluation.chance_r
        print(f"\nBrackets are 95% intervals. Chance r stays below {chance:.2f}.")
        print(f"Lag: the decoded movement is {abs(lag):.0f} ms {'ahead' if lag < 0 else 'behind'}.")
    print(f"Frames: {counted(evaluation.decoded.status_counts)}.")
    print_reasons(evaluation.decoded.reasons)
    print_drift(evaluation.decoded.drift)
    if evaluation.gate_effect:
        print(f"With the gate, {evaluation.gate_effect.described(evaluation.model.target_spec)}.")
    print_conditions({evaluation.model.training.method: evaluation})
    for caveat in evaluation.caveats:
        print_note(caveat)


def print_study(study: "Study") -> None:
    from rtdecode.evaluation.study import study_table

    print_table(study_table(study).text())
    print("\nBrackets are 95% intervals.")
    if seconds := study.update_seconds:
        print(f"Each day's first {seconds:g} s updated the model. Both are scored on the rest.")
    for caveat in study.caveats:
        print_note(caveat)


def print_task(scores: "TaskScores", caveats: Sequence[str] = ()) -> None:
    from rtdecode.evaluation.scores.task_scoring import performance_table

    if (table := performance_table(scores)).rows:
        print_table(table.text())
        print()
    for sentence in (scores.verdict, *caveats):
        print_note(sentence)


def print_conditions(evaluations: Mapping[str, "Evaluation"]) -> None:
    from rtdecode.evaluation.scores.score_tables import conditions_table

    first = next(iter(evaluations.values()))
    if len(first.conditions) > _CONDITIONS_SHOWN:
        print(f"\nThere are {len(first.conditions)} conditions. Pick some with --conditions.")
    elif first.conditions:
        print()
        print_table(conditions_table(evaluations).text())
    if first.trials or first.trials_left_out:
        print(first.trials_described)


def print_reasons(reasons: Mapping[str, int]) -> None:
    from rtdecode.decoding.notes import reason_notes

    for note in reason_notes(reasons):
        print_note(f"  {note}")


def print_drift(drift: float) -> None:
    from rtdecode.decoding.notes import drift_notes

    for note in drift_notes(drift):
        print_note(note)


def counted(statuses: Mapping[str, int]) -> str:
    ordered = sorted(statuses.items(), key=lambda item: -item[1])
    return ", ".join(f"{count:,} {status}" for status, count in ordered) or "none"
