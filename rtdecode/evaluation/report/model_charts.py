"""Figures of what a model relies on: its importance, and the factors of a low-rank model."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from rtdecode._core.arrays import Array
from rtdecode._core.scores import moves
from rtdecode.evaluation.report import charts
from rtdecode.evaluation.report.layout import electrode_layout
from rtdecode.evaluation.scores.tables import Cell, Column, Table
from rtdecode.model.model import Model
from rtdecode.predictors.linear import FactoredMap
from rtdecode.predictors.scaling import Scaled

MOST_COORDINATES_DRAWN = 6
MOST_FACTORS_DRAWN = 3


def importance_shares(model: Model) -> list[Array]:
    """The importance of the channels, the bands and the time bins, each scaled to sum to 1."""
    importance = model.mapping.importance
    parts = importance.channels, importance.bands, importance.bins
    return [part / (part.sum() or 1) for part in parts]


def importance_figure(model: Model) -> Figure:
    """Draw each channel's, band's and lag's share of the model's importance.

    Parameters
    ----------
    model : Model

    Returns
    -------
    Figure
    """
    return _by_mode(model, "", [shares[None] for shares in importance_shares(model)], "share")


def electrodes_figure(model: Model) -> Figure:
    """Draw each channel's share of the model's importance, on the electrodes' layout."""
    places = electrode_layout(model.channels, model.electrodes)
    percentages = np.where(model.alignment.usable, 100 * importance_shares(model)[0], np.nan)
    figure, (panel,) = charts.new_figure([(charts.map_height(places), 1)])
    charts.draw_map(panel, places, model.channels, percentages, "%")
    charts.label(panel, "Each electrode's share", "", "")
    return figure


def importance_table(model: Model) -> Table:
    """The values behind both figures of importance."""
    modes = {
        "channel": model.channels,
        "band": model.recipe.filters.feature_names,
        "lag": [f"{abs(lag):.3g} s ago" for lag in _lags(model)],
    }
    rows: list[list[Cell]] = [
        [mode, name, share]
        for (mode, names), shares in zip(modes.items(), importance_shares(model), strict=True)
        for name, share in zip(names, shares.tolist(), strict=True)
    ]
    return Table("importance", [Column("mode"), Column("name"), Column("share")], rows, False)


def factored_coordinates(model: Model) -> list[int]:
    """The first coordinates that move, if the model is a tensor GLM, and otherwise none."""
    moving = np.flatnonzero(moves(model.mapping.pose_range))[:MOST_COORDINATES_DRAWN]
    return moving.tolist() if _factors(model) else []


def factors_figure(model: Model, coordinate: int) -> Figure:
    """Draw one coordinate's leading factors over channels, bands and lags."""
    series = [factor[coordinate].T[:MOST_FACTORS_DRAWN] for factor in _factors(model)]
    legend = [(f"factor {r + 1}", charts.colour(r)) for r in range(max(map(len, series)))]
    return _by_mode(model, f" of {model.coordinates[coordinate]}", series, "weight", legend)


def _factors(model: Model) -> tuple[Array, ...]:
    predictor = model.mapping.predictor
    inner = predictor.inner if isinstance(predictor, Scaled) else predictor
    return inner.factors if isinstance(inner, FactoredMap) else ()


def _lags(model: Model) -> list[float]:
    return [i * model.features.bin_seconds for i in range(1 - model.features.n_bins, 1)]


def _by_mode(
    model: Model,
    title_ending: str,
    series: Sequence[Array],
    y_label: str,
    legend: Sequence[tuple[str, str]] = (),
) -> Figure:
    """A panel for each mode of the tensor. Each of `series` is (n_series, the mode's length)."""
    bands = [
        name.removesuffix(" Hz").replace(" ", "\n", 1)
        for name in model.recipe.filters.feature_names
    ]
    lags = [f"{lag:.2g}" for lag in _lags(model)]
    modes = [
        ("Channels", "channel", model.channels),
        ("Bands", "centre, Hz", bands),
        ("Lags", "end of the bin, s", lags),
    ]
    figure, panels = charts.new_figure([(2.2, 1), (2.2, 2)], legend)
    for panel, (title, x_label, groups), values in zip(panels, modes, series, strict=True):
        charts.draw_bars(panel, groups, values)
        charts.label(panel, title + title_ending, x_label, y_label)
    return figure
