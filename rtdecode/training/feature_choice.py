"""Choosing the blocks of features, and the running baseline, by a quick cross-validation."""

from dataclasses import replace

from rtdecode._core.progress import Progress, part
from rtdecode.estimators.auto import quick_method
from rtdecode.estimators.tuning import tune
from rtdecode.features.settings import BLOCKS, FeatureSettings
from rtdecode.training.examples import Examples

# Slow enough that a posture held for a minute keeps nine tenths of its size.
BASELINE_SECONDS = 600.0
MUST_GAIN = 0.004  # in mean r; each choice costs time in every hop, and may be luck


def candidate_features(asked: FeatureSettings) -> FeatureSettings:
    """With every block that training may pick. Whoever sets the bands gets just those."""
    usual = FeatureSettings()
    has_usual_bands = (asked.n_bands, asked.low_hz, asked.high_hz) == (
        usual.n_bands,
        usual.low_hz,
        usual.high_hz,
    )
    return replace(asked, blocks=asked.blocks or (BLOCKS if has_usual_bands else ("power",)))


def quick_score(examples: Examples, progress: Progress) -> float:
    return tune(quick_method(), examples.X, examples.Y, examples.gap, progress=progress).r


def choose_blocks(examples: Examples, progress: Progress) -> tuple[Examples, float]:
    """Add each block to those chosen so far, and keep it if it helps. Returns the score too."""
    optional = [name for name in reversed(examples.recipe.filters.rows) if name != "power"]
    best = examples.with_only(())
    best_score = quick_score(best, part(progress, 0, len(optional) + 1))
    for done, name in enumerate(optional, start=1):
        tried = examples.with_only({*best.recipe.filters.rows, name})
        score = quick_score(tried, part(progress, done, len(optional) + 1))
        if score > best_score + MUST_GAIN:
            best, best_score = tried, score
    return best, best_score
