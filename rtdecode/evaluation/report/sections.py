"""What the report of an evaluation says, section by section."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from importlib.metadata import version

import numpy as np

from rtdecode._core.words import listed
from rtdecode.decoding.notes import drift_notes, masked_listed, reason_notes
from rtdecode.evaluation.report import model_charts, movement_charts, trial_charts
from rtdecode.evaluation.report.document import Caveat, Chart, Facts, Heading, Part, Section
from rtdecode.evaluation.report.layout import placed_channels
from rtdecode.evaluation.scores import score_tables
from rtdecode.evaluation.scores.scoring import Evaluation
from rtdecode.model.model import Model
from rtdecode.model.summary import model_rows

MOST_TARGETS_DRAWN = 12
MOST_CHANNELS_NAMED = 8

Evaluations = Mapping[str, Evaluation]


def sections(
    evaluations: Evaluations, model_name: str, reword: Callable[[str], str]
) -> list[Section]:
    name, first = next(iter(evaluations.items()))
    opening: list[Part] = [
        _facts(evaluations, model_name, reword),
        *(Caveat(reword(caveat)) for caveat in _caveats(evaluations)),
    ]
    contents: list[tuple[str, Iterable[Part]]] = [
        ("", opening),
        ("States", _states(first)),
        ("Scores", _scores(evaluations)),
        ("Differences between methods", _differences(evaluations)),
        ("Tuned settings", [score_tables.settings_table(evaluations)] * (len(evaluations) > 1)),
        ("Each target", _targets(evaluations)),
        ("Trials", _trials(evaluations)),
        ("Through the recording", _time_course(evaluations)),
        ("Decoded against recorded", _trajectories(evaluations)),
        (
            _titled("What the model relies on", name, evaluations),
            importance_parts(first.model, first.decoded.often_masked),
        ),
        *(
            (_titled("The model's factors", method, evaluations), _factors(method, each.model))
            for method, each in evaluations.items()
        ),
        (_titled("The model", name, evaluations), [_model_facts(first)]),
    ]
    return [Section(title, list(parts)) for title, parts in contents]


def _titled(title: str, method: str, evaluations: Evaluations) -> str:
    """A method is named only where there are several."""
    return f"{title} (method {method})" if len(evaluations) > 1 else title


def _caveats(evaluations: Evaluations) -> list[str]:
    first = next(iter(evaluations.values()))
    notes = [*first.recording_notes]
    notes += dict.fromkeys(note for each in evaluations.values() for note in each.decoded.notes)
    if len(evaluations) == 1:
        return [*notes, *first.caveats]
    at_chance = [method for method, each in evaluations.items() if not each.r > each.chance_r]
    return [
        *notes,
        *(f"The method {method} is no better than chance." for method in at_chance),
        *first.data_caveats,
    ]


def _facts(evaluations: Evaluations, model_name: str, reword: Callable[[str], str]) -> Facts:
    first = next(iter(evaluations.values()))
    by_training = defaultdict(list)
    for method, evaluation in evaluations.items():
        by_training[_training(evaluation.model)].append(method)
    label, named = (
        "Models" if len(evaluations) > 1 else "Model",
        f"{model_name}: " if model_name else "",
    )
    start, stop = first.span
    rows = [
        *(
            (label, f"{named}{'methods' if len(own) > 1 else 'method'} {', '.join(own)}, {how}")
            for how, own in by_training.items()
        ),
        ("Recording", first.recording + (" (simulated)" if first.simulated else "")),
        ("Span", f"{start:.1f} to {stop:.1f} s, of which {first.scored_seconds:.1f} s were scored"),
    ]
    counts = {
        method: evaluation.decoded.status_counts for method, evaluation in evaluations.items()
    }
    if all(own == first.decoded.status_counts for own in counts.values()):
        counts = {"": first.decoded.status_counts}
    explanations = [*reason_notes(first.decoded.reasons), *drift_notes(first.decoded.drift)]
    for i, (method, own) in enumerate(counts.items()):
        counted = ", ".join(f"{count:,} {status}" for status, count in own.items())
        rows.append((f"Frames of {method}" if method else "Frames", counted))
        if i == 0:
            rows += [("", reword(explanation)) for explanation in explanations]
    today = datetime.datetime.now().astimezone()
    rows.append(("Report made", f"{today:%Y-%m-%d %H:%M %Z}, by rtdecode {version('rtdecode')}"))
    return Facts("about", rows)


def _model_facts(evaluation: Evaluation) -> Facts:
    """The model's own bad channels are told apart from those of this recording."""
    masked = masked_listed(evaluation.decoded.often_masked)
    return Facts("model", model_rows(evaluation.model, masked))


