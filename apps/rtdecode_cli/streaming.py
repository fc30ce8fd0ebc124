"""Commands that use Lab Streaming Layer."""

import threading
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rtdecode._core.errors import InputError
from rtdecode_cli.options import (
    Force,
    Lan,
    MixSubjects,
    ModelPath,
    RecordingPath,
    Seconds,
    Subject,
    Velocity,
    check_outputs,
)
from rtdecode_cli.policy import IgnoreControls, Policy
from rtdecode_cli.reader import Reader
from rtdecode_cli.running import open_window, run_session
from rtdecode_cli.terminal import busy, print_table, say, status_line, stop_on_signal, warn

if TYPE_CHECKING:
    from rtdecode import Recording
    from rtdecode.training.learner import LearningSettings

View = Annotated[bool, typer.Option("--view", help="Show the decoded movement in a window.")]
Csv = Annotated[
    Path | None, typer.Option("--out", "-o", metavar="OUT.csv", help="Write the frames.")
]
AllowChance = Annotated[
    bool,
    typer.Option("--allow-chance", help="Publish even if the model is no better than chance."),
]
Learn = Annotated[
    bool, typer.Option("--learn", help="Go on learning from the movement while decoding.")
]
Save = Annotated[
    Path | None, typer.Option(metavar="NEW", help="With --learn, keep the newest model here.")
]
HalfLife = Annotated[
    float | None,
    typer.Option(metavar="S", help="With --learn, how fast it forgets. By default 300 s."),
]


def streams(lan: Lan = False) -> None:
    """List the LSL streams that can be found."""
    from rtdecode.streaming import lsl
    from rtdecode.streaming.lsl.discovery import find_streams

    lsl.library(lan)
    rows = [
        [
            s.name,
            s.type,
            str(s.n_channels),
            f"{s.rate:g} Hz" if s.rate else "irregular",
            s.host,
            s.source_id,
        ]
        for s in find_streams()
    ]
    if rows:
        print_table([["name", "type", "channels", "rate", "host", "id"], *rows])
    elif lan:
        print("No streams found. Start a source.")
    else:
        print("No streams found. Start a source, or search the network with --lan.")


def record(
    out: Annotated[Path, typer.Argument(metavar="OUT.xdf")],
    stream: Annotated[list[str], typer.Option(metavar="NAME", help="Repeat it for each stream.")],
    seconds: Seconds = None,
    subject: Subject = None,
    lan: Lan = False,
    force: Force = False,
) -> None:
    """Record LSL streams, such as ECoG and motion capture, to XDF."""
    check_outputs([out], [], force)
    from rtdecode.streaming import lsl
    from rtdecode.streaming.session import Outputs, Session
    from rtdecode.streaming.stream_quality import RecordingWatch

    lsl.library(lan)
    stop = threading.Event()
    with Session(None, Outputs(record=out, force=force, subject=subject), warn) as session:
        with busy("Looking for the streams"):
            watch = RecordingWatch(session.live(stream[0], extra=stream[1:]))
        say(f"Recording to {out}. Ctrl-C stops.")
        line = status_line(
            lambda: (
                "stalled" if watch.silent else "recording",
                f"{watch.seconds:.0f} s  {'; '.join(watch.summary)}",
            )
        )
        with stop_on_signal(stop), session, line:
            session.run(stop, seconds)
    if session.alarms:
        raise typer.Exit(1)
    print(f"Wrote {out}. {'; '.join(watch.summary)}.")


def replay(
    recording_path: RecordingPath,
    model_path: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="Decode with this model.")
    ] = None,
    speed: Annotated[float, typer.Option(metavar="X", help="0 is as fast as possible.")] = 1.0,
    view: View = False,
    publish: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="With --model, publish the frames. Without, publish the ECoG as an amplifier "
            "would, and any movement as NAME-motion.",
        ),
    ] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Start the ECoG only when it has a subscriber.")
    ] = False,
    out: Csv = None,
    allow_chance: AllowChance = False,
    velocity: Velocity = False,
    ignore_controls: IgnoreControls = False,
    learn: Learn = False,
    save: Save = None,
    half_life: HalfLife = None,
    mix_subjects: MixSubjects = False,
    *,
    reader: Reader,
    policy: Policy,
    lan: Lan = False,
    force: Force = False,
) -> None:
    """Play a recording in real time: through a model, or as an LSL stream."""
    if model_path is None and (view or out or learn or publish is None):
        raise InputError(
            "Add --model MODEL to decode the recording, or just --publish NAME to stream its ECoG."
        )
    if model_path is None and (policy.settings or velocity):
        raise InputError("Velocities and output settings belong to frames. Add --model MODEL.")
    if wait and model_path:
        raise InputError("--wait is for publishing the ECoG. Leave out either it or --model.")
    learning = _learning(learn, save, half_life)
    check_outputs([out, save], filter(None, [recording_path, model_path, *reader.files]), force)
    from rtdecode import load_model
    from rtdecode.streaming import lsl
    from rtdecode.streaming.session import Outputs, Session
    from rtdecode_cli.steering import taking_commands

    if publish is not None:
        lsl.library(lan)
    model = policy.for_model(load_model(model_path)) if model_path else None
    recording = reader.open(recording_path)
    if model is None:
        _publish_recording(recording, publish or "", speed, wait)
        return
    stopping = threading.Event()
    with ExitStack() as stack:
        outputs = Outputs(
            publish, out, None, force, allow_chance, velocity, save, mix_subjects=mix_subjects
        )
        session = stack.enter_context(Session(model, outputs, warn))
        session.replay(policy.for_recording(recording, ignore_controls), speed, learning)
        if window := open_window(stopping) if view else None:
            stack.callback(window.close)
        if publish is not None:
            stack.enter_context(taking_commands(session))
        run_session(session, window, stopping, None)


