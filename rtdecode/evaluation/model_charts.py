"""Figures of what a model relies on: its importance, and the factors of a low-rank model."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from rtdecode._core.arrays import Array
from rtdecode._core.scores import moves
from rtdecode.evaluation import charts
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


def factor_figures(model: Model) -> dict[str, Figure]:
    """Draw the leading factors of a tensor GLM over channels, bands and lags.

    Parameters
    ----------
    model : Model

    Returns
    -------
    dict of str to Figure
        For each of the first coordinates that move. Empty unless the model is a tensor GLM.
    """
    predictor = model.mapping.predictor
    inner = predictor.inner if isinstance(predictor, Scaled) else predictor
    if not isinstance(inner, FactoredMap):
        return {}
    figures = {}
    for j in np.flatnonzero(moves(model.mapping.pose_range))[:MOST_COORDINATES_DRAWN]:
        series = [factor[j].T[:MOST_FACTORS_DRAWN] for factor in inner.factors]
        legend = [(f"factor {r + 1}", charts.colour(r)) for r in range(max(map(len, series)))]
        name = model.coordinates[j]
        figures[name] = _by_mode(model, f" of {name}", series, "weight", legend)
    return figures


def _by_mode(
    model: Model,
    title_ending: str,
    series: Sequence[Array],
    y_label: str,
    legend: Sequence[tuple[str, str]] = (),
) -> Figure:
    """A panel for each mode of the tensor. Each of `series` is (n_series, the mode's length)."""
    settings = model.features
    bands = [
        name.removesuffix(" Hz").replace(" ", "\n", 1)
        for name in model.recipe.filters.feature_names
    ]
    lags = [f"{i * settings.bin_seconds:.2g}" for i in range(1 - settings.n_bins, 1)]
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