def _training(model: Model) -> str:
    training = model.training
    text = (
        f"trained on {training.seconds:.0f} s of {listed(training.recordings)}, on {training.date}"
    )
    if training.history:
        text += f"; update {training.history[-1].number}, on {training.history[-1].date}"
    return text


def _scores(evaluations: Evaluations) -> Iterator[Part]:
    first = next(iter(evaluations.values()))
    yield score_tables.methods_table(evaluations)
    yield (
        "Means over the coordinates that move, with 95% block-bootstrap intervals. Chance is "
        "the r that 95% of time shifts of the targets stay below. Q² is not centred, so an "
        "offset in the coordinates inflates it. Frames that were not ok are scored with the "
        "position that they held."
    )
    if first.gate_effect and (effect := first.gate_effect.described(first.model.target_spec)):
        yield f"With the gate, {effect}."


def _states(evaluation: Evaluation) -> Iterator[Part]:
    if evaluation.states:
        yield evaluation.states.described
        yield score_tables.confusion_table(evaluation.states)
        yield (
            "Each row gives the shares of the frames in which that state was cued. The person's "
            "reaction time counts against the decoder, here and in the latency. An entry is false "
            "unless its state was cued within the last second."
        )


def _differences(evaluations: Evaluations) -> Iterator[Part]:
    if len(evaluations) > 1:
        yield score_tables.differences_table(evaluations)
        draw = partial(movement_charts.differences_figure, evaluations)
        yield Chart("differences", "Each method's r and R², minus the first method's", draw)
        yield (
            "The 95% intervals are paired: each resample draws the same blocks of time for both "
            "methods. They hold for these trained models, and one at a time. The p values have "
            "Holm's correction for the number of rows."
        )


def _targets(evaluations: Evaluations) -> Iterator[Part]:
    name, first = next(iter(evaluations.items()))
    draw = partial(movement_charts.scores_figure, evaluations)
    yield Chart("scores", "r, R² and Q² for each target, with 95% intervals", draw)
    yield "Means over each target's coordinates, with 95% intervals."
    yield Heading(_titled("Each coordinate", name, evaluations))
    yield score_tables.coordinates_table(first)


def _trials(evaluations: Evaluations) -> Iterator[Part]:
    name, first = next(iter(evaluations.items()))
    if first.trials or first.trials_left_out:
        yield first.trials_described
    if not first.trials:
        return
    yield score_tables.conditions_table(evaluations)
    yield (
        "A condition is scored on all its frames together. Its 95% interval comes from drawing "
        "runs of whole trials, and needs four or more."
    )
    if drawn := trial_charts.conditions_drawn(first):
        draw = partial(trial_charts.conditions_figure, evaluations)
        yield Chart("conditions", "r and RMSE for each condition, with 95% intervals", draw)
        yield Heading(_titled("Average paths", name, evaluations))
        key = "Each condition's mean over its trials, aligned on their events."
        if len(drawn) <= trial_charts.MOST_BANDS:
            key += " The band is one standard deviation of the decoded trials."
        if len(drawn) < len(first.conditions):
            key += " Only the conditions with the most trials are drawn."
        yield key
        for target in list(movement_charts.moving_targets(first))[:MOST_TARGETS_DRAWN]:
            draw = partial(trial_charts.average_paths_figure, first, target)
            yield Chart(f"average-paths-{target.name}", f"Average paths of {target.name}", draw)
    yield score_tables.average_paths_table(first)
    yield Heading(_titled("Each trial", name, evaluations))
    yield Chart("trials", "Each trial's r and RMSE", partial(trial_charts.trials_figure, first))
    if first.trials_left_out:
        yield "The trials that were left out keep their numbers, which are missing here."
    yield score_tables.trials_table(first)


