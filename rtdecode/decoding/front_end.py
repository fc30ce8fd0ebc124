"""Samples in, a checked tensor for every hop out. Training, replay and live all run this.

A hop's own work is compiled, in `front_stages`. This is the rest: setting those stages up, filling
in masked channels, and the slower checks. Those measure each block of hops when it ends, and what
follows from that is spread over the next hops, so that no hop takes long.
"""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rtdecode._core.arrays import Array, as_numbers, require_shape
from rtdecode._core.compiling import compile_for_decoding
from rtdecode._core.frame import Status
from rtdecode._core.state import Pinned
from rtdecode.checks.arbiter import Arbiter, RigModel
from rtdecode.checks.clock import ClockMonitor
from rtdecode.checks.factor_model import Imputation
from rtdecode.checks.repeats import RepeatDetector
from rtdecode.checks.samples import ChannelLimits, ChannelMonitor
from rtdecode.checks.windows import Window, WindowMeter
from rtdecode.decoding.front_stages import (
    EXAMPLE_INPUT,
    JUDGE,
    MEASURE,
    OK,
    STATUSES,
    WARMING_UP,
    Block,
    Findings,
    FrontStages,
    measure_block,
    run_front,
)
from rtdecode.features.alignment import Aligner
from rtdecode.features.blocks import FeatureBlocks
from rtdecode.features.mains import MainsTracker
from rtdecode.features.rings import RingBuffer, SlidingTensor, hop_end
from rtdecode.model.alignment import Alignment
from rtdecode.model.mapping import Mapping
from rtdecode.model.recipe import Recipe


class Hop(NamedTuple):
    """`number` and `n_samples` count from the start.

    `newest` is the bin that it ends, (features, channels), which later hops overwrite.
    """

    number: int
    n_samples: int
    status: Status
    newest: Array


class Measurements(NamedTuple):
    """The newest hop and window, after gain correction and before alignment."""

    features: Array
    jump: Array
    fault: Array
    correction: Array
    window: Window | None


