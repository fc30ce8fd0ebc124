"""Watching an amplifier with no model: its traces and quality, and the movement beside them."""

import time
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import MismatchError
from rtdecode._core.limits import require_signal
from rtdecode.checks.quality import Quality, QualityMeter
from rtdecode.features.design import FilterDesign
from rtdecode.features.settings import FeatureSettings
from rtdecode.recordings.units import to_microvolts
from rtdecode.streaming.lsl.inlet import SILENT_SECONDS
from rtdecode.streaming.scope import Scope
from rtdecode.streaming.signal_display import MonitorUpdate, ScopeSettings, SignalScene, Sweep

if TYPE_CHECKING:
    from rtdecode.streaming.session import Session

_MEASURE_SECONDS = 0.5
_BACKLOG = 50  # chunks; a display that is further behind loses the oldest


class SignalAnalysis:
    """From raw samples to traces and quality. It knows no clock or socket."""

    def __init__(self, channels: tuple[str, ...], rate: float) -> None:
        require_signal(len(channels), rate)
        design = FilterDesign.of(FeatureSettings(), len(channels), rate)
        self._channels, self._meter = channels, QualityMeter(channels, rate)
        self._scope = Scope(len(channels), self._meter.working_rate, design)
        self.configure(ScopeSettings())

    def configure(self, settings: ScopeSettings) -> None:
        self.settings = settings
        self._marked = np.array([name in settings.marked for name in self._channels])
        self._scope.configure(settings)

    def push(self, samples: Array) -> Sweep:
        """(n, channels) of float32 µV. In the traces, a channel that is NaN stands still."""
        return self._scope.push(self._meter.add(samples), self._meter.valid, self._marked)

    def pause(self, seconds: float) -> Sweep:
        self._meter.forget()
        return self._scope.pause(seconds)

    def measure(self) -> Quality | None:
        return self._meter.measure(self._marked, self.settings.reference)


class SignalMonitor:
    """Watches a session with no model. Ask for a `monitor_update` several times a second."""

    def __init__(self, session: "Session") -> None:
        self._ecog, *motion = session.followers
        self._motion = motion[0] if motion else None
        self._chunks: deque[Array] = deque(maxlen=_BACKLOG)
        self._pose: Array | None = None
        self._measured_at = self._updated_at = time.monotonic()
        description = self._ecog.inlet.description
        self._inputs = description.inputs()
        if not (description.is_numeric and description.rate > 0 and self._inputs.names):
            raise MismatchError(
                f"The stream {description.name} has no regularly sampled brain channels. Choose "
                "the amplifier's stream."
            )
        self.notes = self._inputs.notes
        self.analysis = SignalAnalysis(self._inputs.names, description.rate)
        self._ecog.inlet.listeners.append(lambda samples, _: self._chunks.append(samples))
        self._outputs, up = [], ""
        if self._motion:
            inlet = self._motion.inlet
            up = inlet.description.up
            if inlet.description.is_numeric:
                self._outputs = inlet.description.outputs(inlet.description.is_brain)
            inlet.listeners.append(self._see_motion)
        targets = tuple(output.target for output in self._outputs)
        self.scene = SignalScene(
            description.name,
            description.simulated,
            self._inputs.names,
            description.rate,
            targets,
            up,
        )

    def monitor_update(self) -> MonitorUpdate:
        """What has happened since the last one."""
        if self._ecog.failure:
            raise self._ecog.failure
        inlet, inputs = self._ecog.inlet, self._inputs
        raw = [self._chunks.popleft() for _ in range(len(self._chunks))]
        chunks = [to_microvolts(each, inputs.columns, inputs.scale) for each in raw]
        now, quality, problem = time.monotonic(), None, ""
        if inlet.silent_seconds > SILENT_SECONDS:
            sweep = self.analysis.pause(now - self._updated_at)
            problem = (
                f"No samples are arriving from {self.scene.source}. Check the amplifier and its "
                "program."
            )
        else:
            nothing = np.empty((0, len(inputs.names)), np.float32)
            sweep = self.analysis.push(np.concatenate([nothing, *chunks]))
            if now - self._measured_at > _MEASURE_SECONDS:
                self._measured_at, quality = now, self.analysis.measure()
        self._updated_at = now
        stopped = str(self._motion.failure or self._motion.problem) if self._motion else ""
        return MonitorUpdate(sweep, quality, None if stopped else self._pose, problem, stopped)

    def _see_motion(self, samples: Array, timestamps: Array) -> None:
        if self._outputs:
            self._pose = np.concatenate([output.values(samples[-1]) for output in self._outputs])
