"""A decoding session put together: its source, its loop, and everything that the frames go to."""

import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Self

from rtdecode._core.arrays import Array
from rtdecode._core.channels import left_out_notes
from rtdecode._core.errors import InputError, ModelError, OutputError, RtdecodeError
from rtdecode.decoding.decoder import Decoder, compile_kernels
from rtdecode.decoding.display import Frozen, Scene, Update
from rtdecode.decoding.offline import inputs_of
from rtdecode.decoding.schedule import Schedule
from rtdecode.model.file import save_model
from rtdecode.model.model import Model
from rtdecode.recordings.operator_log import MARKED_BY_HAND, Kind, marks_as_text
from rtdecode.recordings.recording import Recording
from rtdecode.streaming.background import FrameLog
from rtdecode.streaming.controls import Controls
from rtdecode.streaming.discovery import Found, find_stream, require_distinct, require_unused
from rtdecode.streaming.event_log import EventLog
from rtdecode.streaming.feed import Feed
from rtdecode.streaming.follower import Follower
from rtdecode.streaming.inlet import Inlet
from rtdecode.streaming.learning import Learning
from rtdecode.streaming.loop import LiveLoop
from rtdecode.streaming.outlet import FramePublisher, frames_description
from rtdecode.streaming.recorded_pose import RecordedPose
from rtdecode.streaming.recorder import Recorder
from rtdecode.streaming.replay import Replay
from rtdecode.streaming.session_recording import SessionRecording, SharedTap
from rtdecode.streaming.sources import LslSource
from rtdecode.training.in_step import LearningInStep
from rtdecode.training.learner import LearningSettings, require_pose_model


@dataclass(frozen=True)
class Outputs:
    """Nothing is published or written unless it is named here.

    A model that is no better than chance is published only with `allow_chance`. `velocity` adds
    velocities after the other columns of each output. `save` is where a session that learns keeps
    its newest model.
    """

    publish: str | None = None
    csv: Path | None = None
    record: Path | None = None
    force: bool = False
    allow_chance: bool = False
    velocity: bool = False
    save: Path | None = None


