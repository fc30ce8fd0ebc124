"""The one path from samples to frames."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from rtdecode.confidence import recent_share
from rtdecode.errors import InputError, MismatchError, require_type
from rtdecode.features.channels import FAULTS, UNUSABLE
from rtdecode.features.familiarity import summarise
from rtdecode.features.stream import FeatureStream, Hop
from rtdecode.frame import Frame, Status
from rtdecode.gate import is_open
from rtdecode.model import Model

MOST_LOST_USAGE = 0.15  # summed over the masked channels; it costs about half as much in r


class Decoder:
    """Turns ECoG into frames. It knows no clock, socket or file, and counts hops in samples.

    Frames do not depend on how the samples are chunked, nor on any later sample.

    >>> decoder = Decoder(model)                    # doctest: +SKIP
    >>> frames = decoder.push(samples, timestamps)  # doctest: +SKIP
    """

    def __init__(self, model: Model) -> None:
        require_type(model, Model, "load_model")
        self.model = model
        self.tensor = np.zeros(model.tensor_shape, np.float32)  # the newest, for display
        self._features = FeatureStream(
            model.features, len(model.channels), model.rate, model.calibration
        )
        self._position = model.mean_pose.astype(np.float64)
        # At this weight the filter's mean delay is exactly `smoothing_seconds`.
        self._kept = model.smoothing_seconds / (
            model.smoothing_seconds + model.features.hop_seconds
        )
        self._recent = self._position.copy()
        self._recent_share = recent_share(model.features.hop_seconds)
        self._gate_was_open, self._last_good_hop = True, -1
        self._lost_usage = 0.0
        self._lost_decay = math.exp(-2 / model.features.hops_per_window)
        self._masked: tuple[str, ...] = ()

    def push(self, samples: ArrayLike, timestamps: ArrayLike) -> list[Frame]:
        """Take (n, channels) in microvolts and (n,) in seconds, and return the frames completed."""
        return [frame for _, frame in self.steps(samples, timestamps)]

    def steps(self, samples: ArrayLike, timestamps: ArrayLike) -> Iterator[tuple[int, Frame]]:
        """`push` a frame at a time, each with the index of its newest sample. Run it to its end."""
        samples, timestamps = np.asarray(samples), np.asarray(timestamps, np.float64)
        if samples.size == 0 and timestamps.size == 0:
            return
        if samples.ndim != 2 or samples.shape[1] != len(self.model.channels):
            raise MismatchError(
                f"The samples have shape {samples.shape}, and the model needs "
                f"(n, {len(self.model.channels)}): a column for each of model.channels."
            )
        if timestamps.shape != samples.shape[:1] or not math.isfinite(timestamps.sum()):
            raise InputError(
                f"{len(samples)} samples need as many finite timestamps, in seconds, and these "
                f"have shape {timestamps.shape} or hold NaN."
            )
        for hop in self._features.push(samples, timestamps):
            yield hop.n_samples - 1, self._frame(hop)

    def hold(self, time: float, status: Status = Status.STALLED) -> Frame:
        """A frame that repeats the last good position. It changes nothing in the decoder."""
        return Frame(time, self._position.copy(), status, 0.0, self._masked)

    @property
    def samples_wanted(self) -> int:
        """How many more samples the next frame needs."""
        return self._features.samples_wanted

    @property
    def gaps(self) -> int:
        """How many times samples were lost or the clock stepped."""
        return self._features.clock.breaks

    @property
    def faults(self) -> dict[str, str]:
        """The channels that are masked for the moment, and why."""
        fault = self._features.channels.fault
        failed = np.flatnonzero((fault > 0) & (fault != UNUSABLE))
        return {self.model.channels[c]: FAULTS[fault[c]] for c in failed}

    def _frame(self, hop: Hop) -> Frame:
        self.tensor = hop.tensor
        # A recovered channel's stand-in values take a window to leave the tensor.
        self._lost_usage *= self._lost_decay
        self._masked = ()
        if hop.n_failed:
            self._masked = tuple(self.faults)
            lost = self.model.usage.channels @ self._features.channels.masked
            self._lost_usage = max(self._lost_usage, float(lost))

        if hop.status != Status.OK:
            return self.hold(hop.time, hop.status)
        if self._lost_usage > MOST_LOST_USAGE:
            return self.hold(hop.time, Status.BAD_CHANNELS)
        summary = summarise(hop.tensor)
        if not (familiarity := self.model.familiarity(summary)) > 0:
            return self.hold(hop.time, Status.UNFAMILIAR)
        position = self.model.predictor.predict_one(hop.tensor)
        confidence = self.model.error_model.confidence(
            summary, position, self._recent, self._recent_share
        )
        if not confidence > 0:
            return self.hold(hop.time, Status.UNFAMILIAR)

        if gate := self.model.gate:
            opened = is_open(gate.log_odds.predict_one(hop.tensor)[0], self._gate_was_open)
            # The first good frame after trouble always gets through: the held pose is stale.
            resting = not opened and hop.number == self._last_good_hop + 1
            position = self._position if resting else position
            self._gate_was_open, self._last_good_hop = opened, hop.number
        if self._kept and position is not self._position:
            position = self._kept * self._position + (1 - self._kept) * position
        self._position = position
        confidence *= familiarity * (1 - self._lost_usage / MOST_LOST_USAGE)
        return Frame(hop.time, position.copy(), Status.OK, confidence, self._masked)


def compile_kernels(model: Model) -> None:
    """Run all of a model's compiled code once, so that none is compiled while samples wait."""
    n = model.features.hop_end(2, model.rate)
    Decoder(model).push(np.zeros((n, len(model.channels))), np.arange(n) / model.rate)
    tensor = np.zeros(model.tensor_shape, np.float32, order="F")
    model.familiarity(summary := summarise(tensor))
    position = model.predictor.predict_one(tensor)
    model.error_model.confidence(summary, position, np.zeros(len(position)), 0.0)
