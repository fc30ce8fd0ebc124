"""The filters that turn feature settings into a tensor, at one sampling rate.

A model stores its design, so a later change to the defaults here leaves it as it was trained.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from rtdecode._core.errors import InputError
from rtdecode.features.settings import FeatureSettings

NOTCH_WIDTH_HZ = 2.0
SETTLE_SECONDS = 0.24
MIN_REFERENCE_CHANNELS = 4  # with fewer, the reference is mostly the signal itself

_WORKING_RATE_HZ = 1000.0  # faster signals are decimated to no less than this
_SAMPLES_PER_CYCLE = 6  # of the highest band, which keeps it below the anti-alias filter
_HIGHEST_BAND = 0.4  # of the sampling rate, which leaves the band's skirt room below Nyquist
_HIGHEST_NOTCH = 1.5  # times the highest band's centre; beyond it no band hears the mains
_RELATIVE_WIDTH_RANGE = (0.1, 0.7)  # of a band, as a share of its centre


@dataclass(frozen=True)
class FilterDesign:
    """The filters, in the order in which a sample meets them.

    Attributes
    ----------
    decimation : int
        One sample in this many is kept.
    anti_alias_order, anti_alias_cutoff : int, float
        The Butterworth low-pass before that. The cutoff is a share of the decimated rate.
    notches_hz, notch_width_hz : tuple of float, float
        The mains harmonics that are removed, and the width of each notch at half power.
    reference : {"median", "mean", "none"}
        The reference that is really used with this number of channels.
    centres_hz, half_widths_hz : tuple of float
        Each band's centre, and the distance from there to half power.
    settle_seconds : float
        How long these filters ring after a disturbance.
    """

    decimation: int
    anti_alias_order: int
    anti_alias_cutoff: float
    notches_hz: tuple[float, ...]
    notch_width_hz: float
    reference: str
    centres_hz: tuple[float, ...]
    half_widths_hz: tuple[float, ...]
    settle_seconds: float

    @classmethod
    def of(cls, settings: FeatureSettings, n_channels: int, rate: float) -> Self:
        """Neighbouring bands cross at half power."""
        highest = min(settings.high_hz, _HIGHEST_BAND * rate)
        if highest < settings.low_hz or rate * settings.hop_seconds < 1:
            raise InputError(
                f"A rate of {rate:g} Hz is too low for a band at {settings.low_hz:g} Hz and a hop "
                f"of {settings.hop_seconds:g} s. Lower the band or lengthen the hop."
            )
        centres = np.geomspace(settings.low_hz, highest, settings.n_bands)
        spacing = math.log(highest / settings.low_hz) / max(settings.n_bands - 1, 1)
        half_widths = centres * np.clip(spacing, *_RELATIVE_WIDTH_RANGE) / 2

        working_rate = max(_WORKING_RATE_HZ, _SAMPLES_PER_CYCLE * settings.high_hz)
        decimation = max(1, int(rate / working_rate))
        top = min(_HIGHEST_NOTCH * settings.high_hz, rate / decimation / 2 - NOTCH_WIDTH_HZ)
        harmonics = {k * float(hz) for hz in settings.mains_hz for k in range(1, int(top / hz) + 1)}
        return cls(
            decimation=decimation,
            anti_alias_order=8,  # about 80 dB down where a frequency would fold into a band
            anti_alias_cutoff=0.25,
            notches_hz=tuple(sorted(harmonics)),
            notch_width_hz=NOTCH_WIDTH_HZ,
            reference=settings.reference if n_channels >= MIN_REFERENCE_CHANNELS else "none",
            centres_hz=tuple(centres.tolist()),
            half_widths_hz=tuple(half_widths.tolist()),
            settle_seconds=SETTLE_SECONDS,
        )

    def require_fit(self, settings: FeatureSettings, rate: float) -> None:
        """Check a design that was read from a file."""
        nyquist = rate / self.decimation / 2
        if not len(self.centres_hz) == len(self.half_widths_hz) == settings.n_bands:
            raise InputError("the filters do not fit the number of bands")
        frequencies = (*self.centres_hz, *self.notches_hz, self.notch_width_hz)
        if max(frequencies) >= nyquist or 2 * nyquist * settings.hop_seconds < 1:
            raise InputError("the filters do not fit the sampling rate")
