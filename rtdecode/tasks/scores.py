"""How well a person controls the cursor. Only trials with no assistance at all are scored."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import special

from rtdecode._core.arrays import Array
from rtdecode.recordings.task_log import GRID_SIDE, End, Outcome, Reach, Rules, TaskLog, Update

_CHANCE_REACHES = 2000
_SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class Performance:
    """The scores of some unassisted trials. Times leave out pauses.

    Attributes
    ----------
    n_trials, n_hits : int
    success : float
        The share of the targets that were held for the dwell time, before the timeout.
    chance_success : float
        That share for the cursor's own movements, from other moments and turned at random.
    p_value : float
        The probability that chance gives as many hits.
    seconds : float
        The mean length of a trial, with timeouts in full.
    touch_seconds, settle_seconds : float or None
        Over the hits: the mean time to the first touch, and from then until the hold was complete.
    path_efficiency : float or None
        Over the hits: the mean of the starting distance over the path's length, each at most 1.
    throughput : float
        Fitts's, in bits a second: the mean of log₂((D + S) / S) over `seconds`, for the starting
        distance D and the target's diameter S. It is 0 if there was no hit.
    """

    n_trials: int
    n_hits: int
    success: float
    chance_success: float
    p_value: float
    seconds: float
    touch_seconds: float | None
    settle_seconds: float | None
    path_efficiency: float | None
    throughput: float

    @property
    def beats_chance(self) -> bool:
        return self.p_value < _SIGNIFICANCE

    @property
    def described(self) -> str:
        hits = f"{self.n_hits} of {self.n_trials} targets hit"
        hits += f", where chance hits {self.chance_success:.1%}"
        if not self.beats_chance:
            return f"control is at chance, or the trials are too few to tell: {hits}"
        return f"{hits}, in {self.seconds:.1f} s a trial"


@dataclass(frozen=True)
class GridScore:
    """Pointing and clicking on a grid, with a frozen model.

    Attributes
    ----------
    n_right, n_wrong, n_timeouts : int
    seconds : float
    bits_a_second : float
        The achieved bitrate, log₂(cells − 1) × (right − wrong) / seconds, and at least 0.
    """

    n_right: int
    n_wrong: int
    n_timeouts: int
    seconds: float
    bits_a_second: float

    @classmethod
    def of(cls, trials: Sequence[Outcome]) -> "GridScore":
        results, seconds = [trial.result for trial in trials], sum(t.seconds for t in trials)
        right, wrong, timeouts = map(results.count, ("hit", "wrong", "miss"))
        bits = math.log2(GRID_SIDE**2 - 1) * max(right - wrong, 0)
        return cls(right, wrong, timeouts, seconds, bits / seconds)

    @property
    def described(self) -> str:
        return (
            f"On the {GRID_SIDE} × {GRID_SIDE} grid, {self.bits_a_second:.2f} bits a second: "
            f"{self.n_right} right, {self.n_wrong} wrong and {self.n_timeouts} timed out, in "
            f"{self.seconds:.0f} s."
        )


@dataclass(frozen=True)
class TaskScores:
    """A task's result.

    Attributes
    ----------
    test : Performance or None
        Of the trials with a frozen model.
    learning : Performance or None
        Of the unassisted trials during which the model still learned.
    trials : tuple of (float, Outcome)
        Every trial, assisted or not, with the seconds from the start at which it ended.
    updates : tuple of (float, Update)
        Every new model, likewise.
    is_complete : bool
        Whether the protocol ran to its end.
    grid : GridScore or None
        For a task with a click.
    """

    test: Performance | None
    learning: Performance | None
    trials: tuple[tuple[float, Outcome], ...]
    updates: tuple[tuple[float, Update], ...]
    is_complete: bool
    grid: GridScore | None = None

    @property
    def verdict(self) -> str:
        """The result in a sentence, after one that says so if the task was cut short."""
        result = f"{self._result} {self.grid.described}" if self.grid else self._result
        return result if self.is_complete else f"The task was cut short. {result}"

    @property
    def _result(self) -> str:
        if self.test:
            extent = "" if self.is_complete else " as far as it went"
            return f"In the frozen test{extent}, {self.test.described}."
        if self.updates and not self.updates[-1][1].r > self.updates[-1][1].chance_r:
            return "Control is at chance: the model cannot tell where the person wants to go."
        if self.learning:
            return (
                f"There was no frozen test. Unassisted while learning, {self.learning.described}."
            )
        return "No trial was unassisted, so there is no score."

    def as_dict(self) -> dict[str, Any]:
        """As values that JSON can hold."""
        parts = {"test": self.test, "learning": self.learning}
        return {
            "kind": "task",
            "verdict": self.verdict,
            "is_complete": self.is_complete,
            **{
                name: part and asdict(part) | {"beats_chance": part.beats_chance}
                for name, part in parts.items()
            },
            "grid": self.grid and asdict(self.grid),
            "trials": [_plain(*trial) for trial in self.trials],
            "updates": [_plain(*update) for update in self.updates],
        }


def score_task(log: TaskLog) -> TaskScores:
    """Of the trials that lie within the times of the log's cursor."""
    first, last = (log.times[0], log.times[-1]) if len(log.times) else (0.0, 0.0)
    began = {entry.trial: time for time, entry in log.entries if isinstance(entry, Reach)}
    slack = log.rules.hop_seconds
    trials = [
        (time, entry)
        for time, entry in log.entries
        if isinstance(entry, Outcome)
        and first <= began.get(entry.trial, -np.inf)
        and time <= last + slack
    ]

    def performance(is_test: bool) -> Performance | None:
        scored = [
            (time, trial)
            for time, trial in trials
            if trial.assistance == 0
            and trial.result != "skip"
            and trial.block != "grid"
            and (trial.block == "test") == is_test
        ]
        if not scored:
            return None
        spans = [
            np.searchsorted(log.times, [began[trial.trial], end], "right") for end, trial in scored
        ]
        steps = np.vstack([np.diff(log.cursor[max(a - 1, 0) : b], axis=0) for a, b in spans])
        return _performance([trial for _, trial in scored], steps, log.rules)

    on_grid = [trial for _, trial in trials if trial.block == "grid" and trial.result != "skip"]
    return TaskScores(
        grid=GridScore.of(on_grid) if on_grid else None,
        test=performance(is_test=True),
        learning=performance(is_test=False),
        trials=tuple((time - first, trial) for time, trial in trials),
        updates=tuple(
            (time - first, entry)
            for time, entry in log.entries
            if isinstance(entry, Update) and first <= time <= last + slack
        ),
        is_complete=any(isinstance(entry, End) for _, entry in log.entries),
    )


