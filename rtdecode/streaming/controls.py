"""The operator's hold and the output policy, passed from any thread to the decoding one."""

import threading
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from rtdecode._core.errors import InputError, require_type
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.schedule import set_controls, with_settings
from rtdecode.model.file import model_id
from rtdecode.model.model import Model
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.recordings.controls import Control, Settings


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
    """

    def __init__(self, model: Model) -> None:
        self.output, self.is_held = model.output, False
        self.on_change: Callable[[Control], None] = lambda control: None
        self._model, self._model_id = model, model_id(model)
        self._applied: tuple[OutputPolicy, bool, bool] | None = None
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

    def apply(self, decoder: Decoder, n_samples: int, after: float | None, late: bool) -> None:
        """For the live loop alone, which calls it before it decodes more samples."""
        policy, hold = self.output, self.is_held
        if (policy, hold, late) != self._applied:
            self._applied = policy, hold, late
            set_controls(decoder, policy, hold or late)
            own, used = _plain(self._model.output), _plain(policy)
            self.on_change(Control(n_samples, after, self._model_id, own, used, hold, late))


def _plain(policy: OutputPolicy) -> Settings:
    """With numpy's numbers turned into Python's, which JSON can store."""
    return {
        name: value if value is None or isinstance(value, bool) else float(value)
        for name, value in asdict(policy).items()
    }
