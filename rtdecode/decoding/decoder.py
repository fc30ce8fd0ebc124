"""The one path from samples to frames."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError, MismatchError, require_type
from rtdecode._core.frame import USUAL_REASONS, Frame, Status
from rtdecode.decoding.confidence import Confidence
from rtdecode.decoding.cursor import CursorStage
from rtdecode.decoding.following import DriftFollower
from rtdecode.decoding.front_end import FrontEnd, Hop, Measurements
from rtdecode.decoding.output import OutputStage
from rtdecode.model.model import Model, require_interchangeable
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.predictors.dynamics import Memory
from rtdecode.quality.channel_faults import FAULTS
from rtdecode.quality.clock import ForwardTime
from rtdecode.quality.lost_importance import LostImportance
from rtdecode.quality.novelty import NoveltyCheck, summarise
from rtdecode.recordings.controls import Guidance

_OK = Status.OK  # looking up an enum's member takes a measurable part of a hop


class Decoder:
    """Turns ECoG into frames. It knows no clock, socket or file, and counts hops in samples.

    Frames do not depend on how the samples are chunked, nor on any later sample. A decoder
    belongs to one thread.

    Parameters
    ----------
    model : Model

    Attributes
    ----------
    operator_hold : bool
        While it is true the pose stands still, and frames that would be ok are "held".
    tensor : array of shape (n_channels, n_features, n_bins)
        The newest features, which later hops overwrite.
    """

    def __init__(self, model: Model) -> None:
        require_type(model, Model, "load_model")
        self._model = model
        self.tensor = np.zeros(model.tensor_shape, np.float32)
        self._front_end = FrontEnd(model.recipe, model.alignment, model.mapping.imputer)
        self._lost_importance = LostImportance(model.features)
        self._memory: Memory | None = None
        self._set_dynamics()
        self._follower = DriftFollower(model, self._front_end.block_seconds)
        self._novelty = NoveltyCheck(model.features.hop_seconds)
        self._time = ForwardTime()
        self.operator_hold = False
        self._masked: tuple[str, ...] = ()
        self._has_decoded = False
        self.guidance = Guidance()
        self._start_at_mean_pose()

    @property
    def model(self) -> Model:
        """The model in use."""
        return self._model

    def set_model(self, model: Model) -> None:
        """Decode with another model from the next hop on, with no new warm-up.

        The filters' state and the past window are kept, and the pose moves to the new model's
        within the speed limit.

        Parameters
        ----------
        model : Model
            It must have the channels, rate, features and targets of the present one. Its method,
            blocks, bad channels, lead, running baseline and output policy may differ.
        """
        require_type(model, Model, "load_model")
        require_interchangeable(self._model, model)
        self._model = model
        self._follower.set_model(model)
        today = replace(model.alignment, centre=model.alignment.centre + self._follower.shift)
        self._front_end.configure(model.recipe, today, model.mapping.imputer)
        self._set_dynamics()
        self._output.configure(model.mapping, model.output)
        if not self._has_decoded:
            self._start_at_mean_pose()

    def set_output(self, policy: OutputPolicy) -> None:
        """Change the limits, smoothing or gate from the next hop on. The pose does not jump.

        Parameters
        ----------
        policy : OutputPolicy
            To change one setting, pass `dataclasses.replace(decoder.model.output, ...)`.
        """
        require_type(policy, OutputPolicy, "OutputPolicy(...)")
        self._model = replace(self._model, output=policy)
        self._output.configure(self._model.mapping, policy)

    def guide(self, guidance: Guidance) -> None:
        """For a task: let the computer help the cursor, from the next hop on.

        Parameters
        ----------
        guidance : Guidance
        """
        self.guidance = guidance
        if isinstance(self._output, CursorStage):
            self._output.guide(guidance.target, guidance.assistance)

    def measurements(self) -> Measurements:
        """For a task: what the checks saw in the newest hop, from which it learns their limits.

        Returns
        -------
        Measurements
        """
        return self._front_end.measurements()

    def push(self, samples: ArrayLike, timestamps: ArrayLike) -> list[Frame]:
        """Take any number of samples, and return the frames that they complete.

        Parameters
        ----------
        samples : array of shape (n, n_channels)
            In microvolts, in the order of `model.channels`.
        timestamps : array of shape (n,)
            In seconds.

        Returns
        -------
        list of Frame
            One for each hop, oldest first.
        """
        return [frame for _, frame in self.steps(samples, timestamps)]

    def steps(self, samples: ArrayLike, timestamps: ArrayLike) -> Iterator[tuple[int, Frame]]:
        """Like `push`, but a frame at a time. Samples are lost unless it is run to its end.

        Parameters
        ----------
        samples : array of shape (n, n_channels)
        timestamps : array of shape (n,)

        Yields
        ------
        row : int
            The frame's newest sample, counted from the first that this decoder was given.
        frame : Frame
        """
        samples, timestamps = np.asarray(samples), np.asarray(timestamps, np.float64)
        if samples.size == 0 and timestamps.size == 0:
            return
        if samples.ndim != 2 or samples.shape[1] != len(self._model.channels):
            raise MismatchError(
                f"The samples have shape {samples.shape}, and the model needs "
                f"(n, {len(self._model.channels)}): a column for each of model.channels."
            )
        if timestamps.shape != samples.shape[:1] or not math.isfinite(timestamps.sum()):
            raise InputError(
                f"{len(samples)} samples need as many finite timestamps, in seconds, and these "
                f"have shape {timestamps.shape} or hold NaN."
            )
        for hop in self._front_end.push(samples, timestamps):
            yield hop.n_samples - 1, self._frame(hop)

    def hold(self, time: float, status: Status = Status.STALLED, reason: str = "") -> Frame:
        """Make a frame that repeats the last good position, and change nothing in the decoder.

        Parameters
        ----------
        time : float
        status : Status
        reason : str, optional
            By default, the usual one for that status.

        Returns
        -------
        Frame
        """
        position, reason = self._output.position.copy(), reason or USUAL_REASONS.get(status, "")
        return Frame(time, position, status, 0.0, self._masked, np.zeros(len(position)), reason)

    @property
    def n_samples(self) -> int:
        """How many samples the frames so far were made of."""
        return self._front_end.n_samples

    @property
    def samples_wanted(self) -> int:
        """How many more samples the next frame needs."""
        return self._front_end.samples_wanted

    @property
    def drift(self) -> float:
        """How far the features have moved since training; it builds up over a minute of movement.

        It is the error that this would cause without alignment, in standard deviations of the pose.
        """
        return self._follower.drift

    @property
    def shift(self) -> Array:
        """What alignment now adds to `model.alignment.centre`, (n_features, n_channels)."""
        return self._follower.shift

    @property
    def gain_correction(self) -> Array:
        """What each channel is now multiplied by, to give it the gain that it had in training."""
        return self._front_end.rig.correction.copy()

    @property
    def gaps(self) -> int:
        """How many times samples were lost or the clock stepped."""
        return self._front_end.clock.breaks

    @property
    def faults(self) -> dict[str, str]:
        """The channels that are masked for the moment, and why."""
        fault = self._front_end.channels.fault
        failed = np.flatnonzero((fault > 0) & self._model.alignment.usable)
        return {self._model.channels[c]: FAULTS[fault[c]] for c in failed}

    def _set_dynamics(self) -> None:
        """The past poses are as good for a new second stage as for the old one."""
        dynamics, earlier = self._model.mapping.dynamics, self._memory
        self._memory = Memory(dynamics, self._model.features.hop_seconds) if dynamics else None
        if self._memory and earlier:
            self._memory.go_on_from(earlier)

    def _start_at_mean_pose(self) -> None:
        model = self._model
        self._confidence = Confidence(model.mapping.mean_pose, model.features.hop_seconds)
        stage = CursorStage if model.mapping.steering else OutputStage
        self._output = stage(model.mapping, model.output, model.features.hop_seconds)
        self.guide(self.guidance)

    def _frame(self, hop: Hop) -> Frame:
        """The stages after the front end, in order. Each may end in a frame that is not ok."""
        recipe, mapping, self.tensor = self._model.recipe, self._model.mapping, hop.tensor
        intact = self._intact_share(hop)
        if hop.status is not _OK:
            return self._distrusted(hop, hop.status)
        if intact <= 0:
            return self._distrusted(hop, Status.BAD_CHANNELS)

        summary = summarise(hop.tensor, recipe.filters.rows["power"])
        if not (familiarity := self._novelty.step(mapping.novelty, recipe.hysteresis, summary)) > 0:
            return self._distrusted(hop, Status.UNFAMILIAR)

        decoded = mapping.predictor.predict_one(hop.tensor)
        self._follow_drift(decoded)
        if self._memory:
            decoded = self._memory.step(decoded, hop.tensor)
        health = intact * familiarity * self._front_end.rig.health
        confidence = self._confidence.step(
            mapping.error_model,
            mapping.mean_pose,
            summary,
            decoded,
            health,
            self._follower.added_error,
        )
        if not confidence > 0:
            return self._distrusted(hop, Status.UNFAMILIAR)
        if (time := self._time.step(recipe.clock_checks, hop.time)) is None:
            return self._distrusted(hop, Status.GAP)

        self._front_end.may_adapt = True
        if self.operator_hold:
            self._output.hold()
            return self.hold(hop.time, Status.HELD)
        gate = mapping.gate.log_odds if mapping.gate and self._model.output.gate else None
        gate = mapping.steering.effort if mapping.steering else gate
        velocity = self._output.step(decoded, gate.predict_one(hop.tensor)[0] if gate else None)
        self._has_decoded = True
        return Frame(time, self._output.position.copy(), _OK, confidence, self._masked, velocity)

    def _follow_drift(self, decoded: Array | None) -> None:
        """`decoded` is `None` for input that has failed a check, from which nothing is learned."""
        if (block := self._front_end.take_block_features()) and self._follower.step(
            decoded, *block
        ):
            self._front_end.recentre(self._model.alignment.centre + self._follower.shift)

    def _intact_share(self, hop: Hop) -> float:
        """1 with no channel masked, and 0 once the masked ones matter too much."""
        self._masked = tuple(self.faults) if hop.n_failed else ()
        masked = self._front_end.channels.masked if hop.n_failed else None
        lost = self._lost_importance.step(self._model.mapping.importance.channels, masked)
        return 1 - lost / self._model.recipe.channel_checks.most_lost_importance

    def _distrusted(self, hop: Hop, status: Status) -> Frame:
        if hop.status is _OK:  # the front end knows of its own troubles
            self._front_end.may_adapt = False
        self._follow_drift(None)
        if self._memory:
            self._memory.forget()
        self._output.hold()
        return self.hold(hop.time, status, hop.reason)


def compile_kernels(model: Model) -> None:
    """Run all of a model's compiled code once, so that none is compiled while samples wait."""
    decoder, n_channels = Decoder(model), len(model.channels)
    n = model.features.hop_end(
        model.features.hops_in(model.recipe.rig_checks.block_seconds), model.rate
    )
    decoder.push(np.zeros((n, n_channels)), np.arange(n) / model.rate)
    decoder._front_end.rig.compile_kernels()

    tensor, mapping = np.zeros(model.tensor_shape, np.float32, order="F"), model.mapping
    decoder._novelty.step(
        mapping.novelty,
        model.recipe.hysteresis,
        summary := summarise(tensor, model.recipe.filters.rows["power"]),
    )
    position = mapping.predictor.predict_one(tensor)
    if decoder._memory:
        position = decoder._memory.step(position, tensor)
    decoder._confidence.step(mapping.error_model, mapping.mean_pose, summary, position, 1.0, 0.0)
    decoder._output.step(
        position, mapping.gate.log_odds.predict_one(tensor)[0] if mapping.gate else 0.0
    )
