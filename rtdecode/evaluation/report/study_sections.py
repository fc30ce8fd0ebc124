"""What the report of a study says, and its figure."""

import datetime
from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rtdecode._core.arrays import Array
from rtdecode.checks.drift import UPDATE_DUE_ABOVE
from rtdecode.evaluation import study as table
from rtdecode.evaluation.report import charts
from rtdecode.evaluation.report.document import Caveat, Chart, Facts, Section
from rtdecode.evaluation.study import Study
from rtdecode.model.summary import model_rows

# Each panel's title and the name of its axis.
_PANELS = {
    table.R: ("Correlation", "Pearson's r"),
    table.R2: ("Variance explained", "R²"),
    table.FOUND: ("States found", "Share of attempts"),
    table.FALSE: ("False activations", "A minute"),
    table.SUCCESS: ("Targets hit", "Share"),
    table.TRIAL: ("Time for a trial", "Seconds"),
    table.GRID: ("Grid", "Bits a second"),
    table.DRIFT: ("Drift since training", "SD of the pose"),
}
_SHARES = (table.R, table.R2, table.FOUND, table.SUCCESS)
_SERIES = ("As trained", "Updated each day")
_GREY = "#666666"


def study_sections(study: Study, model_name: str, reword: Callable[[str], str]) -> list[Section]:
    key = (
        "Each point is a recording, and its line a 95% interval. A hollow point was partly trained "
        "on. Dashed lines are the r that chance stays below, and the drift at which an update is "
        "due. Drift is the error that the change in the features would cause without alignment."
    )
    if study.update_seconds:
        key += (
            f" The updated model learned from the first {study.update_seconds:g} s of each day in "
            "turn. Both models are scored on the rest."
        )
    figure = Chart("days", "The scores and the drift across days", partial(study_figure, study))
    model = [("File", model_name)] * bool(model_name) + model_rows(study.model)
    return [
        Section("Across days", [figure, key, table.study_table(study)]),
        Section("Caveats", [Caveat(reword(caveat)) for caveat in study.caveats]),
        Section("The model", [Facts("model", model)]),
    ]


def study_figure(study: Study) -> Figure:
    series = [[table.measures(day.as_trained) for day in study.days]]
    if study.update_seconds:
        series.append([table.measures(day.updated) for day in study.days])
    drawn = [column for column in _PANELS if any(column in row for row in series[0])]
    figure, panels = charts.new_figure(
        [(2.1, 1)] * max(len(drawn), 1), charts.methods_legend(_SERIES[: len(series)])
    )
    x, x_label = _places(study)
    for letter, panel, column in zip("abcdefgh", panels, drawn, strict=False):
        title, y_label = _PANELS[column]
        charts.label(panel, f"{letter}   {title}", x_label * (column == drawn[-1]), y_label)
        for number, rows in enumerate(series[: 1 if column == table.DRIFT else None]):
            estimates = np.array([row.get(column, table.UNKNOWN) for row in rows])
            is_seen = np.array([table.TRAINED_ON in row for row in rows])
            _draw_series(panel, x, estimates, is_seen, charts.colour(number))
        if column == table.R:
            chance = [row.get(table.CHANCE, table.UNKNOWN).value for row in series[0]]
            _draw_level(panel, x, np.array(chance), "chance")
        elif column == table.DRIFT:
            _draw_level(panel, x, np.full(len(x), UPDATE_DUE_ABOVE), "update due")
        low, high = panel.get_ylim()
        panel.set_ylim(min(low, 0), max(high, 1 if column in _SHARES else 0))
        if x_label == "Recording":
            charts.name_groups(panel, [day.date or day.recording for day in study.days])
        else:
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _places(study: Study) -> tuple[Array, str]:
    """Days from the first, if all are known and they differ."""
    dates = [day.date for day in study.days]
    if not all(dates) or len(set(dates)) == 1:
        return np.arange(len(dates)), "Recording"
    days = np.array([datetime.date.fromisoformat(date).toordinal() for date in dates])
    return days - days[0], f"Days since {dates[0]}"


def _draw_level(panel: Axes, x: Array, levels: Array, name: str) -> None:
    x, levels = x[np.isfinite(levels)], levels[np.isfinite(levels)]
    panel.plot(x, levels, "--", color=_GREY, linewidth=0.9)
    place = x[-1], levels[-1]
    panel.annotate(
        name, place, (-8, 3), textcoords="offset points", ha="right", size=8, color=_GREY
    )


def _draw_series(panel: Axes, x: Array, estimates: Array, is_seen: Array, colour: str) -> None:
    values, low, high = estimates.T
    panel.plot(x, values, color=colour, linewidth=1.2)
    panel.vlines(x, low, high, color=colour, linewidth=1.2)
    fills = np.where(is_seen, "white", colour)
    panel.scatter(x, values, 26, fills, edgecolors=colour, linewidths=1.2, zorder=3, clip_on=False)
