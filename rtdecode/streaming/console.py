"""A live session as an operator runs it: with switches, an event log, and its state in words."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rtdecode._core.words import listed
from rtdecode.decoding.display import Frozen, Update
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.recordings.operator_log import Kind
from rtdecode.streaming.event_log import EventLog, Journal

if TYPE_CHECKING:  # a window reads the states, and need not wait for the decoder to be imported
    from rtdecode.streaming.session import Session


class LearningState(NamedTuple):
    """As in `Learning`."""

    number: int
    r2: float | None
    is_frozen: bool
    has_stopped: bool


class ConsoleState(NamedTuple):
    """`published_as` is empty while nothing is published."""

    published_as: str
    recorded_to: Path | None
    policy: OutputPolicy
    learning: LearningState | None


class Console:
    """Each method changes the session and logs that. One that is refused raises an error.

    `deliver` gets the session's updates, and a `ConsoleState` whenever that has changed.
    `hold` never waits. Call the other methods from one thread at a time.
    """

    def __init__(
        self,
        session: "Session",
        log: EventLog,
        deliver: Callable[[Update | Frozen | ConsoleState], None],
    ) -> None:
        self._session, self._controls, self._log = session, session.controls, log
        self._deliver, self._journal = deliver, Journal(log.add)
        self._told: ConsoleState | None = None
        self._newest_update = 0
        log.add(Kind.CONTROL, f"Decoding {session.scene.source}.")
        if session.published_as:
            log.add(Kind.CONTROL, f"Publishing as {session.published_as}.")
        if session.recording:
            log.add(Kind.CONTROL, f"Recording to {session.recording.path.name}.")
        session.show(self._see)

    @property
    def state(self) -> ConsoleState:
        recording, learning = self._session.recording, self._controls.learning
        return ConsoleState(
            self._session.published_as,
            recording.path if recording and recording.seconds is not None else None,
            self._controls.output,
            LearningState(learning.number, learning.r2, learning.is_frozen, learning.has_stopped)
            if learning
            else None,
        )

    def run(self, stop: threading.Event) -> None:
        """Run the session until `stop` is set."""
        self._session.run(stop)
        self._log_the_end()

    def tell_again(self) -> None:
        """Deliver the state with the next update, as after a change that was refused."""
        self._told = None

    def hold(self, held: bool) -> None:
        if held != self._controls.is_held:
            self._controls.set_hold(held)
            self._log.add(Kind.CONTROL, "Held." if held else "Released.")

    def note(self, text: str) -> None:
        self._log.add(Kind.NOTE, text)

    def record(self, path: Path | None, extra: Sequence[str] = ()) -> None:
        """Record to a new file, or with `None` stop."""
        if self._session.recording:
            self._log.add(Kind.CONTROL, "Recording stopped.")
            self._session.stop_recording()
        if path:
            self._session.start_recording(path, extra)
            self._log.add(Kind.CONTROL, f"Recording to {path.name}.")

    def publish(self, name: str | None, allow_chance: bool = False) -> None:
        """Publish under this name, or with `None` stop."""
        if self._session.published_as:
            self._session.stop_publishing()
            self._log.add(Kind.CONTROL, "Publishing stopped.")
        if name is not None:
            self._session.start_publishing(name, allow_chance)
            self._log.add(Kind.CONTROL, f"Publishing as {name}.")

    def change_output(self, **settings: Any) -> None:
        self._controls.change_output(**settings)
        changes = [f"{name.replace('_', ' ')} {_shown(value)}" for name, value in settings.items()]
        self._log.add(Kind.CONTROL, f"Output: {listed(changes)}.")

    def freeze(self) -> None:
        self._controls.freeze()
        self._log.add(Kind.UPDATE, "Learning is frozen.")

    def resume(self) -> None:
        self._controls.resume()
        self._log.add(Kind.UPDATE, "Learning goes on.")

    def roll_back(self) -> None:
        self._controls.roll_back()
        number = self._controls.learning and self._controls.learning.number
        model = f"update {number}" if number else "the first model"
        self._log.add(Kind.UPDATE, f"Rolled back to {model}. Learning is frozen.")

    def _log_the_end(self) -> None:
        self._log.add(Kind.CONTROL, "Stopped.")

    def _see(self, update: Update | Frozen) -> None:
        if isinstance(update, Update):
            self._journal.see(update, time.monotonic())
        state = self.state
        if state.learning and state.learning.number > self._newest_update:
            self._newest_update = state.learning.number
            self._log.add(Kind.UPDATE, f"Update {self._newest_update} has taken over.")
        if state != self._told:
            self._told = state
            self._deliver(state)
        self._deliver(update)


def _shown(value: float | bool | None) -> str:
    if value is None or isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}"
