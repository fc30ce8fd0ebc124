"""A simulated participant who cannot move, and steers a cursor by watching it.

The link between their intent and their ECoG is planted, and they never learn or tire. So results
show that the loop works, and say nothing about a real person.
"""

import math
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from rtdecode._core import limits
from rtdecode._core.arrays import Array
from rtdecode._core.channels import default_names
from rtdecode._core.errors import InputError
from rtdecode.simulation.noise import Noise, band, one_over_f

STEP_SECONDS = 0.02

_EXPECTED_SPEED = 0.35  # units a second: what they believe that a full effort does to the cursor
_EASES_OFF_WITHIN = 0.2
_TREMOR, _TREMOR_SECONDS = 0.15, 0.3  # the noise in their intent
_TUNING_DRIFT, _LEVEL_DRIFT = 0.2, 0.1  # from one day to the next
_SQUEEZE_SECONDS, _PAUSE_SECONDS = (0.4, 0.7), 0.7
_STEPS_DRAWN = 50  # of noise at a time


class SimulatedParticipant:
    """They see the screen late, predict the cursor from their own recent efforts, and aim noisily.

    Parameters
    ----------
    n_channels : int, default 32
        Every second responds, with its gamma power to the intent and its beta power to the effort.
    rate : float, default 1000
    seed : int, default 0
        Another seed is another person.
    day : int, default 0
        From day to day, each channel's tuning and level drift.
    depth : float, default 0.25
        How far the gamma band's log amplitude follows the intent. With 0 there is no link.
    delay_seconds : float, default 0.25
        From the screen to the intent.
    click_depth : float, default 0.5
        How far a squeeze raises that amplitude, on every fourth channel.

    Attributes
    ----------
    channels : tuple of str
    rate : float
    """

    def __init__(
        self,
        n_channels: int = 32,
        rate: float = 1000.0,
        seed: int = 0,
        day: int = 0,
        depth: float = 0.25,
        delay_seconds: float = 0.25,
        click_depth: float = 0.5,
    ) -> None:
        limits.require_signal(n_channels, rate)
        if seed < 0 or not (
            0 <= day <= 1000
            and 0 <= depth <= 2
            and 0 <= click_depth <= 2
            and 0 <= delay_seconds <= 2
        ):
            raise InputError(
                "Give a seed of 0 or more, a day from 0 to 1000, and depths and a delay "
                "from 0 to 2."
            )
        self.channels, self.rate = default_names(n_channels), float(rate)
        person, self._random = np.random.default_rng(seed), np.random.default_rng([seed, day, 1])
        tuning, levels = person.standard_normal((4, n_channels)), np.zeros(n_channels)
        for _ in range(day):
            tuning += _TUNING_DRIFT * person.standard_normal(tuning.shape)
            levels += _LEVEL_DRIFT * person.standard_normal(n_channels)
        self._depths = depth * (np.arange(n_channels) % 2 == 0)
        self._tuning, self._gamma_levels = tuning / np.linalg.norm(tuning, axis=0), np.exp(levels)

        self._sources = [
            Noise(one_over_f(rate), n_channels + 1, self._random),
            Noise(band(13, 30, rate), n_channels, self._random),
            Noise(band(65, 170, rate), n_channels, self._random),
        ]
        self._drawn = [source.draw(1) for source in self._sources]
        n_late = round(delay_seconds / STEP_SECONDS) + 1
        self._screens: deque[tuple[Array, Array | None]] = deque(maxlen=n_late)
        self._efforts: deque[Array] = deque(maxlen=n_late)
        self._click_depths = click_depth * (np.arange(n_channels) % 4 == 1)
        self._cues: deque[bool] = deque([False] * n_late, maxlen=n_late)
        self._squeeze: deque[float] = deque()  # its strength in the steps to come
        self._tremor, self._steps, self._n_samples = np.zeros(3), 0, 0

    def step(
        self, cursor: ArrayLike, target: ArrayLike | None, wants_click: bool = False
    ) -> tuple[Array, Array]:
        """Show them the screen, and get the next 20 ms of their ECoG.

        Parameters
        ----------
        cursor : array of shape (2,) or (3,)
        target : array like `cursor`, or None
            With none, they rest.
        wants_click : bool, default False
            While it is true they squeeze, with a pause after each time.

        Returns
        -------
        samples : float32 array of shape (n, n_channels)
            In microvolts.
        timestamps : array of shape (n,)
            In seconds, from 0.
        """
        self._screens.append((_in_space(cursor), None if target is None else _in_space(target)))
        intent = self._intent()
        effort = float(np.linalg.norm(intent))
        response = self._depths * np.tanh(2 * np.append(intent, effort - 0.5) @ self._tuning)

        response += self._click_depths * self._squeezing(wants_click)

        self._steps += 1
        first, self._n_samples = (
            self._n_samples,
            math.ceil(self._steps * STEP_SECONDS * self.rate - 1e-6),
        )
        slow, beta, gamma = self._noise(self._n_samples - first)
        samples = 50 * slow[:, 1:] + 150 * slow[:, :1]
        samples += 14 * beta * np.exp(-self._depths * effort)
        samples += 6 * gamma * self._gamma_levels * np.exp(response)
        return samples.astype(np.float32), np.arange(first, self._n_samples) / self.rate

    def _squeezing(self, wants_click: bool) -> float:
        self._cues.append(wants_click)
        if self._cues[0] and not self._squeeze:
            n_steps = round(self._random.uniform(*_SQUEEZE_SECONDS) / STEP_SECONDS)
            self._squeeze.extend(np.sqrt(np.hanning(n_steps)))
            self._squeeze.extend([0.0] * round(_PAUSE_SECONDS / STEP_SECONDS))
        return self._squeeze.popleft() if self._squeeze else 0.0

    def _intent(self) -> Array:
        kept = math.exp(-STEP_SECONDS / _TREMOR_SECONDS)
        fresh = _TREMOR * math.sqrt(1 - kept**2) * self._random.standard_normal(3)
        self._tremor = kept * self._tremor + fresh
        (seen, target), aim = self._screens[0], np.zeros(3)
        if target is not None:
            way = target - (seen + _EXPECTED_SPEED * STEP_SECONDS * sum(self._efforts))
            aim = way / math.hypot(*way, _EASES_OFF_WITHIN)
        self._efforts.append(aim)
        return np.asarray(aim + self._tremor)

    def _noise(self, n: int) -> list[Array]:
        if len(self._drawn[0]) < n:
            pairs = zip(self._drawn, self._sources, strict=True)
            self._drawn = [np.vstack([left, each.draw(_STEPS_DRAWN * n)]) for left, each in pairs]
        taken = [drawn[:n] for drawn in self._drawn]
        self._drawn = [drawn[n:] for drawn in self._drawn]
        return taken


def _in_space(point: ArrayLike) -> Array:
    return np.append(np.asarray(point, float), 0.0)[:3]
