"""Traces for the eye: filtered, referenced, and reduced to about as many columns as a screen has.

Each column keeps its lowest and highest sample, so that no spike falls between two pixels.
"""

from dataclasses import replace

import numpy as np
from scipy import signal

from rtdecode._core.arrays import Array
from rtdecode.checks.quality import referenced
from rtdecode.features.cleaning import Biquads, apply_biquads, notch_sections
from rtdecode.features.design import FilterDesign
from rtdecode.streaming.signal_display import PASS_BANDS, ScopeSettings, Sweep

_COLUMNS = 1000
_HIGHEST_EDGE = 0.45  # of the rate


class Scope:
    """Takes finite samples at `rate`, in chunks of any size."""

    _state: Array
    _offset: Array | None
    _notches: Biquads
    _rest: Array

    def __init__(self, n_channels: int, rate: float, design: FilterDesign) -> None:
        self._n_channels, self._rate, self._design = n_channels, rate, design
        self._settings = ScopeSettings()
        self._make_filters()
        self._make_columns()

    def configure(self, settings: ScopeSettings) -> None:
        before, self._settings = self._settings, settings
        if replace(before, band=settings.band, notch=settings.notch) != before:
            self._make_filters()
        if before.seconds != settings.seconds:
            self._make_columns()

    def push(self, samples: Array, valid: Array, marked: Array) -> Sweep:
        if len(samples):
            if self._offset is None:  # taken off, so that the filters do not ring from it
                self._offset = samples[0].copy()
            filtered, self._state = signal.sosfilt(
                self._sections, samples - self._offset, axis=0, zi=self._state
            )
            filtered = np.ascontiguousarray(filtered, np.float32)
            if self._settings.notch:
                apply_biquads(self._notches, filtered)
            samples = referenced(filtered, valid, marked, self._settings.reference)
        return self._columns(samples)

    def pause(self, seconds: float) -> Sweep:
        """Empty columns, for a time without samples."""
        n = round(min(seconds, self._settings.seconds) * self._rate)
        self._make_filters()
        return self._columns(np.full((n, self._n_channels), np.nan, np.float32))

    def _columns(self, samples: Array) -> Sweep:
        """A column also takes in the next one's first sample, which joins the two."""
        rows, step = np.concatenate([self._rest, samples]), self._per_column
        n = max(len(rows) - 1, 0) // step
        blocks, following = rows[: n * step].reshape(n, step, self._n_channels), rows[step::step]
        self._rest = rows[n * step :]
        return Sweep(
            np.minimum(blocks.min(axis=1), following[:n]),
            np.maximum(blocks.max(axis=1), following[:n]),
            round(self._settings.seconds * self._rate / step),
            self._settings.seconds,
        )

    def _make_filters(self) -> None:
        low, high = PASS_BANDS[self._settings.band]
        highest = _HIGHEST_EDGE * self._rate
        low = min(low, highest / 2)
        if high is not None and high < highest:
            self._sections = signal.butter(2, (low, high), "bandpass", fs=self._rate, output="sos")
        else:
            self._sections = signal.butter(2, low, "highpass", fs=self._rate, output="sos")
        self._state = np.zeros((len(self._sections), 2, self._n_channels))
        self._offset = None
        design = self._design
        self._notches = Biquads.of(
            notch_sections(design.notches_hz, design, self._rate * design.decimation),
            self._n_channels,
        )

    def _make_columns(self) -> None:
        self._per_column = max(1, round(self._settings.seconds * self._rate / _COLUMNS))
        self._rest = np.empty((0, self._n_channels), np.float32)