class Session(ExitStack):
    """Open it with `live` or `replay` inside a `with`, which closes every file and stream.

    Trouble that must not stop the decoding, such as a full disk, goes to `on_alarm` at once, and
    is kept in `alarms`. A motion stream that stops or returns is only reported. A `log` is stored
    in each recording. While a live session runs, one other thread may start and stop its recording
    and its publishing.
    """

    loop: LiveLoop
    scene: Scene

    def __init__(
        self,
        model: Model,
        outputs: Outputs,
        on_alarm: Callable[[str], None],
        log: EventLog | None = None,
    ) -> None:
        super().__init__()
        if outputs.publish is not None and not outputs.allow_chance:
            _require_better_than_chance(model)
        self.alarms: list[RtdecodeError] = []
        self.notes: list[str] = []
        self.in_step: LearningInStep | None = None  # the learner of a replay
        self._model, self._outputs, self._on_alarm = model, outputs, on_alarm
        self._recorded: Callable[[], Array | None] = lambda: None
        self.recording: SessionRecording | None = None
        self.published_as = ""
        self._publisher: FramePublisher | None = None
        self._log = log
        self._learning: Learning | None = None
        self._followers: list[Follower] = []
        self._masked_by_hand: set[str] = set()
        compile_kernels(model)

    @property
    def controls(self) -> Controls:
        """The hold and the output policy of a live session, which any thread may change."""
        if not self.scene.can_hold:
            raise InputError(
                "A replay follows the controls that were recorded. To change its output, replay "
                "with a model that has another policy."
            )
        return self.loop.controls

    def live(
        self,
        stream: str,
        motion: str | Sequence[str] | None = None,
        learn: LearningSettings | None = None,
        extra: Sequence[str] = (),
        marked: Collection[str] = (),
    ) -> Self:
        """`motion` names any streams to show and record beside the ECoG, and to `learn` from.

        `extra` names streams of numbers or text that are only recorded. Channels that are `marked`
        bad are masked throughout. The `log` stores those marks in each recording.
        """
        model, outputs = self._model, self._outputs
        if extra and not outputs.record:
            raise InputError("`extra` streams are only recorded. Add `record`, or leave them out.")
        if learn:
            require_pose_model(model)
        if learn and not motion:
            raise InputError("`learn` needs the real movement. Name its stream with `motion`.")
        if learn:  # before the streams open, so that no samples wait for it
            self._learning = Learning(model, learn, stream, outputs.save, self._alarm)
            self.callback(self._learning.close)
        found = find_stream(stream, unused=outputs.publish)
        others = [find_stream(n) for n in ([motion] if isinstance(motion, str) else motion or ())]
        extras = [find_stream(name) for name in extra]
        _require_named_once(found, others, extras)
        motion_inlets = [self.enter_context(closing(Inlet(other))) for other in others]
        pose = RecordedPose(motion_inlets, model.target_spec) if motion_inlets else None
        inlet = self.enter_context(closing(Inlet(found)))
        source = LslSource(inlet, model, marked)
        self._marks, self._masked_by_hand = marked, source.marked
        self.notes += source.notes + _notes_on_marks(model, source.marked)
        self.loop = LiveLoop(source, self._live_decoder())
        scene = Scene.of(model, inlet.description.name, inlet.description.simulated)
        self.scene = replace(scene, can_hold=True)
        self._open_sinks(replayed=False)
        self._begin_saving(learn)
        self._inlet, self._found = inlet, found
        self._motion, self._found_motion = [SharedTap(each) for each in motion_inlets], others
        self.callback(self._finish_recording)
        if outputs.record:
            self._open_recording(outputs.record, outputs.force, extras).begin()
        else:
            self._log_marks()
        if pose:
            if learning := self._learning:
                self.controls.learning, learning.hand_over = learning, self.controls.hand_over
                self.loop.on_frame = partial(learning.see_frame, source)
            for each in motion_inlets:
                if learning:
                    learning.listen_to(each, pose.outputs_of(each))
                follower = Follower(each, self._alarm, self._on_alarm, partial(pose.update, each))
                self._followers.append(follower)
                self.callback(follower.close)
            self._recorded = pose.current
        return self

    def replay(
        self, recording: Recording, speed: float, learn: LearningSettings | None = None
    ) -> Self:
        """With `learn`, the model learns in step with the samples, and no controls are repeated."""
        model = self._model
        require_unused(self._outputs.publish)
        source = Replay(inputs_of(model, recording), speed)
        schedule = Schedule(model, replace(recording, controls=()) if learn else recording)
        self.notes += schedule.notes + left_out_notes(model.channels, recording.left_out)
        self.loop = LiveLoop(source, Decoder(model), schedule)
        self.in_step = (
            LearningInStep(model, recording, learn, self._outputs.save) if learn else None
        )
        self._begin_saving(learn)
        if self.in_step:
            self.loop.on_frame = self.in_step.see_frame
        self.scene = Scene.of(model, recording.name, recording.simulated, recording.up)
        poses = recording.positions_if_known(model.target_spec, source.chunk_ends)
        self._recorded = lambda: poses[source.chunk_number]
        self._open_sinks(replayed=True)
        return self

    def show(self, deliver: Callable[[Update | Frozen], None]) -> None:
        """Keep a window up to date."""
        self.callback(Feed(self.loop, deliver, self._recorded, self._annotate, self._alarm).close)

    def run(self, stop: threading.Event, seconds: float | None = None) -> None:
        self.loop.run(stop, seconds)

    def start_recording(self, path: Path, extra: Sequence[str] = ()) -> None:
        """Record to a new file from the next hop on. It ends any recording that is running."""
        extras = [find_stream(name) for name in extra]
        _require_named_once(self._found, self._found_motion, extras)
        self.stop_recording()
        self._open_recording(path, False, extras).begin_at_next_hop()

    def stop_recording(self) -> None:
        """Finish the file, if there is one."""
        recording, self.recording = self.recording, None
        if recording:
            recording.close()

    def start_publishing(self, name: str, allow_chance: bool = False) -> None:
        """Publish from the next hop on, in place of any stream that is being published."""
        if not allow_chance:
            _require_better_than_chance(self._model)
        self.stop_publishing()
        require_unused(name)
        self._publish(name, replayed=False)

    def stop_publishing(self) -> None:
        """Close the published stream, if there is one."""
        publisher, self._publisher, self.published_as = self._publisher, None, ""
        if publisher:
            self.loop.remove_sink(publisher)
            self.loop.finish_hop()
            publisher.close()

    def _live_decoder(self) -> Decoder:
        return Decoder(self._model)

    def _add_own_streams(self, recorder: Recorder) -> None:
        """A task has some."""

    def _publish(self, name: str, replayed: bool) -> None:
        self._publisher = FramePublisher(self._model, name, replayed, self._outputs.velocity)
        self.loop.add_sink(self._publisher)
        self.published_as = name

    def _open_recording(self, path: Path, force: bool, extras: list[Found]) -> SessionRecording:
        velocity = self._outputs.velocity
        frames = frames_description(self._model, self.published_as or "rtdecode", velocity)
        recording = SessionRecording(
            self.loop, self._inlet, self._motion, self._alarm, self._on_alarm
        )
        try:
            recording.open(path, force, extras, frames, velocity, self._log, self._add_own_streams)
        except BaseException:
            recording.close()
            raise
        self._log_marks()
        self.recording = recording
        return recording

    def _log_marks(self) -> None:
        if self._log and self._marks:
            self._log.add(Kind.MARKED, marks_as_text(self._marks))

    def _finish_recording(self) -> None:
        """The samples that were still waiting go into the file too."""
        try:
            if self.recording:
                self._inlet.drain()
        finally:
            self.stop_recording()

    def _begin_saving(self, learn: LearningSettings | None) -> None:
        """The first model is saved at once, so that a path that cannot be written shows now."""
        if self._outputs.save:
            if not learn:
                raise InputError("`save` keeps what is learned. Add `learn`, or leave it out.")
            save_model(self._model, self._outputs.save, self._outputs.force)

    def _open_sinks(self, replayed: bool) -> None:
        model, outputs = self._model, self._outputs
        self.callback(self.stop_publishing)
        if outputs.publish is not None:
            self._publish(outputs.publish, replayed)
        if outputs.csv:
            log = FrameLog(
                outputs.csv, model.coordinates, outputs.force, self._alarm, outputs.velocity
            )
            self.callback(log.close)
            self.loop.sinks.append(log)

    def _alarm(self, error: RtdecodeError) -> None:
        self.alarms.append(error)
        kept = " What was written so far is readable." if isinstance(error, OutputError) else ""
        self._on_alarm(f"{error}{kept} Decoding goes on.")

    def _annotate(self, update: Update) -> Update:
        recording = self.recording
        followers = [*self._followers, *(recording.followers if recording else ())]
        troubles = [*map(str, self.alarms[-1:]), *(f.trouble for f in followers if f.trouble)]
        marked = self._masked_by_hand.intersection(update.faults)
        return replace(
            update,
            faults=update.faults | dict.fromkeys(marked, MARKED_BY_HAND),
            recording_seconds=recording.seconds if recording else None,
            alarm=" ".join(troubles),
        )


def _notes_on_marks(model: Model, marked: set[str]) -> list[str]:
    """The decoder cannot tell a mark from a fault, so it would blame the amplifier for many."""
    read = set(compress(model.channels, model.alignment.usable))
    n_marked = len(read & marked)
    if n_marked <= model.recipe.channel_checks.most_masked * len(read):
        return []
    return [
        f"{n_marked} of the model's {len(read)} channels are marked bad. That is too many to mask, "
        "and will look like an artefact. Unmark some, or train without them."
    ]


def _require_named_once(ecog: Found, motion: list[Found], extra: list[Found]) -> None:
    """The ECoG's stream may carry the motion too."""
    require_distinct([*motion, *extra])
    require_distinct([ecog, *extra])


def _require_better_than_chance(model: Model) -> None:
    training = model.training
    if not training.beats_chance:
        raise ModelError(
            f"This model is no better than chance (cross-validated r = {training.cv_r:.2f}, and "
            f"chance reaches {training.chance_r:.2f}), so its frames are not published. Train a "
            "better one. To try it regardless, with nothing attached that could do harm, use "
            "`allow_chance`."
        )
