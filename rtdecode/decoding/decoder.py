"""The one path from samples to frames."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import compress
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from rtdecode._core.arrays import Array, require_shape
from rtdecode._core.errors import InputError, MismatchError, require_type
from rtdecode._core.frame import REST, USUAL_REASONS, Frame, Status
from rtdecode._core.state import Pinned
from rtdecode.checks.samples import BRIDGED, FAULTS, Losses
from rtdecode.checks.warm_up import compile_rig_checks
from rtdecode.decoding.back_stages import (
    HAS_MASKED,
    NEEDS_HELP,
    OUT_OF_SAMPLES,
    ROW,
    UNFAMILIAR,
    UNUSUAL_INPUT,
    BackStages,
    Batch,
    as_frame,
    parts_of,
    pinned_hops,
    take_due_check,
)
from rtdecode.decoding.following import DriftFollower
from rtdecode.decoding.front_end import FrontEnd, Measurements, as_input
from rtdecode.decoding.front_stages import JUDGE, OK, SHIFT
from rtdecode.decoding.in_python import PythonPredictors, require_runnable
from rtdecode.model.model import Model, require_interchangeable
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.recordings.controls import Guidance

_ARRAY, _SINGLE, _DOUBLE = np.ndarray, np.dtype(np.float32), np.dtype(np.float64)


class Decoder:
    """Turns ECoG into frames. It knows no clock, socket or file, and counts hops in samples.

    Frames do not depend on how the samples are chunked, nor on any later sample. A decoder
    belongs to one thread.

    Parameters
    ----------
    model : Model

    Attributes
    ----------
    lost : tuple of str
        The channels that have been masked for some seconds, and have not yet recovered. A session
        refits the model without them.
    """

    _run: Callable[..., tuple[int, int, int]]  # `run_hops`, with the stages filled in

    def __init__(self, model: Model) -> None:
        require_type(model, Model, "load_model")
        require_runnable(model)
        self._model, self._n_channels = model, len(model.channels)
        self._front_end = FrontEnd(model.recipe, model.alignment, model.mapping)
        self._follower = DriftFollower(model, self._front_end.block_seconds)
        self.lost = model.mapping.ignored
        self._losses = Losses(np.isin(model.channels, self.lost), self._front_end.block_seconds)
        self.guidance, self._states = Guidance(), model.states or (REST,)
        self._masked: tuple[str, ...] = ()  # in the newest frame that had any
        self._reason = ""  # for any problem with the rig
        self._set_stages(None)
        compile_rig_checks()

    @property
    def operator_hold(self) -> bool:
        """While it is true the pose stands still, and frames that would be ok are "held"."""
        return bool(self._back.now.is_held)

    @operator_hold.setter
    def operator_hold(self, held: bool) -> None:
        self._back.now.is_held = bool(held)

    @property
    def tensor(self) -> Array:
        """The newest features, of shape (n_channels, n_features, n_bins)."""
        return self._front_end.tensor

    @property
    def model(self) -> Model:
        """The model in use."""
        return self._model

    def set_model(self, model: Model) -> None:
        """Decode with another model from the next hop on, with no new warm-up.

        The filters' state and the past window are kept, and the pose moves to the new model's
        within the speed limit. The output policy stays the running one: `set_output` changes that.

        Parameters
        ----------
        model : Model
            It must have the channels, rate, features and targets of the present one. Its method,
            blocks, bad channels, lead and running baseline may differ.
        """
        require_type(model, Model, "load_model")
        require_interchangeable(self._model, model)
        require_runnable(model)
        if model.output != self._model.output:
            model = replace(model, output=self._model.output)
        self._begin_change()
        self._model = model
        self._follower.set_model(model)
        today = replace(model.alignment, centre=model.alignment.centre + self._follower.shift)
        self._front_end.configure(model.recipe, today, model.mapping)
        self._set_stages(self._back)

    def set_output(self, policy: OutputPolicy) -> None:
        """Change the limits, smoothing or gate from the next hop on. The pose does not jump.

        Parameters
        ----------
        policy : OutputPolicy
            To change one setting, pass `dataclasses.replace(decoder.model.output, ...)`.
        """
        require_type(policy, OutputPolicy, "OutputPolicy(...)")
        model = replace(self._model, output=policy)
        self._begin_change()
        self._model = model
        self._set_stages(self._back)

    def guide(self, guidance: Guidance) -> None:
        """For a task: let the computer help the cursor, from the next hop on.

        Parameters
        ----------
        guidance : Guidance
        """
        if guidance != self.guidance:
            if guidance.target is not None:
                require_shape("the target", guidance.target, (len(self._model.coordinates),))
            self._back.cursor.guide(guidance.target, guidance.assistance)
            self.guidance = guidance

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
        frames, (taken, n_frames, stopped_for) = [], (0, 0, UNUSUAL_INPUT)
        if (
            type(samples) is type(timestamps) is _ARRAY
            and samples.dtype is _SINGLE
            and timestamps.dtype is _DOUBLE
            and samples.ndim == 2
            and timestamps.ndim == 1
        ):  # as nearly always. Compiled code checks the rest, in far less time.
            taken, n_frames, stopped_for = self._run(samples, timestamps, 0, self._most_frames)
        if stopped_for == UNUSUAL_INPUT:
            samples, timestamps = self._checked(samples, timestamps)
        while True:
            for parts in self._parts[:n_frames]:
                frames.append(as_frame(parts, self._masked, self._reason, self._states))
            if stopped_for == OUT_OF_SAMPLES:
                return frames
            taken, n_frames, stopped_for = self._advance(
                samples, timestamps, taken, self._most_frames
            )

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
        samples, timestamps = self._checked(samples, timestamps)
        taken, stopped_for = 0, NEEDS_HELP
        while taken < len(samples) or stopped_for == NEEDS_HELP:
            taken, n_frames, stopped_for = self._advance(samples, timestamps, taken, 1)
            if n_frames:
                yield (
                    int(self._frames[0, ROW]),
                    as_frame(self._parts[0], self._masked, self._reason, self._states),
                )

    def batches(
        self, samples: ArrayLike, timestamps: ArrayLike, one_by_one: bool = False
    ) -> Iterator[Batch]:
        """Like `steps`, but as numbers and several frames at a time, for long recordings.

        Parameters
        ----------
        samples : array of shape (n, n_channels)
        timestamps : array of shape (n,)
        one_by_one : bool, default False

        Yields
        ------
        Batch
        """
        samples, timestamps = self._checked(samples, timestamps)
        taken, stopped_for, most = 0, NEEDS_HELP, 1 if one_by_one else self._most_frames
        while stopped_for != OUT_OF_SAMPLES:
            taken, n_frames, stopped_for = self._advance(samples, timestamps, taken, most)
            if n_frames:
                masked = self._masked if self._frames[0, HAS_MASKED] else ()
                yield Batch(self._frames[:n_frames].copy(), masked, self._reason, self._states)

    def catch_up(self) -> None:
        """Run any slower checks that are due, so that the next frame need not wait for them.

        `steps` leaves them until its last frame has been sent on. Calling this changes no frame.
        """
        front_end, (hop, has_pose, status, n_failed) = self._front_end, self._take_due_check()
        if not hop:
            return
        front_end.check(hop)
        if front_end.is_time_to(JUDGE, hop):
            self._reason = front_end.rig.problem.reason if front_end.rig.problem else ""
            self._follow_drift(has_pose, status)
            if status == OK and (n_failed or not self._losses.is_idle):
                self._follow_losses()
        if front_end.is_time_to(SHIFT, hop) and front_end.stages.found.is_shift_due:
            front_end.stages.found.is_shift_due = False
            self._follower.estimate()
            front_end.recentre(self._model.alignment.centre + self._follower.shift)
            self._back.now.added_error = self._follower.added_error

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
        position, reason = (
            self._back.output.position.copy(),
            reason or USUAL_REASONS.get(status, ""),
        )
        masked = self._masked if self._front_end.stages.found.n_failed else ()
        now, still = self._back.states.now, np.zeros(len(position))
        return Frame(
            time,
            position,
            status,
            0.0,
            masked,
            still,
            reason,
            self._states[now.state],
            int(now.presses),
        )

    @property
    def n_samples(self) -> int:
        """How many samples the frames so far were made of."""
        return int(self._front_end.stages.ring.now.n_samples)

    @property
    def samples_wanted(self) -> int:
        """How many more samples the next frame needs."""
        return self._front_end.stages.ring.n_wanted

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
        return int(self._front_end.stages.clock.now.breaks)

    @property
    def faults(self) -> dict[str, str]:
        """The channels that are masked for the moment, and why."""
        fault = self._front_end.stages.channels.fault
        failed = np.flatnonzero((fault > 0) & self._model.alignment.usable)
        return {self._model.channels[c]: FAULTS[fault[c]] for c in failed}

    def _follow_drift(self, has_pose: bool, status: int) -> None:
        # Nothing is learned of drift from input that has failed a check. But a day's drift can
        # itself be what stops the output, and would then never be corrected.
        front_end, pose = self._front_end, self._decoded_pose if has_pose else None
        if status == UNFAMILIAR and front_end.rig.may_be_drift and not self._follower.knows_today:
            pose = self._back.output.position
        if self._follower.step(pose, front_end.block.features, front_end.block.valid):
            front_end.stages.found.is_shift_due = True

    def _follow_losses(self) -> None:
        usable, channels = self._model.alignment.usable, self._front_end.stages.channels
        is_failing = channels.masked & usable & (channels.fault != BRIDGED)  # that can be mended
        self._losses.step(is_failing, self._front_end.rig.is_unusual)
        self.lost = tuple(compress(self._model.channels, self._losses.is_lost & usable))

    def _begin_change(self) -> None:
        """Until `_set_stages`, the stages may not fit each other, and so they must not run."""
        if self._run is _refuse_to_run:
            _refuse_to_run()
        self.catch_up()
        self._run = _refuse_to_run

    def _set_stages(self, earlier: BackStages | None) -> None:
        front = self._front_end.stages
        self._front_end.block_meter()  # now, and not while samples wait
        self._back: BackStages = BackStages.of(
            self._model, front, earlier, self._model.features.hop_seconds
        )
        self._in_python: PythonPredictors = PythonPredictors(
            self._model, self._back, earlier and self._in_python
        )
        self._back.now.added_error = self._follower.added_error
        self._frames, self._most_frames = self._back.frames, len(self._back.frames)
        self._parts = [parts_of(row) for row in self._frames]
        self._decoded_pose = self._back.movement[: len(self._model.coordinates)]
        self._take_due_check = Pinned.of(
            take_due_check, (self._back.now, front.found, front.ring.now)
        )
        self._run = pinned_hops(front, self._back)

    def _advance(
        self, samples: Any, timestamps: Any, first: int, most: int
    ) -> tuple[int, int, int]:
        """Call `run_hops` once, and do any work that it waits for before a frame."""
        self.catch_up()
        result = self._run(samples, timestamps, first, most)
        if result[1:] == (0, NEEDS_HELP):
            self._help_hop()
        if result[2] == UNUSUAL_INPUT:
            raise _bad_timestamps(samples, timestamps)
        return result

    def _checked(self, samples: ArrayLike, timestamps: ArrayLike) -> tuple[Array, Array]:
        samples, timestamps = as_input(samples, timestamps)
        if samples.size == 0 and timestamps.size == 0:
            return np.empty((0, self._n_channels), _SINGLE), np.empty(0)
        if samples.ndim != 2 or samples.shape[1] != self._n_channels:
            raise MismatchError(
                f"The samples have shape {samples.shape}, and the model needs "
                f"(n, {self._n_channels}): a column for each of model.channels."
            )
        if timestamps.shape != samples.shape[:1]:
            raise _bad_timestamps(samples, timestamps)
        return samples, timestamps

    def _help_hop(self) -> None:
        """Between a hop's bin and its frame. It may be repeated."""
        front_end, back, found = self._front_end, self._back, self._front_end.stages.found
        front_end.help_hop()
        if found.status == OK and back.needs_python:
            self._in_python.predict(front_end)
        if found.n_failed:
            self._masked = tuple(self.faults)
        back.now.waits_for = 0


def _refuse_to_run(*arguments: object) -> NoReturn:
    raise InputError("This decoder was interrupted while its model changed. Make a new Decoder.")


def _bad_timestamps(samples: Array, timestamps: Array) -> InputError:
    return InputError(
        f"{len(samples)} samples need as many finite timestamps, in seconds, and these "
        f"have shape {timestamps.shape} or hold NaN."
    )


def compile_kernels(model: Model) -> None:
    """Run all of a model's compiled code once, so that none is compiled while samples wait."""
    decoder, checks = Decoder(model), model.recipe.rig_checks
    n = round(model.rate * (2 * checks.block_seconds + model.features.hop_seconds)) + 1
    decoder.push(np.zeros((n, len(model.channels))), np.arange(n) / model.rate)
    assert decoder.samples_wanted
    decoder._in_python.predict(decoder._front_end)
