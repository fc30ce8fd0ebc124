"""Samples in, a tensor for every hop out. Training, replay and live decoding all run this."""

from collections.abc import Iterator
from typing import NamedTuple

from rtdecode import limits
from rtdecode.arrays import Array
from rtdecode.features.calibration import Calibration
from rtdecode.features.channels import ChannelWatch
from rtdecode.features.cleaning import Cleaner
from rtdecode.features.filterbank import FilterBank
from rtdecode.features.ring import RingBuffer
from rtdecode.features.settings import SETTLE_SECONDS, FeatureSettings
from rtdecode.features.sliding import SlidingTensor
from rtdecode.features.timing import ClockWatch
from rtdecode.frame import Status

MOST_MASKED = 0.25  # of the usable channels; more at once is an artefact, not a bad channel

_RING_HOPS = 8
_OK = Status.OK  # looking a member up is slow enough to show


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


class FeatureStream:
    """Causal and stateful: each sample is processed once, whatever the chunks it arrives in."""

    def __init__(
        self,
        settings: FeatureSettings,
        n_channels: int,
        rate: float,
        calibration: Calibration | None = None,
    ) -> None:
        limits.require_signal(n_channels, rate)
        limits.require_tensor(n_channels * settings.n_bands * settings.hops_per_window)
        calibration = calibration or Calibration.neutral(n_channels, settings.n_bands)
        self.clock = ClockWatch(settings, rate)
        self.channels = ChannelWatch(settings, calibration, rate)
        self._settings, self._rate = settings, rate
        self._bank = FilterBank(settings, n_channels, rate)
        self._ring = RingBuffer(_RING_HOPS * settings.hop_end(1, rate), n_channels)
        self._cleaner = Cleaner(settings, n_channels, rate)
        self._sliding = SlidingTensor(settings, calibration)
        self._n_unusable = int((~calibration.usable).sum())
        self._most_failed = MOST_MASKED * (n_channels - self._n_unusable)
        self._settle_hops = settings.hops_in(SETTLE_SECONDS)
        self._hops = 0
        self._n_samples = 0
        self._hop_length = settings.hop_end(1, rate)
        self._trouble = Status.WARMING_UP
        self._clean_from = settings.hops_per_window + self._settle_hops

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

        if (age := self.clock.step(time, len(block))) is not None:
            self._spoil(Status.GAP, self._settle_hops - age)
        if n_failed > self._most_failed:
            self._spoil(Status.ARTEFACT, 0)  # a mask already outlasts the filters' ringing
        spoiled, suspicious = self._hops < self._clean_from, self.clock.suspicious
        status = self._trouble if spoiled else _OK
        if suspicious and status != Status.WARMING_UP:
            status = Status.GAP

        tensor = self._sliding.step(
            log_power,
            channels.masked,
            0 < n_failed <= self._most_failed,
            not (spoiled or suspicious),
        )
        return Hop(self._hops, time, self._n_samples, tensor, status, n_failed)

    def _spoil(self, trouble: Status, settle_hops: int) -> None:
        """No frame is ok until this hop, and the ringing after it, have left the window."""
        clean_from = self._hops + settle_hops + self._settings.hops_per_window
        if clean_from >= self._clean_from:
            self._trouble, self._clean_from = trouble, clean_from
