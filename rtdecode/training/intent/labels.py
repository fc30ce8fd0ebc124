"""Labels for a person who cannot move: we take it that they aim at the target which they saw."""

from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import compiled
from rtdecode._core.scores import mean_r
from rtdecode.decoding.cursor import aim
from rtdecode.estimators.projected import BRIEF
from rtdecode.model.heads import CursorHead
from rtdecode.recordings.task_log import Screens
from rtdecode.training.examples import UNKNOWN, Examples
from rtdecode.training.states import fit_evidence, has_attempts

USUAL_DELAY_SECONDS = 0.3
LONGEST_DELAY_SECONDS = 0.9
_USUAL_SQUEEZE_DELAY_SECONDS = 0.5  # from the cue until it is strong
_SQUEEZE_SECONDS, _LONGEST_SQUEEZE_SECONDS = 0.3, 1.0


def intents(screens: Screens, delay: int) -> Array:
    """The intent at each of consecutive screens, or NaN where it is unknown.

    The person reacts to the target of `delay` screens ago. They allow for about half of that delay
    in judging where the cursor is, because they know what they have just asked of it.
    """
    labels = np.full(screens.cursor.shape, np.nan)
    _label(
        screens.cursor, screens.target, screens.is_asked, delay, CursorHead.slowing_distance, labels
    )
    return labels


def with_clicks(examples: Examples, screens: Screens, delay: float) -> Examples:
    """With the state of each example, whose bin is that of a screen.

    A person who is asked to click squeezes once. That begins at about the same `delay` each time,
    but lasts as long as they like. So only its start is labelled, and the time around is unknown.
    """
    step, rows = examples.settings.bin_seconds, examples.X.index
    is_onset = screens.wants_click & ~np.append(False, screens.wants_click[:-1])
    onsets = np.where(is_onset, np.arange(len(is_onset)), -np.inf)
    since = step * (np.arange(len(onsets)) - np.maximum.accumulate(onsets))[rows] + step / 2
    states = np.where(since < delay + _LONGEST_SQUEEZE_SECONDS, UNKNOWN, 0)
    states[(delay < since) & (since < delay + _SQUEEZE_SECONDS)] = 1
    return replace(examples, states=states)


def squeeze_delay(examples: Examples, screens: Screens) -> float:
    """In seconds. A first fit, with the usual delay, shows when the evidence is strongest."""
    usual = with_clicks(examples, screens, _USUAL_SQUEEZE_DELAY_SECONDS)
    if not has_attempts(usual.states):
        return _USUAL_SQUEEZE_DELAY_SECONDS
    evidence, step = fit_evidence(usual, 1, BRIEF).held_out[:, 0], examples.settings.bin_seconds
    delays: list[float] = (
        (step * np.arange(round(LONGEST_DELAY_SECONDS / step) + 1)).round(6).tolist()
    )
    return max(delays, key=lambda d: evidence[with_clicks(examples, screens, d).states == 1].sum())


def likeliest_delay(screens: Screens, rows: Array, decoded: Array, step_seconds: float) -> int:
    """In screens: the delay whose labels best match the intents that were `decoded` at `rows`."""
    delays = range(round(LONGEST_DELAY_SECONDS / step_seconds) + 1)
    labels = np.array([intents(screens, delay)[rows] for delay in delays])
    known = np.isfinite(labels).all(axis=(0, 2))
    if known.sum() < len(delays):
        return round(USUAL_DELAY_SECONDS / step_seconds)
    return int(np.argmax([mean_r(decoded[known], each[known]) for each in labels]))


@compiled
def seen_cursor(now: int, delay: int) -> int:
    """The screen whose cursor the person takes for the present one."""
    return now - (delay + 1) // 2


@compiled
def _label(
    cursor: Array,
    target: Array,
    is_asked: Array,
    delay: int,
    slowing_distance: float,
    labels: Array,
) -> None:
    for now in range(delay, len(labels)):
        if not is_asked[now - delay : now + 1].all():
            continue
        if np.isnan(target[now - delay, 0]):
            labels[now] = 0.0
        else:
            aim(cursor[seen_cursor(now, delay)], target[now - delay], slowing_distance, labels[now])