class FrontEnd:
    """Causal and stateful: each sample is processed once, whatever the chunks it arrives in.

    `block` is overwritten at the end of each block.
    """

    stages: FrontStages

    def __init__(
        self, recipe: Recipe, alignment: Alignment | None = None, mapping: Mapping | None = None
    ) -> None:
        """With no `alignment` features are plain log power.

        With no `mapping` masked ones are 0, and all channels are taken to matter alike.
        """
        compile_for_decoding()
        settings, rate, checks = recipe.features, recipe.montage.rate, recipe.rig_checks
        n_channels, n_features, _ = recipe.tensor_shape
        alignment = alignment or Alignment.neutral(n_channels, n_features)
        settle_hops = settings.hops_in(recipe.filters.settle_seconds)
        self._block_hops = block_hops = settings.hops_in(checks.block_seconds)
        self.block_seconds = block_hops * settings.hop_seconds
        decimated_rate = rate / recipe.filters.decimation
        shortest_block = max(1, int(self.block_seconds * decimated_rate) - 1)
        self._mains = MainsTracker.of(
            settings.mains_hz, recipe.filters, n_channels, decimated_rate, shortest_block
        )
        self.rig = Arbiter(recipe.montage.channels)
        blocks = FeatureBlocks.of(settings, recipe.filters, n_channels, rate, block_hops)
        n_spectra = max(1, round(settings.window_seconds / self.block_seconds))
        self._windows = WindowMeter.of(
            n_channels, n_features, checks.window_blocks, n_spectra, blocks.cleaner.taps.shape[1]
        )
        self.block = Block.of(n_features, n_channels)
        self._window: Window | None = None
        self._has_new_window = self._has_enough_channels = False

        found = Findings.zeros()
        found.problem, found.clean_from = WARMING_UP, settings.hops_per_window + settle_hops
        found.may_adapt = True
        history_hops = settings.hops_per_window + settle_hops + 2 * block_hops
        self._recipe = recipe
        self.stages = FrontStages(
            ring=RingBuffer.of(history_hops + 1, settings.hop_seconds * rate, n_channels),
            channels=self._channel_monitor(recipe, alignment, None),
            blocks=blocks,
            repeats=RepeatDetector.of(alignment.usable, rate, checks.repeat_memory_seconds),
            clock=ClockMonitor.of(recipe.clock_checks, settings, rate),
            aligner=Aligner.of(settings, alignment.centre),
            sliding=SlidingTensor.of(settings, n_features, n_channels),
            imposed=self.rig.fault,
            correction=self.rig.correction,
            harm=self.rig.harm,
            n_unusable=0,
            most_failed=0.0,
            settle_hops=settle_hops,
            block_hops=block_hops,
            hops_between_steps=int(checks.hops_between_steps),
            found=found,
        )
        self.configure(recipe, alignment, mapping)

    def configure(self, recipe: Recipe, alignment: Alignment, mapping: Mapping | None) -> None:
        """Take other limits, levels or blocks, and keep the window full. `stages` are then new."""
        settings, usable = recipe.features, alignment.usable
        if recipe.filters != self._recipe.filters:
            self._take_other_blocks(recipe, alignment, mapping)
        reliance = mapping.importance.by_feature if mapping else None
        self.rig.set_model(
            alignment.rig, recipe.rig_checks, alignment.centre, reliance, self._windows.window
        )
        stages = self.stages
        change = stages.aligner.realign(settings, alignment.centre)
        stages.sliding.realign(change, usable)
        self._windows.realign(change)
        self.stages = stages._replace(
            channels=self._channel_monitor(recipe, alignment, stages.channels),
            clock=ClockMonitor.of(recipe.clock_checks, settings, recipe.montage.rate, stages.clock),
            n_unusable=int((~usable).sum()),
            most_failed=float(recipe.channel_checks.most_masked * usable.sum()),
        )
        self._recipe, self._usable = recipe, usable
        self._imputation = Imputation(mapping.imputer) if mapping else None
        self._run: Pinned | None = None
        self._measure: Pinned | None = None

    def recentre(self, centre: Array) -> None:
        """Align the bins to come with another centre."""
        self.stages.aligner.realign(self._recipe.features, centre)

    @property
    def tensor(self) -> Array:
        """A copy of the newest, (channels, features, bins)."""
        return self.stages.sliding.tensor(self.stages.ring.now.hops)

    @property
    def window(self) -> Window | None:
        """A copy of what the checks on the rig saw last."""
        if self._has_new_window:
            self._window, self._has_new_window = deepcopy(self._windows.window), False
        return self._window

    def measurements(self) -> Measurements:
        correction, window, channels = self.rig.correction.copy(), self.window, self.stages.channels
        return Measurements(
            self.stages.blocks.values.copy(),
            channels.jump * correction,
            channels.fault.copy(),
            correction,
            window
            and window._replace(
                levels=window.levels + np.log(correction),
                spectra=window.spectra + self.stages.aligner.baseline,
            ),
        )

    def push(self, samples: Array, timestamps: Array, every: int = 1) -> Iterator[Hop]:
        """Take (n, channels) µV and (n,) seconds. Yield the hops numbered a multiple of `every`."""
        samples, timestamps = as_input(samples, timestamps)
        require_shape("the timestamps", timestamps, (None,))
        require_shape("the samples", samples, (len(timestamps), len(self._usable)))
        self._run = self._run or Pinned.of(run_front, self.stages, *EXAMPLE_INPUT, 0, 1)
        taken, number = 0, 1
        while number:
            taken, number, n_samples, status, needs_help = self._run(
                samples, timestamps, taken, every
            )
            if needs_help:
                self.help_hop()
            if number:
                self.check(number)
            if number and number % every == 0:
                yield Hop(number, n_samples, STATUSES[status], self.stages.sliding.bin_of(number))

    def help_hop(self) -> None:
        """Do what compiled code cannot for the newest hop: impute, or refuse a wrong rate."""
        stages = self.stages
        stages.clock.require_rate()
        if self._imputation and 0 < stages.found.n_failed <= stages.most_failed:
            self._imputation.fill(
                stages.sliding.bin_of(stages.ring.now.hops), stages.channels.masked
            )

    def is_time_to(self, step: int, hop: int) -> bool:
        """Whether that step of the slower checks follows this hop. Several may."""
        since = hop - step * self.stages.hops_between_steps
        return hop >= self._block_hops and since % self._block_hops == 0

    def check(self, hop: int) -> None:
        """Take any step of the slower checks that is due. Findings apply from the next hop on."""
        stages, recipe, rig = self.stages, self._recipe, self.rig
        if self.is_time_to(MEASURE, hop):
            has_moved, self._has_enough_channels = self.block_meter()(
                recipe.rig_checks.follows_mains
            )
            if has_moved:
                stages.blocks.follow(self._mains, recipe.filters, recipe.montage.rate)
            self._has_new_window = True
        if self.is_time_to(JUDGE, hop):
            before = rig.problem
            rig.step(self._has_enough_channels)
            if rig.problem is not before:
                stages.found.rig_status = STATUSES.index(rig.problem.status) if rig.problem else OK

    def block_meter(self) -> Pinned:
        """`measure_block`, with the stages filled in."""
        if self._measure is None:
            measured = self.stages, self._windows, self._mains, self.block
            self._measure = Pinned.of(measure_block, measured, True)
        return self._measure

    @staticmethod
    def _channel_monitor(
        recipe: Recipe, alignment: Alignment, earlier: ChannelMonitor | None
    ) -> ChannelMonitor:
        settings, limits = recipe.features, ChannelLimits(alignment.usable, alignment.jump_limit)
        recovery_hops = settings.hops_in(recipe.filters.settle_seconds) + settings.hops_per_bin
        return ChannelMonitor.of(
            recipe.channel_checks, limits, recipe.montage.rate, recovery_hops, earlier
        )

    def _take_other_blocks(
        self, recipe: Recipe, alignment: Alignment, mapping: Mapping | None
    ) -> None:
        """A new front end runs over the newest samples, from a block's start, and hands over."""
        ring, block_hops, rate = self.stages.ring, self._block_hops, recipe.montage.rate
        first = -(-max(ring.now.hops - len(ring.slots) + 1, 0) // block_hops) * block_hops
        n_before = hop_end(first, ring.samples_a_hop)

        new = FrontEnd(recipe.with_baseline(0), replace(alignment, rig=RigModel()), mapping)
        theirs = new.stages
        theirs.ring.now.hops = theirs.found.spoiled_at = first
        theirs.ring.now.n_samples = n_before
        theirs.blocks.cleaner.start_at(n_before)
        theirs.blocks.follow(self._mains, recipe.filters, rate)
        theirs.imposed[:], theirs.correction[:] = self.rig.fault, self.rig.correction
        for number in range(first + 1, ring.now.hops + 1):
            samples = ring.hop(number)
            times = (theirs.ring.now.n_samples + np.arange(len(samples))) / rate
            for _ in new.push(samples, times):
                theirs.imposed[:] = self.rig.fault
        self._windows, self.block = new._windows, new.block
        self.stages = self.stages._replace(
            channels=theirs.channels,
            blocks=theirs.blocks,
            aligner=theirs.aligner,
            sliding=theirs.sliding,
        )


def as_input(samples: ArrayLike, timestamps: ArrayLike) -> tuple[Array, Array]:
    """As compiled code takes them. A sample beyond float32 becomes infinite, and so invalid."""
    return as_numbers("samples", samples, np.float32), as_numbers(
        "timestamps", timestamps, np.float64
    )
