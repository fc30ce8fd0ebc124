"""Watching an amplifier with no model: its traces and quality, and the movement beside them."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import MismatchError
from rtdecode._core.limits import require_signal
from rtdecode.features.cleaning import LARGEST_SAMPLE
from rtdecode.features.design import FilterDesign
from rtdecode.features.settings import FeatureSettings
from rtdecode.recordings.units import to_microvolts
from rtdecode.streaming.discovery import find_stream
from rtdecode.streaming.follower import Follower
from rtdecode.streaming.inlet import SILENT_SECONDS, Inlet
from rtdecode.streaming.scope import Scope
from rtdecode.streaming.signal_display import Glimpse, Quality, ScopeSettings, SignalScene, Sweep
from rtdecode.streaming.signal_quality import QualityMeter

_MEASURE_SECONDS = 0.5
_MOST_PULLS = 8  # for one glimpse, so that a backlog never freezes the display


class SignalAnalysis:
    """From raw samples to traces and quality. It knows no clock or socket.

    A fast signal is first averaged down to about 1 kHz, as much as a screen can show.
    """

    def __init__(self, channels: tuple[str, ...], rate: float) -> None:
        require_signal(len(channels), rate)
        design = FilterDesign.of(FeatureSettings(), len(channels), rate)
        self._channels, self._factor = channels, design.decimation
        self._scope = Scope(len(channels), rate / self._factor, design)
        self._meter = QualityMeter(channels, rate, rate / self._factor)
        self._rest = np.empty((0, len(channels)), np.float32)
        self._last = np.zeros(len(channels), np.float32)
        self.configure(ScopeSettings())

    def configure(self, settings: ScopeSettings) -> None:
        self.settings = settings
        self._marked = np.array([name in settings.marked for name in self._channels])
        self._scope.configure(settings)

    def push(self, samples: Array) -> Sweep:
        """(n, channels) of float32 µV. In the traces, a channel that is NaN stands still."""
        if len(samples):
            self._meter.check(samples)
            samples = np.where(np.abs(samples) < LARGEST_SAMPLE, samples, self._last)
            self._last = samples[-1]
        rows = np.concatenate([self._rest, samples])
        n = len(rows) // self._factor
        self._rest = rows[n * self._factor :]
        slow = rows[: n * self._factor].reshape(n, self._factor, rows.shape[1]).mean(axis=1)
        self._meter.add(slow)
        return self._scope.push(slow, self._meter.sound, self._marked)

    def pause(self, seconds: float) -> Sweep:
        self._meter.forget()
        return self._scope.pause(seconds)

    def measure(self) -> Quality | None:
        return self._meter.measure(self._marked, self.settings.reference)


class SignalMonitor(ExitStack):
    """Open it inside a `with`, and ask for a `glimpse` several times a second."""

    scene: SignalScene
    analysis: SignalAnalysis

    def __init__(self, on_alarm: Callable[[str], None]) -> None:
        super().__init__()
        self._on_alarm = on_alarm
        self._follower: Follower | None = None
        self._pose: Array | None = None
        self._measured_at = self._glimpsed_at = time.monotonic()

    def open(self, stream: str, motion: str | None = None) -> Self:
        found, found_motion = find_stream(stream), find_stream(motion) if motion else None
        self._inlet = self.enter_context(closing(Inlet(found)))
        description = self._inlet.description
        self._inputs = description.inputs()
        if not (description.is_numeric and description.rate > 0 and self._inputs.names):
            raise MismatchError(
                f"The stream {description.name} has no regularly sampled brain channels. Choose "
                "the amplifier's stream."
            )
        for note in self._inputs.notes:
            self._on_alarm(note)
        self.analysis = SignalAnalysis(self._inputs.names, description.rate)
        self._outputs, up = [], ""
        if found_motion:
            inlet = self.enter_context(closing(Inlet(found_motion)))
            up = inlet.description.up
            if inlet.description.is_numeric:
                self._outputs = inlet.description.outputs(inlet.description.is_brain)
            self._follower = Follower(
                inlet, lambda error: self._on_alarm(str(error)), lambda _: None, self._see_motion
            )
            self.callback(self._follower.close)
        targets = tuple(output.target for output in self._outputs)
        self.scene = SignalScene(
            description.name,
            description.simulated,
            self._inputs.names,
            description.rate,
            targets,
            up,
        )
        return self

    def glimpse(self) -> Glimpse:
        """What has happened since the last one."""
        inlet, inputs = self._inlet, self._inputs
        chunks: list[Array] = []
        while len(chunks) < _MOST_PULLS and len(raw := inlet.pull(0.0)[0]):
            chunks.append(to_microvolts(raw, inputs.columns, inputs.scale))
        now, quality, trouble = time.monotonic(), None, ""
        if inlet.silent_seconds > SILENT_SECONDS:
            sweep = self.analysis.pause(now - self._glimpsed_at)
            trouble = (
                f"No samples are arriving from {self.scene.source}. Check the amplifier and its "
                "program."
            )
        else:
            nothing = np.empty((0, len(inputs.names)), np.float32)
            sweep = self.analysis.push(np.concatenate([nothing, *chunks]))
            if now - self._measured_at > _MEASURE_SECONDS:
                self._measured_at, quality = now, self.analysis.measure()
        self._glimpsed_at = now
        stopped = self._follower.trouble if self._follower else ""
        return Glimpse(sweep, quality, None if stopped else self._pose, trouble, stopped)

    def _see_motion(self, sample: Array) -> None:
        if self._outputs:
            self._pose = np.concatenate([output.values(sample) for output in self._outputs])
