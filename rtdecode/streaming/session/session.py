"""A session put together: its source, any decoder, its observers and its commands."""

import gc
import math
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Self, cast

from threadpoolctl import threadpool_limits

from rtdecode._core.arrays import Array
from rtdecode._core.channels import left_out_notes
from rtdecode._core.errors import InputError, ModelError, OutputError, RtdecodeError
from rtdecode._core.words import listed
from rtdecode.decoding.decoder import Decoder, compile_kernels
from rtdecode.decoding.display import Frozen, Scene, Update
from rtdecode.decoding.offline import inputs_of, other_subject_notes
from rtdecode.decoding.schedule import Schedule
from rtdecode.model.file import save_model
from rtdecode.model.model import Model
from rtdecode.recordings.operator_log import Kind, marks_as_text
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.subjects import one_subject, strangers, subject_code
from rtdecode.streaming.lsl.discovery import Found, find_stream, require_distinct, require_unused
from rtdecode.streaming.lsl.follower import Follower
from rtdecode.streaming.lsl.inlet import Inlet
from rtdecode.streaming.lsl.outlet import FramePublisher
from rtdecode.streaming.recorded_pose import RecordedPose
from rtdecode.streaming.replay import Replay
from rtdecode.streaming.session.background import FrameLog
from rtdecode.streaming.session.commands import (
    Centre,
    Hold,
    Mark,
    Note,
    Publish,
    Record,
    Release,
    SetOutput,
    Stop,
)
from rtdecode.streaming.session.controls import Controls
from rtdecode.streaming.session.cursor import Centring
from rtdecode.streaming.session.feed import Feed, SessionState
from rtdecode.streaming.session.learning import Learning
from rtdecode.streaming.session.log import Entry, EventLog, Journal
from rtdecode.streaming.session.loop import LiveLoop
from rtdecode.streaming.session.observers import Observers
from rtdecode.streaming.session.recording import SessionRecording
from rtdecode.streaming.session.switch import Switch
from rtdecode.streaming.sources import LslSource, Source
from rtdecode.training.in_step import LearningInStep
from rtdecode.training.learner import LearningSettings, require_pose_model
from rtdecode.training.offline import RefittingInStep

_IDLE_SECONDS = 0.02  # between the ticks of a session with no decoder


@dataclass(frozen=True)
class Outputs:
    """Nothing is published or written unless it is named here.

    A model that is no better than chance is published only with `allow_chance`. `velocity` adds
    velocities after the other columns of each output. `save` is where a session that learns keeps
    its newest model. `subject` is the code of the person who is connected, which a recording keeps.
    Another subject's model is used only with `mix_subjects`.
    """

    publish: str | None = None
    csv: Path | None = None
    record: Path | None = None
    force: bool = False
    allow_chance: bool = False
    velocity: bool = False
    save: Path | None = None
    subject: str | None = None
    mix_subjects: bool = False