def live(
    model_path: ModelPath,
    stream: Annotated[list[str], typer.Option(metavar="NAME", help="The ECoG's LSL stream.")],
    motion: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A stream of motion, or of cues to learn from; repeatable."
        ),
    ] = None,
    extra: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="With --record, another stream of events or numbers; repeatable."
        ),
    ] = None,
    view: View = False,
    publish: Annotated[
        str | None, typer.Option(metavar="NAME", help="Publish the frames as an LSL stream.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="OUT.xdf", help="Record the streams and the frames.")
    ] = None,
    out: Csv = None,
    allow_chance: AllowChance = False,
    velocity: Velocity = False,
    seconds: Seconds = None,
    learn: Learn = False,
    save: Save = None,
    half_life: HalfLife = None,
    subject: Subject = None,
    mix_subjects: MixSubjects = False,
    *,
    policy: Policy,
    lan: Lan = False,
    force: Force = False,
) -> None:
    """Decode an LSL stream.

    H or Space holds the output, and R releases it. If standard input is not a terminal, it takes
    lines: hold, release, stop, "note TEXT", "mark CHANNEL", "unmark CHANNEL", or an output setting
    with its value, such as "max-speed 400". C, or the line centre, centres a cursor.

    With --learn, F freezes learning, L resumes it, and B rolls back one update. The lines are
    freeze, resume and rollback.
    """
    if len(stream) > 1:
        raise InputError("Give --stream once, for the ECoG. Name others with --motion or --extra.")
    learning = _learning(learn, save, half_life)
    check_outputs([out, record, save], [model_path], force)
    from rtdecode import load_model
    from rtdecode.streaming import lsl
    from rtdecode.streaming.session import Outputs, Session
    from rtdecode_cli.steering import taking_commands

    model = load_model(model_path)
    output = policy.for_model(model).output
    lsl.library(lan)
    stop = threading.Event()
    with ExitStack() as stack:
        if window := open_window(stop) if view else None:
            stack.callback(window.close)
        with busy(f"Connecting to {stream[0]}"):
            outputs = Outputs(
                publish, out, record, force, allow_chance, velocity, save, subject, mix_subjects
            )
            session = stack.enter_context(Session(model, outputs, warn))
            session.live(stream[0], motion, learning, extra or ())
        if learn and not save:
            warn("What is learned is lost when this session ends. To keep it, add --save NEW.")
        session.controls.set_output(output)
        with taking_commands(session):
            run_session(session, window, stop, seconds)


def _learning(learn: bool, save: Path | None, half_life: float | None) -> "LearningSettings | None":
    if not learn:
        if save or half_life is not None:
            raise InputError("--save and --half-life belong to learning. Add --learn.")
        return None
    from rtdecode.training.learner import LearningSettings

    return LearningSettings() if half_life is None else LearningSettings(half_life)


def _publish_recording(recording: "Recording", name: str, speed: float, wait: bool) -> None:
    from rtdecode.streaming.replay import RecordingPublisher, Replay

    stop, playing = threading.Event(), Replay(recording, speed)
    publisher = RecordingPublisher(playing, name)
    published = f"{name} and {name}-motion" if publisher.motion else name
    say(f"Publishing {published}. Ctrl-C stops.")

    def describe() -> tuple[str, str]:
        state = "playing" if playing.played else "waiting for a subscriber"
        return state, f"{playing.played / recording.rate:.0f} of {recording.seconds:.0f} s"

    with stop_on_signal(stop), status_line(describe):
        publisher.run(stop, wait)
        publisher.close()
    print(f"Published {playing.played / recording.rate:.1f} s of {recording.name}.")
