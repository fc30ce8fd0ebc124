"""Keeping up with a stream on a thread of its own: for recording it, or showing its newest pose."""

import threading
from collections.abc import Callable

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import MismatchError, RtdecodeError
from rtdecode._core.targets import TargetSpec
from rtdecode._core.words import listed
from rtdecode.streaming.inlet import SILENT_SECONDS, Inlet

_REST_SECONDS = 0.02  # between pulls, which leaves the interpreter to the decoding thread


class Follower:
    """Pulls until closed. If the source restarts with other settings, it calls `on_failure`."""

    def __init__(
        self,
        inlet: Inlet,
        on_failure: Callable[[RtdecodeError], None],
        on_newest: Callable[[Array], None] = lambda sample: None,
    ) -> None:
        self.inlet = inlet
        self._on_newest = on_newest
        self._on_failure = on_failure
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        last = False
        try:
            while not last:
                last = self._closing.wait(_REST_SECONDS)
                if (newest := self.inlet.drain()) is not None:
                    self._on_newest(newest)
        except RtdecodeError as error:
            self._on_failure(error)


class RecordedPose:
    """Reads a model's targets off the newest sample of a motion stream."""

    def __init__(self, inlet: Inlet, target_spec: TargetSpec) -> None:
        description = inlet.description
        outputs = (
            {o.target.name: o for o in description.outputs()} if description.is_numeric else {}
        )
        wanted = [target.name for target in target_spec.targets]
        if target_spec.relative_to:
            wanted.append(target_spec.relative_to)
        if missing := [name for name in wanted if name not in outputs]:
            raise MismatchError(
                f"The stream {description.name} lacks the targets {listed(missing)}; it has "
                f"{listed(list(outputs))}. Name the stream that the model was trained on."
            )
        self._inlet, self._outputs, self._target_spec = inlet, outputs, target_spec
        self._pose: Array | None = None

    def current(self) -> Array | None:
        return self._pose if self._inlet.silent_seconds < SILENT_SECONDS else None

    def update(self, sample: Array) -> None:
        values = {name: o.values(sample) for name, o in self._outputs.items()}
        origin = values.get(self._target_spec.relative_to, 0)
        self._pose = np.concatenate(
            [values[t.name] - (origin if t.is_marker else 0) for t in self._target_spec.targets]
        )
