"""Samples in, a checked tensor for every hop out. Training, replay and live all run this."""

from collections.abc import Iterator
from typing import NamedTuple

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Status
from rtdecode.features.alignment import Aligner, Alignment
from rtdecode.features.cleaning import Cleaner
from rtdecode.features.filterbank import FilterBank
from rtdecode.features.ring import RingBuffer
from rtdecode.features.sliding import SlidingTensor
from rtdecode.model.recipe import Recipe
from rtdecode.quality.channel_faults import ChannelMonitor
from rtdecode.quality.clock import ClockMonitor
from rtdecode.quality.imputation import Imputation, Imputer

_RING_HOPS = 8
_OK = Status.OK  # looking up an enum's member takes a measurable part of a hop


class Hop(NamedTuple):
    """`tensor` is (channels, bands, bins), and is overwritten by later hops.

    `number` and `n_samples` count from the start, and `n_failed` counts masked, usable channels.
    """

    number: int
    time: float
    n_samples: int
    tensor: Array
    status: Status
    n_failed: int


class FrontEnd:
    """Causal and stateful: each sample is processed once, whatever the chunks it arrives in."""

    def __init__(
        self, recipe: Recipe, alignment: Alignment | None = None, imputer: Imputer | None = None
    ) -> None:
        """With no `alignment` features are plain log power. With no `imputer` masked ones are 0."""
        settings, rate = self._settings, self._rate = recipe.features, recipe.montage.rate
        n_channels, n_bands, _ = recipe.tensor_shape
        alignment = alignment or Alignment.neutral(n_channels, n_bands)
        self._hop_length = settings.hop_end(1, rate)
        self._ring = RingBuffer(_RING_HOPS * self._hop_length, n_channels)
        self.clock = ClockMonitor(recipe.clock_checks, settings, rate)
        self.channels = ChannelMonitor(n_channels)
        self._cleaner = Cleaner(recipe.filters, n_channels, rate, self._hop_length + 1)
        self._bank = FilterBank(recipe.filters, n_channels, rate, settings.hops_per_bin)
        self._aligner = Aligner(settings, alignment)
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
        self._sliding.realign(self._aligner.realign(settings, alignment), alignment.usable)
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
        channels.check_samples(block)
        log_power = self._bank.step(self._cleaner.step(block, channels.faulty, channels.masked))
        n_failed = channels.check_power(log_power) - self._n_unusable

        status = self._status(time, len(block), n_failed)
        newest = self._aligner.step(log_power, channels.masked, adapt=status is _OK)
        if self._imputation and 0 < n_failed <= self._most_failed:
            self._imputation.fill(newest, channels.masked)
        tensor = self._sliding.step(newest, channels.masked)
        return Hop(self._hops, time, self._n_samples, tensor, status, n_failed)

    def _status(self, time: float, n_samples: int, n_failed: int) -> Status:
        if (age := self.clock.step(time, n_samples)) is not None:
            self._spoil(Status.GAP, self._settle_hops - age)
        if n_failed > self._most_failed:
            self._spoil(Status.ARTEFACT, 0)  # channels stay masked until the filters have settled
        status = self._trouble if self._hops < self._clean_from else _OK
        if self.clock.suspicious and status != Status.WARMING_UP:
            return Status.GAP
        return status

    def _spoil(self, trouble: Status, settle_hops: int) -> None:
        """No frame is ok until this hop, and the ringing after it, have left the window."""
        clean_from = self._hops + settle_hops + self._settings.hops_per_window
        if clean_from >= self._clean_from:
            self._trouble, self._clean_from = trouble, clean_from
