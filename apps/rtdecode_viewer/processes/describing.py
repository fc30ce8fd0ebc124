"""Models and scores, as the window shows them."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rtdecode.checks.remedies import in_runs
from rtdecode_viewer.processes.messages import Scored, Trained

if TYPE_CHECKING:
    from rtdecode import Model
    from rtdecode.evaluation.scores.scoring import Evaluation
    from rtdecode.tasks.scores import TaskScores


def described(model: "Model", marked: Sequence[str] = ()) -> Trained:
    """`marked` are the channels that were marked bad, and so left out of its training."""
    from rtdecode.model.heads import GateHead
    from rtdecode.model.summary import (
        bad_channels_listed,
        model_headline,
        model_warnings,
        targets_listed,
    )

    rows = [f"Marked bad, and left out: {in_runs(marked)}"] if marked else []
    rows.append(f"{'Other bad' if marked else 'Bad'} channels: {bad_channels_listed(model)}")
    rows.append(f"Targets: {targets_listed(model)}")
    details, training = "\n".join([*rows, *model_warnings(model)]), model.training
    news = []
    if training.history:
        last = training.history[-1]
        if last.r2_before is not None and last.r2_after is not None:
            news.append(f"R² was {last.r2_before:.2f}, and is now {last.r2_after:.2f}.")
        news += last.notes
    return Trained(
        model_headline(model),
        details,
        training.beats_chance,
        training.is_reliable,
        tuple(itertools.compress(model.channels, model.alignment.usable)),
        model.mapping.find(GateHead) is not None,
        dict(model.electrodes),
        " ".join(news),
        model.steers_cursor,
        training.simulated,
        model.output,
        model.target_spec.targets[0].unit,
        bool(model.mapping.movement.bones),
        model.subjects,
        model.can_refit,
    )


def scored(evaluation: "Evaluation", ok: str) -> Scored:
    (low, high), r2 = evaluation.scores["r"].interval, evaluation.scores["r2"].mean
    figures = f"95% interval {low:.2f} to {high:.2f}.  R² {r2:.2f}.\n{ok}"
    r, caveats = evaluation.r, " ".join(evaluation.caveats)
    return Scored(f"r = {r:.2f}", r > evaluation.chance_r, figures, caveats)


def scored_task(scores: "TaskScores", caveats: tuple[str, ...]) -> Scored:
    best = scores.test or scores.learning
    headline = f"{best.n_hits} of {best.n_trials} hit" if best else "No unassisted trial"
    beats_chance = bool(best and best.beats_chance)
    return Scored(headline, beats_chance, scores.verdict, " ".join(caveats), scores.is_complete)