class Session(ExitStack):
    """Open it with `live` or `replay` inside a `with`, which closes every file and stream.

    Parameters
    ----------
    model : Model or None
        Without one, the streams are only watched or recorded.
    outputs : Outputs
    on_alarm : callable
        Told in words of problem that does not stop the session, such as a full disk.
    on_entry : callable, optional
        Told of each `Entry` of the event log. Both are called on a thread of their own, so they
        may wait without delaying a frame.

    Attributes
    ----------
    controls : Controls
        Steers the session, from any thread.
    alarms : list of RtdecodeError
        What has failed so far. A motion stream that stops or returns is only reported.
    notes : list of str
        What the operator should know before it runs.
    """

    loop: LiveLoop
    scene: Scene

    def __init__(
        self,
        model: Model | None,
        outputs: Outputs,
        on_alarm: Callable[[str], None],
        on_entry: Callable[[Entry], None] = lambda entry: None,
    ) -> None:
        super().__init__()
        if model and outputs.publish is not None and not outputs.allow_chance:
            _require_better_than_chance(model)
        self.subject = session_subject(model, outputs)
        if model:
            compile_kernels(model)
        self.model, self.outputs, self.observers = model, outputs, Observers()
        self.alarms: list[RtdecodeError] = []
        self.notes: list[str] = []
        self.inlets: list[Inlet] = []  # the ECoG's, and then those of the motion
        self.in_step: LearningInStep | None = None  # the learner of a replay
        self.recorded_pose: Callable[[], Array | None] = lambda: None
        self.marked: frozenset[str] = frozenset()
        self.published_as = ""
        self._found: list[Found] = []
        self._followers: list[Follower] = []
        self._is_stopped = False
        self.log = self.enter_context(closing(EventLog(on_entry, on_alarm)))
        self.controls = Controls(model, self.log)
        self._recording = Switch(self.controls, partial(self.log.reply, Kind.CONTROL))
        self._publishing = Switch(self.controls, partial(self.log.reply, Kind.CONTROL))
        self.callback(self._recording.close)
        self.callback(self._publishing.close)
        self.controls.handle(Note, lambda note: self.log.add(note.kind, note.text))
        self.controls.handle(Stop, self._stop)

    @property
    def recording(self) -> SessionRecording | None:
        return cast(SessionRecording | None, self._recording.current)

    @property
    def followers(self) -> list[Follower]:
        """Those of every stream that the decoder does not pull itself."""
        recording = self.recording
        return [*self._followers, *(recording.followers if recording else ())]

    @property
    def state(self) -> SessionState:
        recording, learning = self.recording, self.controls.learning
        return SessionState(
            self.published_as,
            recording.path if recording and recording.seconds is not None else None,
            self.controls.output,
            learning.state if learning else None,
            self.controls.n_refused,
        )

    def live(
        self,
        stream: str,
        motion: str | Sequence[str] | None = None,
        learn: LearningSettings | None = None,
        extra: Sequence[str] = (),
        marked: Collection[str] = (),
        decoder: Decoder | None = None,
    ) -> Self:
        """`motion` names any streams of movement or cues to show, record and `learn` from.

        `extra` names streams of numbers or text that are only recorded. Channels that are `marked`
        bad are masked. A task brings its own `decoder`.
        """
        model, outputs = self.model, self.outputs
        if extra and not outputs.record:
            raise InputError("`extra` streams are only recorded. Add `record`, or leave them out.")
        if model and learn:  # before the streams open, so that no samples wait for it
            require_pose_model(model)
            if not motion:
                raise InputError("`learn` needs the real movement. Name its stream with `motion`.")
        if model and not decoder:  # a task has a learner of its own
            learning = self.enter_context(closing(Learning(self, learn, stream)))
            self.observers.add(learning)
            self.controls.learning = learning if learn else None
        names = [motion] if isinstance(motion, str) else motion or ()
        self._found = [find_stream(stream, unused=outputs.publish), *map(find_stream, names)]
        extras = self._find_extra(extra)
        # The ECoG is opened last, so that none of its samples wait for the others.
        opened = [self.enter_context(closing(Inlet(each))) for each in self._found[::-1]]
        ecog, *others = self.inlets = opened[::-1]
        self.subject = session_subject(model, outputs, ecog.description.subject)
        self.controls.handle(Mark, self._mark)
        self.controls.handle(Record, self._record)
        if model:
            self._decode_live(model, decoder or Decoder(model), learn)
        if model and model.steers_cursor and not decoder:
            self.observers.add(centring := Centring(self.loop))
            self.controls.handle(Centre, centring.begin)
        self._mark(Mark(frozenset(marked)))
        if outputs.record:
            self._recording.begin_with(
                SessionRecording(self, outputs.record, outputs.force, extras)
            )
        else:
            self.log_marks()
        for inlet in others if model else [ecog, *others]:
            self._followers.append(self.follower_of(inlet))
        return self

    def replay(
        self, recording: Recording, speed: float, learn: LearningSettings | None = None
    ) -> Self:
        """With `learn`, the model learns in step with the samples, and no controls are repeated."""
        model, outputs = self.model, self.outputs
        assert model
        require_unused(outputs.publish)
        self.notes += other_subject_notes(model, recording)
        schedule = Schedule(model, replace(recording, controls=()) if learn else recording)
        source = Replay(inputs_of(model, schedule.recording), speed)
        self.notes += schedule.notes + left_out_notes(model.channels, recording.left_out)
        if learn:
            self.in_step = LearningInStep(
                model, recording, learn, outputs.save, outputs.mix_subjects
            )
        if not schedule.is_repeated:
            refitting = self.in_step or RefittingInStep(model)
            refitting.on_note = self.log.alarm
            self.observers.add(refitting)
        self.scene = Scene.of(model, recording.name, recording.simulated, recording.up)
        poses = recording.positions_if_known(model.target_spec, source.chunk_ends)
        self.recorded_pose = lambda: poses[source.chunk_number]
        self._decode(source, Decoder(model), learn, schedule)
        return self

    def show(self, deliver: Callable[[Update | Frozen | SessionState], None]) -> None:
        """Keep a window up to date."""
        self.observers.add(self.enter_context(closing(Feed(self, deliver))))

    def run(self, stop: threading.Event, seconds: float | None = None) -> None:
        """Until `stop` is set, it is told to stop, the source has finished, or `seconds` pass."""
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        loop = self.loop if self.model else None
        gc.freeze()  # a full collection of everything imported would take tens of milliseconds
        try:
            with threadpool_limits(1):  # idle BLAS threads spin
                while not (stop.is_set() or self._is_stopped or time.monotonic() > deadline):
                    if not loop:
                        stop.wait(_IDLE_SECONDS)
                        self.controls.obey_all()
                    elif loop.source.finished:
                        break
                    else:
                        loop.step()
                    for tick in self.observers.tick:
                        tick()
            self.controls.obey_all()
        finally:
            gc.unfreeze()

    def __exit__(self, *exception: object) -> None:
        """The frames cease first, and the samples that were still waiting are recorded."""
        try:
            self._publishing.change_to(None)
            followers, self._followers = self._followers, []
            for follower in followers:
                follower.close()
            if self.recording:
                self.log.add(Kind.CONTROL, "Stopped.")
                if self.model:
                    self.inlets[0].drain()
        finally:
            super().__exit__(None, None, None)

    def close(self) -> None:
        """Close every file and stream, as the end of the `with` does."""
        self.__exit__()

    def alarm(self, error: RtdecodeError) -> None:
        """From any thread: something has failed, and the rest goes on."""
        self.alarms.append(error)
        kept = " What was written so far is readable." if isinstance(error, OutputError) else ""
        self.log.alarm(f"{error}{kept}" + (" Decoding goes on." if self.model else ""))

    def follower_of(self, inlet: Inlet) -> Follower:
        return Follower(inlet, self.alarm, self.log.alarm)

    def log_marks(self) -> None:
        if self.marked:
            self.log.add(Kind.MARKED, marks_as_text(self.marked))

    def annotate(self, update: Update) -> Update:
        """With what a window shows of the session beside its frames."""
        recording, problems = self.recording, [each.problem for each in self.followers]
        return replace(
            update,
            faults=self.loop.with_marks_named(update.faults),
            recording_seconds=recording.seconds if recording else None,
            alarm=" ".join(filter(None, [*map(str, self.alarms[-1:]), *problems])),
        )

    def _decode_live(self, model: Model, decoder: Decoder, learn: LearningSettings | None) -> None:
        ecog, *others = self.inlets
        has_motion = others and not model.has_states_alone
        pose = RecordedPose(others, model.target_spec) if has_motion else None
        self._source = source = LslSource(ecog, model)
        self.notes += source.notes
        self.scene = Scene.of(model, ecog.description.name, ecog.description.simulated)
        if model.training.simulated and not self.scene.simulated:
            self.notes.append(
                f"This model was trained on simulated data, and {ecog.description.name} is not "
                "marked as simulated. Use a model of this subject."
            )
        self._decode(source, decoder, learn, None)
        self.controls.handle(SetOutput, self._set_output)
        self.controls.handle(Publish, self._publish, self._check_publishing)
        if pose:
            self.recorded_pose = pose.current
        if self.controls.learning:
            self.controls.learning.listen_to(pose)

    def _decode(
        self,
        source: Source,
        decoder: Decoder,
        learn: LearningSettings | None,
        schedule: Schedule | None,
    ) -> None:
        model, outputs = decoder.model, self.outputs
        self.loop = LiveLoop(source, decoder, self.observers, self.controls.obey_all, schedule)
        self.scene = replace(self.scene, can_hold=True)
        self.controls.handle(Hold, self._hold)
        self.controls.handle(Release, self._hold)
        self.observers.add(Journal(self.log.add, self.loop))
        self.log.add(Kind.CONTROL, f"Decoding {self.scene.source}.")
        if outputs.publish is not None:
            self._publishing.begin_with(_Publishing(self, outputs.publish, schedule is not None))
        if outputs.save:  # the first model, so that a path which cannot be written shows now
            if not learn:
                raise InputError("`save` keeps what is learned. Add `learn`, or leave it out.")
            save_model(model, outputs.save, outputs.force)
        if outputs.csv:
            csv = FrameLog(outputs.csv, model, outputs.force, self.alarm, outputs.velocity)
            self.observers.add(self.enter_context(closing(csv)))

    def _find_extra(self, names: Sequence[str]) -> list[Found]:
        """No stream may be named twice, except that the ECoG's may carry the motion too."""
        (ecog, *motion), extra = self._found, [find_stream(name) for name in names]
        require_distinct([*motion, *extra])
        require_distinct([ecog, *extra])
        return extra

    def _hold(self, command: Hold | Release) -> str | None:
        is_held = isinstance(command, Hold)
        is_news = is_held != self.loop.control.hold
        if is_news:
            self.loop.set_hold(is_held)
        if isinstance(command, Hold) and command.because:
            self.log.alarm(command.because)
        return ("Held." if is_held else "Released.") if is_news else None

    def _set_output(self, command: SetOutput) -> str | None:
        before = self.loop.decoder.model.output
        changes = {k: v for k, v in command.settings.items() if v != getattr(before, k)}
        if not changes:
            return None
        self.loop.set_output(replace(before, **changes))
        return f"Output: {listed([_shown(*change) for change in changes.items()])}."

    def _mark(self, command: Mark) -> str:
        """Names that the stream does not have are left out."""
        self.marked = command.channels & set(self.inlets[0].description.inputs().names)
        if model := self.model:
            masked = self._source.own_names(command.channels)
            self.loop.change(marked=masked)
            if note := _note_on_marks(model, set(masked)):
                self.log.alarm(note)
        return marks_as_text(self.marked)

    def _record(self, command: Record) -> None:
        def opened(path: Path) -> SessionRecording:
            return SessionRecording(self, path, False, self._find_extra(command.extra))

        self._recording.change_to(partial(opened, command.path) if command.path else None)

    def _check_publishing(self, command: Publish) -> None:
        if self.model and command.name is not None and not command.allow_chance:
            _require_better_than_chance(self.model)

    def _publish(self, command: Publish) -> None:
        def opened(name: str) -> _Publishing:
            require_unused(name)
            return _Publishing(self, name, is_replay=False)

        self._publishing.change_to(None if command.name is None else partial(opened, command.name))

    def _stop(self, command: Stop) -> None:
        self._is_stopped = True