def _performance(trials: Sequence[Outcome], steps: Array, rules: Rules) -> Performance:
    ways = np.array([np.subtract(trial.target, trial.start) for trial in trials])
    distances = np.linalg.norm(ways, axis=1)
    is_hit = np.array([trial.result == "hit" for trial in trials])
    seconds, touch, lengths = np.array(
        [(trial.seconds, trial.touch_seconds or 0, trial.path_length) for trial in trials]
    ).T

    def over_hits(values: Array) -> float | None:
        return float(values[is_hit].mean()) if is_hit.any() else None

    chance = _chance_success(distances, steps, rules)
    bits = np.log2(1 + distances / (2 * rules.radius))
    return Performance(
        n_trials=len(trials),
        n_hits=int(is_hit.sum()),
        success=float(is_hit.mean()),
        chance_success=chance,
        p_value=float(special.bdtrc(is_hit.sum() - 1, len(trials), chance)),
        seconds=float(seconds.mean()),
        touch_seconds=over_hits(touch),
        settle_seconds=over_hits(seconds - touch),
        path_efficiency=over_hits(distances / np.maximum(lengths, distances + 1e-12)),
        throughput=float(bits.mean() / seconds.mean()) if is_hit.any() else 0.0,
    )


def _chance_success(distances: Array, steps: Array, rules: Rules) -> float:
    """How often the cursor's `steps`, from a random one on, hit a target in a random direction."""
    random, n = np.random.default_rng(0), _CHANCE_REACHES
    targets = random.standard_normal((n, rules.dimensions))
    targets *= (np.resize(distances, n) / np.linalg.norm(targets, axis=1))[:, None]
    steps = steps if len(steps) else np.zeros((1, rules.dimensions))
    firsts, cursors = random.integers(len(steps), size=n), np.zeros_like(targets)
    inside, was_hit = np.zeros(n), np.zeros(n, bool)
    for hop in range(round(rules.timeout_seconds / rules.hop_seconds)):
        cursors = np.clip(cursors + steps[(firsts + hop) % len(steps)], -1, 1)
        inside = (inside + 1) * (np.square(cursors - targets).sum(axis=1) < rules.radius**2)
        was_hit |= inside >= round(rules.dwell_seconds / rules.hop_seconds)
    return float((was_hit.sum() + 1) / (n + 1))


def _plain(time: float, entry: Outcome | Update) -> dict[str, Any]:
    return {"time": float(time)} | {name: getattr(entry, name) for name in entry.__struct_fields__}