def _time_course(evaluations: Evaluations) -> Iterator[Part]:
    draw = partial(movement_charts.time_course_figure, evaluations)
    yield Chart("time-course", "r and the frames' status, in each part of the span", draw)


def _trajectories(evaluations: Evaluations) -> Iterator[Part]:
    best = " The first method is drawn, and the best of the others." if len(evaluations) > 2 else ""
    yield f"Grey marks the time in which frames were missing or not ok.{best}"
    targets = list(movement_charts.moving_targets(next(iter(evaluations.values()))))
    for target in targets[:MOST_TARGETS_DRAWN]:
        yield Heading(target.name)
        draw = partial(movement_charts.trajectory_figure, evaluations, target)
        description = f"Decoded and recorded movement of {target.name}"
        yield Chart(f"movement-{target.name}", description, draw)
    if more := [target.name for target in targets[MOST_TARGETS_DRAWN:]]:
        yield f"Not drawn: {listed(more, 24)}."
    if len(evaluations) > 1 and targets:
        yield Heading(f"Each method's trace of {targets[-1].name}")
        draw = partial(movement_charts.traces_figure, evaluations, targets[-1])
        yield Chart("traces", f"Each method's movement of {targets[-1].name}, close up", draw)
        yield score_tables.traces_table(evaluations)


def importance_parts(model: Model, masked: Collection[str] = ()) -> Iterator[Part]:
    shares = model_charts.importance_shares(model)[0]
    order = np.argsort(-shares)[:MOST_CHANNELS_NAMED]
    marks = [", masked here" if name in masked else "" for name in model.channels]
    leading = ", ".join(f"{model.channels[c]} ({shares[c]:.0%}{marks[c]})" for c in order)
    placed = placed_channels(model.channels, model.electrodes)
    where = "The electrodes' positions are projected on a plane."
    if not placed.any():
        where = "The electrodes' positions are unknown, so the channels stand in reading order."
    elif not placed.all():
        where += " Channels without a place of their own stand in rows beneath."
    yield "How much the predictions changed in training when each part of the tensor was removed."
    if masked:
        share = shares[np.isin(model.channels, list(masked))].sum()
        yield Caveat(
            f"In this recording, {share:.0%} of that importance lay on channels that were often "
            f"masked: {listed(list(masked), 12)}. The figures show the model as it was trained."
        )
    draw = partial(model_charts.electrodes_figure, model)
    yield Chart("importance-electrodes", "The importance of each electrode, on their layout", draw)
    if not model.alignment.usable.all():
        where += " A cross marks a bad channel."
    yield f"{where} Leading channels: {leading}."
    draw = partial(model_charts.importance_figure, model)
    yield Chart("importance", "The importance of each channel, band and lag", draw)
    yield model_charts.importance_table(model)


def _factors(method: str, model: Model) -> Iterator[Part]:
    if coordinates := model_charts.factored_coordinates(model):
        yield (
            "Each factor has unit length and applies to standardised features. Factor 1 has the "
            "largest weight."
        )
    for j in coordinates:
        name, draw = model.coordinates[j], partial(model_charts.factors_figure, model, j)
        yield Chart(f"factors-{method}-{name}", f"The factors of {name}", draw)
