"""Samples in, a checked tensor for every hop out. Training, replay and live all run this."""

from collections.abc import Iterator
from typing import NamedTuple

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Status
from rtdecode.features.alignment import Aligner
from rtdecode.features.cleaning import Cleaner
from rtdecode.features.filterbank import FilterBank
from rtdecode.features.mains import MainsTracker
from rtdecode.features.ring import RingBuffer
from rtdecode.features.sliding import SlidingTensor
from rtdecode.model.alignment import Alignment
from rtdecode.model.recipe import Recipe
from rtdecode.quality.channel_faults import ChannelMonitor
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
        n_channels, n_bands, _ = recipe.tensor_shape
        alignment = alignment or Alignment.neutral(n_channels, n_bands)
        self._hop_length = settings.hop_end(1, rate)
        self._block_hops = settings.hops_in(recipe.rig_checks.block_seconds)
        block_seconds = self._block_hops * settings.hop_seconds
        self._ring = RingBuffer(_RING_HOPS * self._hop_length, n_channels)
        self.clock = ClockMonitor(recipe.clock_checks, settings, rate)
        self.channels = ChannelMonitor(n_channels)
        self._cleaner = Cleaner(
            recipe.filters, n_channels, rate, self._hop_length + 1, self._block_hops
        )
        self._mains = MainsTracker(
            settings.mains_hz,
            recipe.filters,
            rate / recipe.filters.decimation,
            max(1, int(block_seconds * rate / recipe.filters.decimation) - 1),
        )
        n_spectra = max(1, round(settings.window_seconds / block_seconds))
        self._windows = WindowMeter(n_channels, n_bands, recipe.rig_checks.window_blocks, n_spectra)
        self.window: Window | None = None
        self.rig = RigMonitor(
            alignment.rig,
            recipe.rig_checks,
            recipe.hysteresis,
            recipe.montage.channels,
            alignment.centre,
            block_seconds,
        )
        self._repeats = RepeatDetector(
            alignment.usable, rate, recipe.rig_checks.repeat_memory_seconds
        )
        self._spoiled_at = 0
        self.may_adapt = True
        self._bank = FilterBank(recipe.filters, n_channels, rate, settings.hops_per_bin)
        self._aligner = Aligner(settings, alignment.centre)
        self._sliding = SlidingTensor(settings, n_channels)
        self._settle_hops = settings.hops_in(recipe.filters.settle_seconds)
        self._hops = 0
        self._n_samples = 0
        self._trouble = Status.WARMING_UP
        self._clean_from = settings.hops_per_window + self._settle_hops
        self.configure(recipe, alignment, imputer)

    def configure(self, recipe: Recipe, alignment: Alignment, imputer: Imputer | None) -> None:
        """Take other limits and levels, and keep the filters' state and the window."""
        settings, checks = recipe.features, recipe.channel_checks
        self.clock.set_checks(recipe.clock_checks, settings)
        self.channels.configure(
            checks, alignment, self._rate, self._settle_hops + settings.hops_per_bin
        )
        self._sliding.realign(self._aligner.realign(settings, alignment.centre), alignment.usable)
        self.rig.set_model(alignment.rig, recipe.rig_checks, recipe.hysteresis, alignment.centre)
        self._usable, self._follows_mains = alignment.usable, recipe.rig_checks.follows_mains
        self._imputation = Imputation(imputer) if imputer else None
        self._n_unusable = int((~alignment.usable).sum())
        self._most_failed = checks.most_masked * alignment.usable.sum()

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
        self._n_samples += len(block)
        self._hop_length = self._settings.hop_end(self._hops + 1, self._rate) - self._n_samples

        channels = self.channels
        channels.check_samples(block, self.rig.fault)
        log_power = self._bank.step(
            self._cleaner.step(block, channels.faulty, channels.masked, self.rig.correction)
        )
        n_failed = channels.check_power(log_power) - self._n_unusable

        if self._repeats.step(block):
            self._spoil(Status.REPEATING, self._settle_hops)
        status = self._status(time, len(block), n_failed)
        trouble = self.rig.trouble
        reason = trouble.reason if trouble and status is trouble.status else ""
        newest = self._aligner.step(
            log_power, channels.masked, adapt=self.may_adapt and status is _OK
        )
        if self._imputation and 0 < n_failed <= self._most_failed:
            self._imputation.fill(newest, channels.masked)
        tensor = self._sliding.step(newest, channels.masked)
        if self._hops % self._block_hops == 0:
            self._check_block()
        return Hop(self._hops, time, self._n_samples, tensor, status, n_failed, reason)

    def _check_block(self) -> None:
        """The slower checks, whose findings apply from the next hop on."""
        before_notches, steps = self._cleaner.take_block()
        broken, off_level = self.channels.take_unsound()
        if self._hops - self._block_hops < self._spoiled_at + self._settle_hops:
            broken[:] = True  # the filters were still ringing from the start, a gap or a repeat
        if self._follows_mains and self._mains.step(before_notches):
            self._cleaner.move_notches(self._mains.notches_hz)
        self.window = self._windows.step(steps, self._aligner.take_mean(), broken)
        self.rig.step(self.window, off_level, self._usable)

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
