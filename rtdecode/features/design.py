"""The filters that turn feature settings into a tensor, at one sampling rate.

A model stores its design, so a later change to the defaults here leaves it as it was trained.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Annotated, Self

import numpy as np

from rtdecode._core.errors import InputError
from rtdecode._core.parts import Count, Longest, Part, Positive, Range, Seconds, Share
from rtdecode.features.settings import BLOCKS, FeatureSettings, Reference

NOTCH_WIDTH_HZ = 2.0
SETTLE_SECONDS = 0.24
MIN_REFERENCE_CHANNELS = 4  # with fewer, the reference is mostly the signal itself

_WORKING_RATE_HZ = 1000.0  # faster signals are decimated to no less than this
_SAMPLES_PER_CYCLE = 6  # of the highest band, which keeps it below the anti-alias filter
_HIGHEST_BAND = 0.4  # of the sampling rate, which leaves the band's skirt room below Nyquist
_HIGHEST_NOTCH = 1.5  # times the highest band's centre; beyond it no band hears the mains
_RELATIVE_WIDTH_RANGE = (0.1, 0.7)  # of a band, as a share of its centre

_LOW_CENTRES_HZ = (2.0, 3.5, 5.0, 6.5, 8.2)
_LEAST_HALF_WIDTH_HZ = 1.0  # a narrower band would answer over 0.3 s late
_HIGHEST_LOW_BAND = 0.3  # of the hop's rate, at which the low bands are computed
_HIGH_CENTRES_HZ = (195.0, 250.0)
_EXTRA_HALF_WIDTH = 0.16  # of the centre
_POTENTIAL_DELAYS_SECONDS = (0.0, 0.5, 2.5)
_DRIFT_SECONDS = 20.0

_Frequencies = Annotated[tuple[Positive, ...], Longest(256)]


@dataclass(frozen=True)
class Bands(Part):
    """A block of band power, with the further notches that it alone needs."""

    centres_hz: _Frequencies = ()
    half_widths_hz: _Frequencies = ()
    notches_hz: _Frequencies = ()

    @classmethod
    def at(cls, centres_hz: Sequence[float], notches_hz: Sequence[float] = ()) -> Self:
        widths = (max(_EXTRA_HALF_WIDTH * hz, _LEAST_HALF_WIDTH_HZ) for hz in centres_hz)
        return cls(tuple(centres_hz), tuple(widths), tuple(notches_hz) if centres_hz else ())


@dataclass(frozen=True)
class MainsFollowing(Part):
    """When the notches move to the real frequency of a hum.

    Attributes
    ----------
    harmonics : tuple of int
        Those that are listened to. One of them is the strongest in nearly any hum.
    least_share : float
        Of the signal's power. A weaker hum is well enough removed as it is.
    least_coherence : float
        Between blocks. A hum keeps its pattern across channels, unlike noise.
    memory_seconds : float
        The time constant with which its frequency is measured.
    patience_seconds : float
        With no hum for this long, the notches go back to where they were.
    """

    harmonics: Annotated[tuple[Count, ...], Longest(16)] = (1, 3)
    least_share: Share = 0.1
    least_coherence: Share = 0.9
    memory_seconds: Seconds = 1.0
    patience_seconds: Seconds = 5.0


@dataclass(frozen=True)
class FilterDesign(Part):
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
    low_power, high_power : Bands
        The blocks below and above those bands. They are empty where they are not used.
    potential_delays_seconds : tuple of float
        The time constant of each running mean of the slow potential; 0 is the plain mean of a bin.
    drift_seconds : float
        That of the high-pass that takes the electrodes' drift out of the slow signal.
    restarting_gain_change : float
        A larger change of gain has left an offset in the slow signal, so that high-pass restarts.
    mains : MainsFollowing
    """

    decimation: Count
    anti_alias_order: Annotated[int, Range(2, 32)]
    anti_alias_cutoff: Annotated[float, Range(0.001, 0.499)]
    notches_hz: _Frequencies
    notch_width_hz: Positive
    reference: Reference
    centres_hz: _Frequencies
    half_widths_hz: _Frequencies
    settle_seconds: Annotated[float, Range(0.001, 10)]
    low_power: Bands
    high_power: Bands
    potential_delays_seconds: Annotated[tuple[Annotated[float, Range(0)], ...], Longest(16)]
    drift_seconds: Annotated[float, Range(1)]
    restarting_gain_change: Positive = 0.1
    mains: MainsFollowing = MainsFollowing()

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

        def harmonics_for(centre_hz: float) -> set[float]:
            top = min(_HIGHEST_NOTCH * centre_hz, rate / decimation / 2 - NOTCH_WIDTH_HZ)
            return {k * float(hz) for hz in settings.mains_hz for k in range(1, int(top / hz) + 1)}

        harmonics, blocks = harmonics_for(settings.high_hz), settings.blocks or ()
        below = min(settings.low_hz, _HIGHEST_LOW_BAND / settings.hop_seconds)
        low = [hz for hz in _LOW_CENTRES_HZ if hz < below and "low_power" in blocks]
        high = [
            hz
            for hz in _HIGH_CENTRES_HZ
            if highest < hz <= _HIGHEST_BAND * rate and "high_power" in blocks
        ]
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
            low_power=Bands.at(low),
            high_power=Bands.at(high, sorted(harmonics_for(max(high, default=0)) - harmonics)),
            potential_delays_seconds=_POTENTIAL_DELAYS_SECONDS
            if "slow_potential" in blocks
            else (),
            drift_seconds=_DRIFT_SECONDS,
        )

    @cached_property
    def rows(self) -> dict[str, slice]:
        """Where each block that has any features lies along the tensor's second mode."""
        parts = (
            self.low_power.centres_hz,
            self.centres_hz,
            self.high_power.centres_hz,
            self.potential_delays_seconds,
        )
        edges = accumulate(map(len, parts), initial=0)
        return {
            name: slice(a, b) for name, (a, b) in zip(BLOCKS, pairwise(edges), strict=True) if a < b
        }

    @property
    def power_centres_hz(self) -> tuple[float, ...]:
        """Those of all the blocks of power, which come first and in rising order."""
        return self.low_power.centres_hz + self.centres_hz + self.high_power.centres_hz

    @property
    def feature_names(self) -> tuple[str, ...]:
        potentials = (f"slow {s:g} s" if s else "slow" for s in self.potential_delays_seconds)
        return (*(f"{hz:.3g} Hz" for hz in self.power_centres_hz), *potentials)

    @property
    def n_signed(self) -> int:
        """How many of the features, the last ones, are potentials and not log powers."""
        return len(self.feature_names) - len(self.power_centres_hz)

    def with_only(self, blocks: Collection[str]) -> Self:
        """Without the other blocks."""
        return replace(
            self,
            low_power=self.low_power if "low_power" in blocks else Bands(),
            high_power=self.high_power if "high_power" in blocks else Bands(),
            potential_delays_seconds=self.potential_delays_seconds
            if "slow_potential" in blocks
            else (),
        )

    def require_fit(self, settings: FeatureSettings, rate: float) -> None:
        """Check a design that was read from a file."""
        nyquist = rate / self.decimation / 2
        if self.anti_alias_order % 2:
            raise InputError("the order of the anti-alias filter is odd")
        if not len(self.centres_hz) == len(self.half_widths_hz) == settings.n_bands:
            raise InputError("the filters do not fit the number of bands")
        if any(
            len(b.centres_hz) != len(b.half_widths_hz) for b in (self.low_power, self.high_power)
        ):
            raise InputError("a block has not as many widths as centres")
        frequencies = (
            *self.power_centres_hz,
            *self.notches_hz,
            *self.high_power.notches_hz,
            self.notch_width_hz,
        )
        if max(frequencies) >= nyquist or 2 * nyquist * settings.hop_seconds < 1:
            raise InputError("the filters do not fit the sampling rate")
