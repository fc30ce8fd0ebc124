"""Charts of what a model relies on: its usage, and the factors of a low-rank one."""

from html import escape

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.scores import moves
from rtdecode.evaluation.charts import bar_chart, colour, legend
from rtdecode.model.model import Model
from rtdecode.predictors.linear import FactoredMap
from rtdecode.predictors.scaling import Scaled

MOST_COORDINATES_DRAWN = 6
MOST_FACTORS_DRAWN = 3


def importance_charts(model: Model) -> str:
    shares = [part / (part.sum() or 1) for part in vars(model.mapping.importance).values()]
    order = np.argsort(-shares[0])[:8]
    leading = ", ".join(f"{model.channels[c]} ({shares[0][c]:.0%})" for c in order)
    series = [{"share": part} for part in shares]
    return _by_mode(model, "", series, "share") + f"<p>Leading channels: {escape(leading)}.</p>"


def factor_charts(model: Model) -> str:
    """Nothing, unless the model is a tensor GLM."""
    inner = (
        model.mapping.predictor.inner
        if isinstance(model.mapping.predictor, Scaled)
        else model.mapping.predictor
    )
    if not isinstance(inner, FactoredMap):
        return ""
    names = [f"factor {r + 1}" for r in range(min(inner.factors[0].shape[2], MOST_FACTORS_DRAWN))]
    parts = [
        f"<h2>The factors of {escape(model.training.method)}</h2>",
        "<p>Each has unit length and weighs standardised features. The first weighs most.</p>",
        legend({name: colour(r) for r, name in enumerate(names)}),
    ]
    for j in np.flatnonzero(moves(model.mapping.pose_range))[:MOST_COORDINATES_DRAWN]:
        series = [dict(zip(names, factor[j].T, strict=False)) for factor in inner.factors]
        parts.append(_by_mode(model, f" of {model.coordinates[j]}", series, "weight"))
    return "".join(parts)


def _by_mode(model: Model, ending: str, series: list[dict[str, Array]], y_label: str) -> str:
    settings = model.features
    bands = [f"{hz:.0f}" for hz in model.recipe.filters.centres_hz]
    lags = [f"{-i * settings.bin_seconds + 0.0:.2g}" for i in range(settings.n_bins)][::-1]
    return (
        bar_chart(f"Channels{ending}", model.channels, series[0], "channel", y_label, 980)
        + bar_chart(f"Bands{ending}", bands, series[1], "centre, Hz", y_label)
        + bar_chart(f"Lags{ending}", lags, series[2], "end of the bin, s", y_label)
    )
