"""The real pose at this moment, to show beside the decoded one."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import MismatchError
from rtdecode._core.targets import TargetSpec
from rtdecode._core.words import listed
from rtdecode.recordings.description import Output
from rtdecode.streaming.lsl.inlet import SILENT_SECONDS, Inlet


class RecordedPose:
    """Reads a model's targets off the newest samples of one or more motion streams."""

    def __init__(self, inlets: Sequence[Inlet], target_spec: TargetSpec) -> None:
        offered = [
            (inlet, output)
            for inlet in inlets
            if inlet.description.is_numeric
            for output in inlet.description.outputs()
        ]
        # In a recording, a name that several streams use has its stream's name in front.
        found: dict[str, tuple[Inlet, Output]] = {}
        for inlet, output in offered:
            for name in (output.target.name, f"{inlet.description.name}/{output.target.name}"):
                found.setdefault(name, (inlet, output))
        wanted = [target.name for target in target_spec.targets]
        if target_spec.relative_to:
            wanted.append(target_spec.relative_to)
        if missing := [name for name in wanted if name not in found]:
            raise MismatchError(
                f"The motion from {listed([inlet.description.name for inlet in inlets])} lacks the "
                f"targets {listed(missing)}; it has {listed([o.target.name for _, o in offered])}. "
                "Name the streams that the model was trained on."
            )
        self._sources = {name: found[name] for name in wanted}
        self._target_spec = target_spec
        self._values: dict[str, Array] = {}
        self._inlets = {inlet for inlet, _ in self._sources.values()}
        self._pose: Array | None = None
        for inlet in self._inlets:
            inlet.listeners.append(partial(self._update, inlet))

    def outputs_of(self, inlet: Inlet) -> dict[str, Output]:
        """The targets that come from this stream, by the model's names for them."""
        return {name: output for name, (own, output) in self._sources.items() if own is inlet}

    def current(self) -> Array | None:
        silent = any(inlet.silent_seconds >= SILENT_SECONDS for inlet in self._inlets)
        return None if silent else self._pose

    def _update(self, inlet: Inlet, samples: Array, timestamps: Array) -> None:
        values = self._values
        for name, output in self.outputs_of(inlet).items():
            values[name] = output.values(samples[-1])
        if len(values) == len(self._sources):
            origin = values.get(self._target_spec.relative_to, 0)
            targets = self._target_spec.targets
            self._pose = np.concatenate(
                [values[t.name] - (origin if t.is_marker else 0) for t in targets]
            )
