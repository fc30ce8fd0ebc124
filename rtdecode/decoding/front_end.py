"""Samples in, a checked tensor for every hop out. Training, replay and live all run this."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Status
from rtdecode.features.alignment import Aligner
from rtdecode.features.blocks import FeatureBlocks
from rtdecode.features.mains import MainsTracker
from rtdecode.features.ring import RingBuffer
from rtdecode.features.sliding import SlidingTensor
from rtdecode.model.alignment import Alignment
from rtdecode.model.recipe import Recipe
from rtdecode.quality.channel_faults import ChannelLimits, ChannelMonitor
from rtdecode.quality.clock import ClockMonitor
from rtdecode.quality.imputation import Imputation, Imputer
from rtdecode.quality.repeats import RepeatDetector
from rtdecode.quality.rig import RigMonitor
from rtdecode.quality.windows import Window, WindowMeter

_RING_HOPS = 8
_OK = Status.OK  # looking up an enum's member takes a measurable part of a hop


class Hop(NamedTuple):
    """`tensor` is (channels, bands, bins), and is overwritten by later hops.

    `number` and `n_samples` count from the start, and `n_failed` counts masked, usable channels.
    `reason` is set where more is known of the trouble than its status says.
    """

    number: int
    time: float
    n_samples: int
    tensor: Array
    status: Status
    n_failed: int
    reason: str


class Measurements(NamedTuple):
    """The newest hop and window, after gain correction and before alignment."""

    features: Array
    jump: Array
    fault: Array
    correction: Array
    window: Window | None


class FrontEnd:
    """Causal and stateful: each sample is processed once, whatever the chunks it arrives in.

    Later stages clear `may_adapt` while they distrust the input, which stops the running baseline.
    `window` is what the checks on the rig saw last.
    """

    def __init__(
        self, recipe: Recipe, alignment: Alignment | None = None, imputer: Imputer | None = None
    ) -> None:
        """With no `alignment` features are plain log power. With no `imputer` masked ones are 0."""
        settings, rate = self._settings, self._rate = recipe.features, recipe.montage.rate
        n_channels, n_features, _ = recipe.tensor_shape
        alignment = alignment or Alignment.neutral(n_channels, n_features)
        checks, names = recipe.rig_checks, recipe.montage.channels
        self._hop_length = settings.hop_end(1, rate)
        self._settle_hops = settings.hops_in(recipe.filters.settle_seconds)
        self._block_hops = settings.hops_in(checks.block_seconds)
        self.block_seconds = self._block_hops * settings.hop_seconds
        self._history_hops = settings.hops_per_window + self._settle_hops + 2 * self._block_hops
        self._ring = RingBuffer(
            _RING_HOPS * self._hop_length, n_channels, self._history_hops * self._hop_length
        )
        decimated_rate = rate / recipe.filters.decimation
        shortest_block = max(1, int(self.block_seconds * decimated_rate) - 1)
        self._mains = MainsTracker(
            settings.mains_hz, recipe.filters, decimated_rate, shortest_block
        )
        self.clock = ClockMonitor(recipe.clock_checks, settings, rate)
        self._repeats = RepeatDetector(alignment.usable, rate, checks.repeat_memory_seconds)
        self.rig = RigMonitor(
            alignment.rig, checks, recipe.hysteresis, names, alignment.centre, self.block_seconds
        )
        self.window: Window | None = None
        self.may_adapt = True
        self._block_features: tuple[Array, Array] | None = None
        self._hops = self.n_samples = self._spoiled_at = 0
        self._trouble = Status.WARMING_UP
        self._clean_from = settings.hops_per_window + self._settle_hops
        self._make_stages(recipe, alignment)
        self.configure(recipe, alignment, imputer)

    def configure(self, recipe: Recipe, alignment: Alignment, imputer: Imputer | None) -> None:
        """Take other limits, levels or blocks, and keep the window full."""
        has_other_blocks = recipe.filters != self._design
        if has_other_blocks:
            self._make_stages(recipe, alignment)
        settings, checks = recipe.features, recipe.channel_checks
        self.clock.set_checks(recipe.clock_checks, settings)
        limits = ChannelLimits(
            alignment.usable,
            alignment.jump_limit,
            alignment.centre[self._design.rows["power"]],
            alignment.level_limit,
        )
        self.channels.configure(
            checks, limits, self._rate, self._settle_hops + settings.hops_per_bin
        )
        change = self._aligner.realign(settings, alignment.centre)
        self._sliding.realign(change, alignment.usable)
        self._windows.realign(change)
        self.rig.set_model(alignment.rig, recipe.rig_checks, recipe.hysteresis, alignment.centre)
        self._baseline_settings = settings
        self._usable, self._follows_mains = alignment.usable, recipe.rig_checks.follows_mains
        self._imputation = Imputation(imputer) if imputer else None
        self._n_unusable = int((~alignment.usable).sum())
        self._most_failed = checks.most_masked * alignment.usable.sum()
        if has_other_blocks:
            self._refill_window()

    def recentre(self, centre: Array) -> None:
        """Align the bins to come with another centre."""
        self._aligner.realign(self._baseline_settings, centre)

    def measurements(self) -> Measurements:
        correction, window = self.rig.correction.copy(), self.window
        return Measurements(
            self._blocks.values.copy(),
            self.channels.jump * correction,
            self.channels.fault.copy(),
            correction,
            window
            and window._replace(
                levels=window.levels + np.log(correction), spectra=self._window_spectra
            ),
        )

    def take_block_features(self) -> tuple[Array, Array] | None:
        """Once a block: its mean features before alignment, and which channels were sound."""
        taken, self._block_features = self._block_features, None
        return taken

    def _make_stages(self, recipe: Recipe, alignment: Alignment) -> None:
        """Those that depend on which blocks of features there are."""
        settings, (n_channels, n_features, _) = recipe.features, recipe.tensor_shape
        self._design = recipe.filters
        self.channels = ChannelMonitor(n_channels)
        self._blocks = FeatureBlocks(
            settings, self._design, n_channels, self._rate, self._block_hops
        )
        self._blocks.follow(self._mains, self._design)
        self._aligner = Aligner(settings, alignment.centre)
        self._sliding = SlidingTensor(settings, n_features, n_channels)
        n_spectra = max(1, round(settings.window_seconds / self.block_seconds))
        self._windows = WindowMeter(
            n_channels, n_features, recipe.rig_checks.window_blocks, n_spectra
        )

    def _refill_window(self) -> None:
        """Run new stages over the newest samples again, from the start of a block."""
        first = -(-max(self._hops - self._history_hops, 0) // self._block_hops) * self._block_hops
        ends = [self._settings.hop_end(hop, self._rate) for hop in range(first, self._hops + 1)]
        self._blocks.cleaner.start_at(ends[0])
        past = self._ring.past(ends[-1] - ends[0])
        for hop, (start, stop) in enumerate(pairwise(np.subtract(ends, ends[0])), first + 1):
            self._add_bin(self._features(past[start:stop]), adapt=False)
            if hop % self._block_hops == 0:
                self._measure_block(is_ringing=hop <= first + self._settle_hops)

    @property
    def samples_wanted(self) -> int:
        return self._hop_length - self._ring.waiting

    def push(self, samples: Array, timestamps: Array) -> Iterator[Hop]:
        """Take (n, channels) µV and (n,) seconds, and yield the hops that they complete."""
        ring, taken = self._ring, 0
        while taken < len(samples):
            taken = ring.write(samples, timestamps, taken)
            while ring.waiting >= self._hop_length:
                yield self._hop(*ring.read(self._hop_length))

    def _hop(self, block: Array, time: float) -> Hop:
        self._hops += 1
        self.n_samples += len(block)
        self._hop_length = self._settings.hop_end(self._hops + 1, self._rate) - self.n_samples

        n_failed = self._features(block)
        if self._repeats.step(block):
            self._spoil(Status.REPEATING, self._settle_hops)
        status, trouble = self._status(time, len(block), n_failed), self.rig.trouble
        reason = trouble.reason if trouble and status is trouble.status else ""
        tensor = self._add_bin(n_failed, adapt=self.may_adapt and status is _OK)
        if self._hops % self._block_hops == 0:
            self._check_block()
        return Hop(self._hops, time, self.n_samples, tensor, status, n_failed, reason)

    def _features(self, block: Array) -> int:
        """Compute the newest bin, and return how many usable channels are masked."""
        channels = self.channels
        channels.check_samples(block, self.rig.fault)
        self._blocks.step(block, channels.faulty, channels.masked, self.rig.correction)
        return channels.check_power(self._blocks.power) - self._n_unusable

    def _add_bin(self, n_failed: int, adapt: bool) -> Array:
        masked = self.channels.masked
        newest = self._aligner.step(self._blocks.values, masked, adapt)
        if self._imputation and 0 < n_failed <= self._most_failed:
            self._imputation.fill(newest, masked)
        return self._sliding.step(newest, masked)

    def _check_block(self) -> None:
        """The slower checks, whose findings apply from the next hop on."""
        is_ringing = self._hops - self._block_hops < self._spoiled_at + self._settle_hops
        before_notches, self.window, off_level = self._measure_block(is_ringing)
        self._window_spectra = self.window.spectra + self._aligner.baseline
        if self._follows_mains and self._mains.step(before_notches):
            self._blocks.follow(self._mains, self._design)
        self.rig.step(self.window, off_level, self._usable)

    def _measure_block(self, is_ringing: bool) -> tuple[Array, Window, Array]:
        """No channel is sound while the filters ring from the start, a gap or a repeat."""
        before_notches, steps = self._blocks.cleaner.take_block()
        broken, off_level = self.channels.take_unsound()
        means = self._aligner.take_mean()
        self._block_features = (
            means + self._aligner.baseline,
            ~(broken | off_level | self.channels.masked),
        )
        return before_notches, self._windows.step(steps, means, broken | is_ringing), off_level

    def _status(self, time: float, n_samples: int, n_failed: int) -> Status:
        if (age := self.clock.step(time, n_samples)) is not None:
            self._spoil(Status.GAP, self._settle_hops - age)
        if n_failed > self._most_failed:
            self._spoil(Status.ARTEFACT, 0)  # channels stay masked until the filters have settled
        status = self._trouble if self._hops < self._clean_from else _OK
        if self.rig.trouble and (status is _OK or status is Status.ARTEFACT):
            status = self.rig.trouble.status
        if self.clock.suspicious and status != Status.WARMING_UP:
            return Status.GAP
        return status

    def _spoil(self, trouble: Status, settle_hops: int) -> None:
        """No frame is ok until this hop, and the ringing after it, have left the window."""
        if trouble is not Status.ARTEFACT:
            self._spoiled_at = self._hops + settle_hops - self._settle_hops
        clean_from = self._hops + settle_hops + self._settings.hops_per_window
        if clean_from >= self._clean_from:
            self._trouble, self._clean_from = trouble, clean_from
