"""The operator's hold, the output policy and updates, passed to the decoding thread."""

import threading
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from rtdecode._core.errors import InputError, require_type
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.schedule import set_controls, set_mapping, with_settings
from rtdecode.model.file import model_id
from rtdecode.model.mapping import Mapping
from rtdecode.model.model import Model
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.recordings.controls import Control, Guidance, Settings

if TYPE_CHECKING:
    from rtdecode.streaming.learning import Learning


class Handover(NamedTuple):
    """A mapping that is ready to run, with its `changes` from the first, for the recording."""

    number: int
    mapping: Mapping
    changes: bytes


class TaskModel(NamedTuple):
    """A task's model for the recording: its identity, and its changes from the one before."""

    identity: str
    changes: bytes


class Controls:
    """Changes a live session's output, from any thread. A change takes effect between two hops.

    A policy that the model cannot follow is refused at once, and changes nothing.

    Parameters
    ----------
    model : Model

    Attributes
    ----------
    output : OutputPolicy
        The policy that was asked for last.
    is_held : bool
        Whether the operator holds the output.
    learning : Learning or None
        The state of learning, in a session that learns.
    """

    def __init__(self, model: Model) -> None:
        self.output, self.is_held = model.output, False
        self.on_change: Callable[[Control], None] = lambda control: None
        self._model, self._model_id = model, model_id(model)
        self._applied: tuple[OutputPolicy, bool, bool] | None = None
        self.learning: Learning | None = None
        self._offered: Handover | None = None
        self._taken: Handover | None = None
        self._guidance: Guidance | None = None
        self._task_model: bytes | None = None
        self._lock = threading.Lock()

    def hold(self) -> None:
        """Keep the pose still. Frames that would be ok are "held" until `release`."""
        self.is_held = True

    def release(self) -> None:
        """End the hold. The pose moves on within the policy's speed limit."""
        self.is_held = False

    def set_hold(self, held: bool) -> None:
        """Hold or release.

        Parameters
        ----------
        held : bool
        """
        self.is_held = bool(held)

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
        if unknown := set(settings) - set(asdict(self.output)):
            raise InputError(f"{min(unknown)} is not a setting. Use a field of OutputPolicy.")
        with self._lock:
            model = replace(self._model, output=self.output)
            self.output = with_settings(model, **settings).output

    def freeze(self) -> None:
        """Keep the present model, and learn from nothing until `resume`."""
        self._require_learning().freeze()

    def resume(self) -> None:
        """Go on learning."""
        self._require_learning().resume()

    def roll_back(self) -> None:
        """Go back to the model before the last update, and freeze. It may be repeated."""
        self._require_learning().roll_back()

    def hand_over(self, handover: Handover) -> None:
        """For `Learning` alone."""
        self._offered = handover

    def restate(self) -> None:
        """For a new recording: the next hop reports the whole state to `on_change`."""
        self._applied = None

    def _require_learning(self) -> "Learning":
        if self.learning is None:
            raise InputError("This session does not learn. Start it with `learn`.")
        return self.learning

    def apply(self, decoder: Decoder, n_samples: int, after: float | None, late: bool) -> None:
        """For the live loop alone, which calls it before it decodes more samples."""
        policy, hold, offered = self.output, self.is_held, self._offered
        if (policy, hold, late) != self._applied or offered is not self._taken:
            update = None
            if offered and offered is not self._taken:
                set_mapping(decoder, offered.mapping)
            if offered and (offered is not self._taken or self._applied is None):
                update = offered.changes
            self._applied, self._taken = (policy, hold, late), offered
            set_controls(decoder, policy, hold or late)
            self._report(n_samples, after, update)

    def note_task(
        self, n_samples: int, after: float | None, guidance: Guidance, model: TaskModel | None
    ) -> None:
        """For a task alone, which has just given the decoder this guidance, and any new model."""
        if model:
            self._model_id, self._task_model = model
        if model or guidance != self._guidance:
            self._guidance = guidance
            if self._applied:
                self._report(n_samples, after, None)

    def _report(self, n_samples: int, after: float | None, update: bytes | None) -> None:
        assert self._applied
        (policy, hold, late), task_model, self._task_model = self._applied, self._task_model, None
        own, used = _plain(self._model.output), _plain(policy)
        self.on_change(
            Control(
                n_samples, after, self._model_id, own, used, hold, late, update, self._guidance,
                task_model,
            )
        )  # fmt: skip


def _plain(policy: OutputPolicy) -> Settings:
    """With numpy's numbers turned into Python's, which JSON can store."""
    return {
        name: value if value is None or isinstance(value, bool) else float(value)
        for name, value in asdict(policy).items()
    }
