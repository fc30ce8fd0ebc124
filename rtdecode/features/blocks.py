"""The blocks of features that a model uses, computed side by side from each hop of samples."""

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode.features.cleaning import Cleaner, Notches
from rtdecode.features.design import Bands, FilterDesign
from rtdecode.features.filterbank import FilterBank
from rtdecode.features.mains import MainsTracker
from rtdecode.features.settings import FeatureSettings
from rtdecode.features.slow import SlowPotential, SlowSignal


class FeatureBlocks:
    """`values` is the newest time bin, (features, channels), and `power` its rows of that block.

    A block that the design leaves out is never made, and costs nothing.
    """

    def __init__(
        self,
        settings: FeatureSettings,
        design: FilterDesign,
        n_channels: int,
        rate: float,
        hops_per_block: int,
    ) -> None:
        rows, per_bin, decimation = design.rows, settings.hops_per_bin, design.decimation
        self.values = aligned_zeros(len(design.feature_names), n_channels)
        self.power = self.values[rows["power"]]
        self.cleaner = Cleaner(
            design, n_channels, rate, settings.hop_end(1, rate) + 1, hops_per_block
        )
        self._power = FilterBank(
            Bands(design.centres_hz, design.half_widths_hz), rate, decimation, per_bin, self.power
        )
        self._high: tuple[Notches, FilterBank] | None = None
        self._slow: SlowSignal | None = None
        self._low: FilterBank | None = None
        self._potential: SlowPotential | None = None
        if "high_power" in rows:
            notches = Notches(
                design.high_power.notches_hz, design.notch_width_hz, rate / decimation, n_channels
            )
            self._high = (
                notches,
                FilterBank(
                    design.high_power, rate, decimation, per_bin, self.values[rows["high_power"]]
                ),
            )
        if "low_power" in rows:
            self._low = FilterBank(
                design.low_power,
                1 / settings.hop_seconds,
                1,
                per_bin,
                self.values[rows["low_power"]],
            )
        if "slow_potential" in rows:
            self._potential = SlowPotential(
                design.potential_delays_seconds, settings, self.values[rows["slow_potential"]]
            )
        if self._low or self._potential:
            self._slow = SlowSignal(design, n_channels, settings.hop_seconds)

    def step(self, samples: Array, faulty: Array, masked: Array, correction: Array) -> None:
        clean = self.cleaner.step(samples, faulty, masked, correction)
        self._power.step(clean)
        if self._high:
            notches, bank = self._high
            notches.step(clean)
            bank.step(clean)
        if self._slow:
            self._slow.step(self.cleaner.unreferenced(len(clean)), correction, faulty, masked)
            if self._low:
                self._low.step(self._slow.change)
            if self._potential:
                self._potential.step(self._slow.value)

    def follow(self, mains: MainsTracker, design: FilterDesign) -> None:
        """Move every notch to where the mains really are."""
        self.cleaner.move_notches(mains.moved(design.notches_hz))
        if self._high:
            self._high[0].move(mains.moved(design.high_power.notches_hz))
