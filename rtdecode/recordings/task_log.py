"""What a reaching task records: its events, each a line of JSON, and the cursor's path."""

from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.targets import Target
from rtdecode.recordings import clock
from rtdecode.recordings.events import TASK_EVENTS
from rtdecode.recordings.recording import Recording

CURSOR_NAME = "rtdecode-task-cursor"
CURSOR_TYPE = "rtdecode.task"
CLICK_CUE_SECONDS = 0.8
GRID_SIDE = 6

Positive = Annotated[float, msgspec.Meta(gt=0, le=3600)]


class Entry(msgspec.Struct, frozen=True, tag_field="event", tag=str.lower):
    """One event. Its line holds the name of its class, in lower case, under "event"."""


class Rules(Entry, frozen=True):
    """The first event. A target counts as hit once the cursor has dwelt within `radius` of it."""

    dimensions: Annotated[int, msgspec.Meta(ge=2, le=3)]
    radius: Positive
    distance: Positive
    dwell_seconds: Positive
    timeout_seconds: Positive
    hop_seconds: Annotated[float, msgspec.Meta(ge=0.005, le=1)]


USUAL_RULES = Rules(
    dimensions=3,
    radius=0.15,
    distance=0.8,
    dwell_seconds=0.5,
    timeout_seconds=10.0,
    hop_seconds=0.02,
)


class Reach(Entry, frozen=True):
    """A target appears."""

    trial: int
    block: str
    target: tuple[float, ...]
    assistance: float


class Outcome(Entry, frozen=True):
    """A trial ends in a "hit", a "miss" or a "skip", or on a grid in a "wrong" click.

    Its times leave out pauses.

    `assistance` is the most that it had at any moment.
    """

    trial: int
    block: str
    result: str
    assistance: float
    start: tuple[float, ...]
    target: tuple[float, ...]
    seconds: float
    touch_seconds: float | None
    path_length: float


class Click(Entry, frozen=True):
    """The person is asked to squeeze once, for `CLICK_CUE_SECONDS`. The target stays."""


class Rest(Entry, frozen=True):
    """No target is shown, and the person is asked to relax."""


class Assistance(Entry, frozen=True):
    """The operator changes the computer's share of the velocity."""

    assistance: float


class Pause(Entry, frozen=True):
    status: str
    reason: str


class Resume(Entry, frozen=True):
    pass


class Update(Entry, frozen=True):
    """A new model takes over."""

    number: int
    r: float
    chance_r: float
    delay_seconds: float
    gain: float
    smoothing_seconds: float

    @property
    def described(self) -> str:
        return f"Update {self.number}: r {self.r:.2f}, chance {self.chance_r:.2f}"


class End(Entry, frozen=True):
    """The protocol is complete."""


AnyEntry = Rules | Reach | Outcome | Click | Rest | Assistance | Pause | Resume | Update | End


class Screens(NamedTuple):
    """What the person saw at some moments. `target` is NaN at rest.

    `is_asked` is false where we cannot tell what they wanted, as during a pause.
    """

    cursor: Array
    target: Array
    is_asked: Array
    wants_click: Array


class TaskLog(NamedTuple):
    """The `entries` with their times, and the `cursor` (n, dimensions) at each of `times`."""

    rules: Rules
    entries: list[tuple[float, Entry]]
    times: Array
    cursor: Array

    def is_paused(self, at: Array) -> Array:
        """At these times."""
        changes = [pair for pair in self.entries if isinstance(pair[1], Pause | Resume)]
        states = np.array([False, *(isinstance(entry, Pause) for _, entry in changes)])
        return states[np.searchsorted([time for time, _ in changes], at, side="right")]

    def screens(self, at: Array) -> Screens:
        """At these times."""
        nothing = (np.nan,) * self.rules.dimensions
        target: tuple[float, ...] = nothing
        is_asked = False
        states = [(*target, False)]
        for _, entry in self.entries:
            match entry:
                case Reach():
                    target, is_asked = entry.target, True
                case Rest():
                    target, is_asked = nothing, True
                case Click():
                    is_asked = True
                case Outcome() | End():
                    is_asked = False
            states.append((*target, is_asked))
        onsets = [time for time, _ in self.entries]
        latest = np.array(states)[np.searchsorted(onsets, at, side="right")]
        cursor = clock.interpolate(self.times, self.cursor, at)
        is_known = np.isfinite(cursor).all(axis=1) & ~self.is_paused(at)
        clicks = np.array([time for time, entry in self.entries if isinstance(entry, Click)])
        is_cued = np.searchsorted(clicks, at, "right") > np.searchsorted(
            clicks + CLICK_CUE_SECONDS, at
        )
        return Screens(cursor, latest[:, :-1], (latest[:, -1] > 0) & is_known, is_cued)


def in_words(line: str) -> str:
    """One of the task's events, for a list."""
    try:
        entry = msgspec.json.decode(line, type=AnyEntry)
    except ValueError:
        return line
    match entry:
        case Reach():
            return f"Trial {entry.trial}, {entry.block}, assistance {entry.assistance:.0%}"
        case Outcome():
            return f"Trial {entry.trial}: a {entry.result} after {entry.seconds:.1f} s"
        case Assistance():
            return f"Assistance {entry.assistance:.0%}"
        case Pause():
            return f"Paused: {entry.status}"
        case Update():
            return entry.described
    return "Start" if isinstance(entry, Rules) else type(entry).__name__


def point_targets(name: str, dimensions: int) -> tuple[Target, ...]:
    """A marker in three dimensions, and two single channels in two."""
    if dimensions == 3:
        return (Target(name, True),)
    return Target(f"{name}_x", False), Target(f"{name}_y", False)


def holds_task(recording: Recording) -> bool:
    return any(event.source == TASK_EVENTS for event in recording.events)


def read_task_log(recording: Recording) -> TaskLog:
    """Of a recording that `holds_task`, and within the stretch that it is cropped to."""
    try:
        entries: list[tuple[float, Entry]] = [
            (event.onset, msgspec.json.decode(event.label, type=AnyEntry))
            for event in recording.events
            if event.source == TASK_EVENTS
        ]
        rules = next(entry for _, entry in entries if isinstance(entry, Rules))
        for _, entry in entries:
            places = [getattr(entry, name, None) for name in ("start", "target")]
            if any(len(place) != rules.dimensions for place in places if place is not None):
                raise ValueError("a target has the wrong number of coordinates")
    except (ValueError, StopIteration) as error:
        raise RecordingError(
            f"The task's events in {recording.name} are damaged ({str(error) or 'no rules'}). "
            "Restore the file from a copy."
        ) from error
    tracks = [recording.track(each.name) for each in point_targets("cursor", rules.dimensions)]
    times, cursor = tracks[0].timestamps, np.hstack([track.values for track in tracks])
    within = (recording.timestamps.min() <= times) & (times <= recording.timestamps.max())
    return TaskLog(rules, entries, times[within], cursor[within].astype(float))