class _Publishing:
    def __init__(self, session: Session, name: str, is_replay: bool) -> None:
        assert session.model
        self._session, self._name = session, name
        self._publisher = FramePublisher(session.model, name, is_replay, session.outputs.velocity)

    def attach(self) -> str:
        self._session.observers.add(self._publisher, first=True)
        self._session.published_as, self._session.controls.is_publishing = self._name, True
        return f"Publishing as {self._name}."

    def detach(self) -> str:
        self._session.observers.remove(self._publisher)
        self._session.published_as, self._session.controls.is_publishing = "", False
        return "Publishing stopped."

    def close(self) -> None:
        self._publisher.close()


def _shown(name: str, value: float | bool | None) -> str:
    is_switch = value is None or isinstance(value, bool)
    return f"{name.replace('_', ' ')} " + (
        ("on" if value else "off") if is_switch else f"{value:g}"
    )


def _note_on_marks(model: Model, marked: set[str]) -> str:
    """The decoder cannot tell a mark from a fault, so it would blame the amplifier for many."""
    read = set(compress(model.channels, model.alignment.usable))
    n_marked = len(read & marked)
    if n_marked <= model.recipe.channel_checks.most_masked * len(read):
        return ""
    return (
        f"{n_marked} of the model's {len(read)} channels are marked bad. That is too many to mask, "
        "and will look like an artefact. Unmark some, or train without them."
    )


def session_subject(model: Model | None, outputs: Outputs, of_the_stream: str = "") -> str:
    """The code that was given, or else the stream's, or else the model's."""
    code, known = subject_code(outputs.subject) or of_the_stream, model.subjects if model else ()
    if strangers([code], known):
        one_subject([*known, code], outputs.mix_subjects, "The model and the session")
    return code or (known[0] if len(known) == 1 else "")


def _require_better_than_chance(model: Model) -> None:
    training = model.training
    if training.failed_test:
        raise ModelError(
            "In its frozen test this model hit no more targets than chance, so its frames are not "
            "published. Calibrate again in a task. To try it regardless, with nothing attached "
            "that could do harm, use `allow_chance`."
        )
    if not training.beats_chance:
        raise ModelError(
            f"This model is no better than chance (cross-validated r = {training.cv_r:.2f}, and "
            f"chance reaches {training.chance_r:.2f}), so its frames are not published. Train a "
            "better one. To try it regardless, with nothing attached that could do harm, use "
            "`allow_chance`."
        )
