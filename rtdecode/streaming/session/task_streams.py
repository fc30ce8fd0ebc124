"""A task's events and cursor as streams, for a recording and for other programs."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Any

import msgspec
import numpy as np

from rtdecode.recordings.description import Channel, Description, motion_channels
from rtdecode.recordings.events import TASK_EVENTS
from rtdecode.recordings.task_log import (
    CURSOR_NAME,
    CURSOR_TYPE,
    Entry,
    Rules,
    point_targets,
)
from rtdecode.streaming.discovery import require_unused
from rtdecode.streaming.outlet import Outlet
from rtdecode.streaming.session.recorder import RecordedStream, Recorder
from rtdecode.tasks.scene import TaskScene

_Send = Callable[[list[Any], float], None]


class TaskStreams(ExitStack):
    """The events are a marker stream of JSON. The other stream has a sample for each hop."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._no_target = [np.nan] * rules.dimensions
        points = (
            *point_targets("cursor", rules.dimensions),
            *point_targets("target", rules.dimensions),
        )
        self._channels = (*motion_channels(points), Channel("assistance", "Value"))
        self._for_events: list[_Send] = []
        self._for_cursor: list[_Send] = []

    def add_streams(self, recorder: Recorder) -> None:
        events, cursor = map(recorder.add_own, self._descriptions(TASK_EVENTS, CURSOR_NAME))
        self._for_events.append(lambda line, time: _store(events, [line[0].encode()], time, object))
        self._for_cursor.append(lambda sample, time: _store(cursor, sample, time, float))

    def publish(self, name: str) -> None:
        """As `name`, and "`name`-cursor"."""
        descriptions = self._descriptions(name, f"{name}-cursor")
        for description, senders in zip(
            descriptions, (self._for_events, self._for_cursor), strict=True
        ):
            require_unused(description.name)
            senders.append(self.enter_context(closing(Outlet(description))).push_one)

    def send(self, entries: Sequence[Entry], scene: TaskScene, time: float) -> None:
        for entry in entries:
            for send in self._for_events:
                send([msgspec.json.encode(entry).decode()], time)
        target = self._no_target if scene.target is None else scene.target.tolist()
        for send in self._for_cursor:
            send([*scene.cursor.tolist(), *target, scene.assistance], time)

    def _descriptions(self, events: str, cursor: str) -> tuple[Description, Description]:
        """Neither declares a rate, so no reader evens out their timestamps."""
        return (
            Description(events, "Markers", 0.0, (Channel("event", "JSON"),), "string"),
            Description(cursor, CURSOR_TYPE, 0.0, self._channels, "double64"),
        )


def _store(stream: RecordedStream, sample: list[Any], time: float, kind: type) -> None:
    stream.samples(np.array([sample], kind), np.array([time]))
