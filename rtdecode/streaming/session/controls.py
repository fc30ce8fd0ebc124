"""A session's one queue of commands. Any thread adds to it, and the session's own obeys it."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from rtdecode._core.errors import InputError, RtdecodeError, require_type
from rtdecode.decoding.schedule import with_settings
from rtdecode.model.model import Model
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.streaming.session.commands import (
    Command,
    Freeze,
    Hold,
    Release,
    Resume,
    RollBack,
    SetOutput,
)
from rtdecode.streaming.session.log import EventLog

if TYPE_CHECKING:
    from rtdecode.streaming.session.learning import Learning

SomeCommand = TypeVar("SomeCommand", bound=Command)


class _Handler(NamedTuple):
    obey: Callable[[Any], str | None]
    check: Callable[[Any], None]


class Controls:
    """Steers a session, from any thread. No method waits.

    Commands are obeyed in order, before the next frame is made, and each goes into the event log.
    One that cannot be obeyed is refused at once, and changes nothing.

    Parameters
    ----------
    model : Model or None
    log : EventLog

    Attributes
    ----------
    output : OutputPolicy
        The policy that was asked for last.
    is_held : bool
        Whether the output is held, or will be from the next frame.
    learning : Learning or None
        The state of learning, in a session that learns.
    """

    def __init__(self, model: Model | None, log: EventLog) -> None:
        self.output, self.is_held = model.output if model else OutputPolicy(), False
        self.learning: Learning | None = None
        self.is_publishing = False
        self.n_refused = 0
        self._model, self._log = model, log
        self._handlers: dict[type[Command], _Handler] = {}
        self._queue: deque[Command] = deque()
        self._means: list[MeansOfHolding] = []
        self._lock = threading.Lock()  # held only while a command joins the queue

    def submit(self, command: Command) -> None:
        """Queue any of the commands in `rtdecode.streaming.session.commands`.

        Parameters
        ----------
        command : Command
        """
        if not self.takes(type(command)):
            raise InputError(command.unavailable)
        self._handlers[type(command)].check(command)
        with self._lock:
            if isinstance(command, SetOutput):
                self.output = self._output_with(command.settings)
            elif isinstance(command, Hold | Release):
                self.is_held = isinstance(command, Hold)
            self._queue.append(command)

    def hold(self) -> None:
        """Keep the pose still. Frames that would be ok are "held" until `release`."""
        self.submit(Hold())

    def release(self) -> None:
        """End the hold. The pose moves on within the policy's speed limit."""
        self.submit(Release())

    def set_hold(self, held: bool) -> None:
        """Hold or release.

        Parameters
        ----------
        held : bool
        """
        self.submit(Hold() if held else Release())

    def set_output(self, policy: OutputPolicy) -> None:
        """Replace the whole output policy.

        Parameters
        ----------
        policy : OutputPolicy
        """
        require_type(policy, OutputPolicy, "OutputPolicy(...)")
        self.change_output(**asdict(policy))

    def change_output(self, **settings: Any) -> None:
        """Change some settings of the output policy, and keep the others.

        Parameters
        ----------
        **settings
            Fields of `OutputPolicy`, such as ``max_speed=400``.
        """
        self.submit(SetOutput(settings))

    def freeze(self) -> None:
        """Keep the present model, and learn from nothing until `resume`."""
        self.submit(Freeze())

    def resume(self) -> None:
        """Go on learning."""
        self.submit(Resume())

    def roll_back(self) -> None:
        """Go back to the model before the last update, and freeze. It may be repeated."""
        self.submit(RollBack())

    def offer(self, make: Callable[[], Command | None]) -> None:
        """For an app: submit what `make` returns, and raise an alarm in place of any refusal."""
        try:
            if command := make():
                self.submit(command)
        except RtdecodeError as error:
            self.refuse(f"{error} Nothing was changed.")

    def refuse(self, message: str) -> None:
        """Say that something which was asked for has not been done."""
        self.n_refused += 1
        self._log.alarm(message)

    def attend(self, name: str, is_usable: Callable[[], bool] = lambda: True) -> "MeansOfHolding":
        """For an app: the operator can hold through this, such as a window, until it ends."""
        self._means.append(means := MeansOfHolding(name, is_usable, self._lost))
        return means

    def takes(self, kind: type[Command]) -> bool:
        """Whether this session obeys that kind of command."""
        return kind in self._handlers

    def handle(
        self,
        kind: type[SomeCommand],
        obey: Callable[[SomeCommand], str | None],
        check: Callable[[SomeCommand], None] = lambda command: None,
    ) -> None:
        """For the session's parts. `obey` must not block, and returns the text for the log.

        `check` may raise an error, both as the command is submitted and as it comes up.
        """
        self._handlers[kind] = _Handler(obey, check)

    def obey_all(self) -> None:
        """For the session's own thread, between two hops."""
        while self._queue:
            command = self._queue.popleft()
            obey, check = self._handlers[type(command)]
            try:
                check(command)
                if text := obey(command):
                    self._log.reply(command.logged_as, text)
            except RtdecodeError as error:
                self.refuse(f"{error} Nothing was changed.")

    def _output_with(self, settings: dict[str, Any]) -> OutputPolicy:
        assert self._model
        if unknown := set(settings) - set(asdict(self.output)):
            raise InputError(f"{min(unknown)} is not a setting. Use a field of OutputPolicy.")
        return with_settings(replace(self._model, output=self.output), **settings).output

    def _lost(self, means: "MeansOfHolding", cause: str) -> None:
        news = f"{means.name} crashed ({cause})."
        if self.is_publishing and not any(each.is_left for each in self._means):
            self.submit(
                Hold(f"{news} Nothing else could hold the output, so it is held. Start again.")
            )
        else:
            self._log.alarm(news)


class MeansOfHolding:
    """If the last one crashes while frames are published, the session holds by itself."""

    def __init__(
        self,
        name: str,
        is_usable: Callable[[], bool],
        lost: Callable[["MeansOfHolding", str], None],
    ) -> None:
        self.name, self._is_usable, self._lost = name, is_usable, lost
        self._has_ended = False

    @property
    def is_left(self) -> bool:
        return not self._has_ended and self._is_usable()

    def end(self) -> None:
        """In the ordinary way, as an input does. That changes nothing."""
        self._has_ended = True

    def crash(self, cause: str) -> None:
        self.end()
        self._lost(self, cause)
