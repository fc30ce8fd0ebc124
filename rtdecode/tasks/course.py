"""The course of a task: which block, trial or rest comes next, and how much the computer helps."""

import math
from collections.abc import Callable

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.recordings.controls import Guidance
from rtdecode.recordings.task_log import (
    CLICK_CUE_SECONDS,
    GRID_SIDE,
    Assistance,
    Click,
    End,
    Entry,
    Outcome,
    Reach,
    Rest,
    Rules,
)
from rtdecode.tasks.protocol import Block, TaskProtocol
from rtdecode.tasks.scene import TaskScene
from rtdecode.tasks.trial import Trial, centre_out_targets, grid_targets

_FADE_AFTER_A_HIT, _RISE_AFTER_A_MISS = 0.1, 0.2  # in assistance
_QUICK_SHARE = 0.6  # of the timeout; a slower hit leaves the assistance as it is
_USUAL_TRIAL_SECONDS = 4.0  # with its share of the rests; only for showing progress
_CLICK_SECONDS = 1.2  # from the cue to the next target
_ARRIVED_SHARE = 0.5  # of the radius, where a cursor that is carried to a target is let go


class Course:
    """It is shown the cursor at each hop that is not paused, and tells `log` what happens.

    Attributes
    ----------
    phase : str
        As in `TaskScene`.
    has_control : bool
        Whether the model beats chance. Until it does, the assistance does not fade.
    is_awaiting_model : bool
        While it is true, a rest before a test goes on.
    """

    def __init__(
        self,
        protocol: TaskProtocol,
        rules: Rules,
        seed: int,
        log: Callable[[Entry], None],
        click: bool,
    ) -> None:
        self._has_click, self._cells = click, grid_targets(seed)
        self.has_control = self.is_awaiting_model = False
        self._protocol, self._rules, self._log = protocol, rules, log
        self._targets = centre_out_targets(rules, seed)
        self._block_number = self._block_trials = self._n_trials = self._n_hits = self._n_skips = 0
        self._block_seconds = self._click_seconds = 0.0
        self._lengths = [
            b.seconds or _USUAL_TRIAL_SECONDS * (b.trials or 0) for b in protocol.blocks
        ]
        self._faded = 1.0  # the assistance of shared control
        self._operators: float | None = None
        self._trial: Trial | None = None
        self._begin_rest()

    @property
    def block(self) -> Block:
        return self._protocol.blocks[min(self._block_number, len(self._protocol.blocks) - 1)]

    @property
    def is_learning(self) -> bool:
        return self.phase != "finished" and self.block.kind in ("watch", "shared")

    @property
    def assistance(self) -> float:
        if self.phase in ("return", "finished"):
            return 1.0
        return self._trials_assistance

    @property
    def _trials_assistance(self) -> float:
        if self.block.kind in ("test", "grid"):
            return 0.0
        if self._operators is not None:
            return self._operators
        return self._faded if self.block.kind == "shared" else 1.0

    @property
    def guidance(self) -> Guidance:
        return Guidance(self._trial.reach.target if self._trial else None, self.assistance)

    def scene(self, cursor: Array, pause: str, is_pressed: bool = False) -> TaskScene:
        block, trial = self.block, self._trial
        done = (
            self._block_trials / block.trials
            if block.trials
            else self._block_seconds / (block.seconds or 1)
        )
        lengths, number = self._lengths, self._block_number
        elapsed = sum(lengths[:number]) + min(done, 1) * sum(lengths[number : number + 1])
        is_grid, wants_click = block.kind == "grid", False
        if trial and not pause:
            is_cued = self.phase == "click" and self._click_seconds < CLICK_CUE_SECONDS
            wants_click = trial.is_inside if is_grid else is_cued
        return TaskScene(
            cursor=cursor,
            target=np.array(trial.reach.target) if trial else None,
            radius=1 / GRID_SIDE if is_grid else self._rules.radius,
            phase=self.phase,
            block=block.kind,
            assistance=self._trials_assistance,
            dwelt=trial.dwelt if trial and self.phase == "reach" and not is_grid else 0.0,
            n_hits=self._n_hits,
            n_trials=self._n_trials,
            pause=pause,
            progress=elapsed / sum(lengths),
            n_skips=self._n_skips,
            wants_click=wants_click,
            is_pressed=is_pressed,
        )

    def step(self, cursor: Array, pressed: bool) -> None:
        self._block_seconds += self._rules.hop_seconds
        trial = self._trial
        if self.phase == "rest":
            self._rest_left -= self._rules.hop_seconds
            if self._rest_left <= 0 and (self.is_learning or not self.is_awaiting_model):
                self._begin_trial(cursor)
        elif self.phase == "click":
            self._click_seconds += self._rules.hop_seconds
            if self._click_seconds >= _CLICK_SECONDS:
                self._go_on(cursor)
        elif trial and self.phase == "return":
            if math.dist(cursor, trial.reach.target) < _ARRIVED_SHARE * self._rules.radius:
                self._go_on(cursor)
        elif trial and (outcome := trial.step(cursor, pressed)):
            self._end_trial(outcome, cursor)

    def skip(self, cursor: Array) -> None:
        """End the present trial, which is then not scored, or the present rest."""
        if self._trial and self.phase == "reach":
            self._end_trial(self._trial.outcome("skip"), cursor)
        self._rest_left = 0.0

    def set_assistance(self, assistance: float | None) -> None:
        """Until it is `None` again, this takes the place of the fading. A test never has any."""
        self._operators = assistance
        if assistance is not None:
            self._faded = assistance
        if self._trial and self.phase == "reach":
            self._trial.assistance = max(self._trial.assistance, self.assistance)
        self._log(Assistance(self._faded))

    def _begin_rest(self) -> None:
        self.phase, self._trial = "rest", None
        self._rest_left, self._trials_since_rest = self._protocol.rest_seconds, 0
        self._log(Rest())

    def _begin_trial(self, cursor: Array) -> None:
        targets = self._cells if self.block.kind == "grid" else self._targets
        self.phase, target = "reach", tuple(next(targets).tolist())
        reach = Reach(self._n_trials + 1, self.block.kind, target, self.assistance)
        self._trial = Trial(self._rules, reach, cursor)
        self._log(reach)

    def _end_trial(self, outcome: Outcome, cursor: Array) -> None:
        self._log(outcome)
        self._n_trials += 1
        self._n_hits += outcome.result == "hit"
        self._n_skips += outcome.result == "skip"
        self._block_trials += outcome.result != "skip"
        self._trials_since_rest += 1
        if self.block.kind == "shared" and self._operators is None:
            self._fade(outcome)
        if outcome.result == "hit" and self._has_click and self.is_learning:
            self.phase, self._click_seconds = "click", 0.0
            self._log(Click())
        elif outcome.result == "hit" or self.block.kind == "grid":
            self._go_on(cursor)
        else:
            self.phase = "return"

    def _fade(self, outcome: Outcome) -> None:
        change = 0.0
        if outcome.result == "miss" or not self.has_control:
            change = _RISE_AFTER_A_MISS
        elif (
            outcome.result == "hit" and outcome.seconds < _QUICK_SHARE * self._rules.timeout_seconds
        ):
            change = -_FADE_AFTER_A_HIT
        self._faded = min(max(round(self._faded + change, 6), 0.0), 1.0)

    def _go_on(self, cursor: Array) -> None:
        block = self.block
        is_over = self._block_trials >= (block.trials or math.inf)
        if is_over or self._block_seconds >= (block.seconds or math.inf):
            self._block_number += 1
            self._block_trials, self._block_seconds = 0, 0.0
            if self._block_number == len(self._protocol.blocks):
                self.phase, self._trial = "finished", None
                self._log(End())
            else:
                self._begin_rest()
        elif (
            block.kind != "grid" and self._trials_since_rest >= self._protocol.trials_between_rests
        ):
            self._begin_rest()
        else:
            self._begin_trial(cursor)
