"""The blocks of features that a model uses, computed side by side from each hop of samples."""

import math
from typing import NamedTuple

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place
from rtdecode.features.cleaning import Biquads, Cleaner, apply_biquads, clean_hop, notch_sections
from rtdecode.features.design import Bands, FilterDesign
from rtdecode.features.filterbank import FilterBank, measure_power
from rtdecode.features.mains import MainsTracker
from rtdecode.features.settings import FeatureSettings
from rtdecode.features.slow import SlowPotential, SlowSignal, average_potential, follow_slow_signal


class FeatureBlocks(NamedTuple):
    """`values` is the newest time bin, (features, channels). Each block fills its own rows.

    A block that the design leaves out has no rows, and costs nothing.
    """

    values: Array
    cleaner: Cleaner
    power: FilterBank
    high_notches: Biquads
    high_power: FilterBank
    slow: SlowSignal
    low_power: FilterBank
    potential: SlowPotential

    @classmethod
    def of(
        cls,
        settings: FeatureSettings,
        design: FilterDesign,
        n_channels: int,
        rate: float,
        hops_per_block: int,
    ) -> "FeatureBlocks":
        values, hop = aligned_zeros(len(design.feature_names), n_channels), settings.hop_seconds

        def rows(block: str) -> Array:
            return values[design.rows.get(block, slice(0))]

        def bank(block: str, bands: Bands, rate: float, decimation: int) -> FilterBank:
            return FilterBank.of(bands, rate, decimation, settings.hops_per_bin, rows(block))

        high_notches = notch_sections(design.high_power.notches_hz, design, rate)
        return cls(
            values,
            Cleaner.of(design, n_channels, rate, math.ceil(hop * rate), hops_per_block),
            bank("power", Bands(design.centres_hz, design.half_widths_hz), rate, design.decimation),
            Biquads.of(high_notches, n_channels),
            bank("high_power", design.high_power, rate, design.decimation),
            SlowSignal.of(design, n_channels, hop),
            bank("low_power", design.low_power, 1 / hop, 1),
            SlowPotential.of(design.potential_delays_seconds, settings, rows("slow_potential")),
        )

    def follow(self, mains: MainsTracker, design: FilterDesign, rate: float) -> None:
        """Move every notch to where the mains really are."""
        for notches, usual_hz in (
            (self.cleaner.notches, design.notches_hz),
            (self.high_notches, design.high_power.notches_hz),
        ):
            notches.sections[:] = notch_sections(mains.moved(usual_hz), design, rate)


@in_place
def compute_features(
    blocks: FeatureBlocks, samples: Array, hop: int, faulty: Array, masked: Array, correction: Array
) -> None:
    """Take the `samples` of the hop with that number."""
    cleaner, slow = blocks.cleaner, blocks.slow
    clean = cleaner.clean[: clean_hop(cleaner, samples, faulty, masked, correction)]
    measure_power(blocks.power, clean, hop)
    if len(blocks.high_power.bands):
        apply_biquads(blocks.high_notches, clean)
        measure_power(blocks.high_power, clean, hop)
    if len(blocks.low_power.bands) or len(blocks.potential.kept):
        steps = cleaner.taps[1, cleaner.now.n_tapped - len(clean) : cleaner.now.n_tapped]
        follow_slow_signal(slow, steps, correction, faulty, masked)
        measure_power(blocks.low_power, slow.change, hop)
        average_potential(blocks.potential, slow.value, hop)
