"""What rtdecode uses of pylsl, within one process and on a fake clock.

`streaming/test_fake_lsl.py` runs the same checks on this and on liblsl.
"""

import uuid
from collections import deque
from functools import partial
from types import SimpleNamespace
from weakref import WeakSet, WeakValueDictionary
from xml.etree import ElementTree

import numpy as np

_OPEN_SECONDS = 0.02
_TYPES = {"double64": np.float64, "string": object}  # the other formats have NumPy's names


class LostError(RuntimeError):
    pass


class FakeLsl:
    """The module. As in pylsl, an outlet or an inlet is open while anything refers to it."""

    util = SimpleNamespace(TimeoutError=TimeoutError, LostError=LostError)

    def __init__(self, clock):
        self.clock, self.local_clock = clock, clock.now
        self.outlets = WeakValueDictionary()  # by uid
        self.StreamInfo = StreamInfo
        self.StreamOutlet = partial(StreamOutlet, self)
        self.StreamInlet = partial(StreamInlet, self)

    def resolve_streams(self, wait_time):
        self.clock.sleep(wait_time)
        return self.running()

    def ContinuousResolver(self, forget_after):
        return SimpleNamespace(results=self.running)

    def running(self):
        return [outlet.info for outlet in self.outlets.values()]


class _Element:
    def __init__(self, element):
        self._element = element

    def child(self, name):
        found = self._element.find(name)
        return _Element(ElementTree.Element(name) if found is None else found)

    def append_child(self, name):
        return _Element(ElementTree.SubElement(self._element, name))

    def append_child_value(self, name, value):
        ElementTree.SubElement(self._element, name).text = value
        return self


class StreamInfo:
    """Each of `fields` is read by a method of its name."""

    def __init__(self, name, type, channel_count, nominal_srate, channel_format, source_id):
        self._desc = ElementTree.Element("desc")
        self.fields = {
            "name": name,
            "type": type,
            "channel_count": channel_count,
            "channel_format": channel_format,
            "source_id": source_id,
            "nominal_srate": float(nominal_srate),
            "hostname": "localhost",
        }

    def __getattr__(self, name):
        return lambda: self.fields[name]

    def desc(self):
        return _Element(self._desc)

    def as_xml(self):
        root = ElementTree.Element("info")
        for name, value in self.fields.items():
            ElementTree.SubElement(root, name).text = str(value)
        root.append(self._desc)
        return '<?xml version="1.0"?>\n' + ElementTree.tostring(root, "unicode")


class StreamOutlet:
    def __init__(self, lsl, info):
        info.fields |= {"uid": str(uuid.uuid4()), "created_at": lsl.local_clock()}
        self.info, self.inlets, self._clock = info, WeakSet(), lsl.clock
        lsl.outlets[info.uid()] = self

    def have_consumers(self):
        return bool(self.inlets)

    def wait_for_consumers(self, timeout):
        return self._clock.wait(self.have_consumers, timeout)

    def push_sample(self, x, timestamp):
        self.push_chunk([x], [timestamp])

    def push_chunk(self, x, timestamp):
        if self.info.channel_format() == "string":
            x = [[v if isinstance(v, bytes) else v.encode() for v in sample] for sample in x]
        samples = _as_samples(x, self.info)
        times = [each or self._clock.now() for each in timestamp]
        for inlet in self.inlets:
            inlet.waiting.extend(zip(samples, times, strict=True))


class StreamInlet:
    """If its source ends, it goes over to one with the same `source_id` and the same shape."""

    def __init__(self, lsl, info, max_buflen=360, recover=True):
        self.waiting = deque()
        self._lsl, self._info, self._was_reset = lsl, info, False
        self._recovers = recover and bool(info.source_id())

    def info(self, timeout):
        self._require_source(timeout)
        return self._info

    def open_stream(self, timeout):
        self._require_source(timeout)
        self._lsl.outlets[self._info.uid()].inlets.add(self)
        self._lsl.clock.sleep(_OPEN_SECONDS)

    def time_correction(self, timeout):
        return 0.0

    def was_clock_reset(self):
        was_reset, self._was_reset = self._was_reset, False
        return was_reset

    def samples_available(self):
        return len(self.waiting)

    def pull_chunk(self, timeout, max_samples, *, min_samples=None, as_numpy):
        assert as_numpy
        if self._has_lost_source():
            self._recover()
        wanted = min_samples or max_samples
        if timeout and len(self.waiting) < wanted:
            self._lsl.clock.wait(lambda: len(self.waiting) >= wanted, timeout)
        taken = [self.waiting.popleft() for _ in range(min(max_samples, len(self.waiting)))]
        return _as_samples([s for s, _ in taken], self._info), np.array([t for _, t in taken])

    def _has_lost_source(self):
        return self._info.uid() not in self._lsl.outlets

    def _require_source(self, timeout):
        if self._has_lost_source():
            self._lsl.clock.sleep(timeout)
            raise TimeoutError

    def _recover(self):
        if not self._recovers:
            raise LostError
        keys = ("name", "type", "channel_count", "channel_format", "source_id")
        running, own = self._lsl.running(), self._info.fields
        alike = [info for info in running if all(info.fields[key] == own[key] for key in keys)]
        if len(alike) == 1:
            self._info, self._was_reset = alike[0], True
            self.open_stream(0)


def _as_samples(values, info):
    kind = _TYPES.get(info.channel_format(), info.channel_format())
    return np.array(values, kind).reshape(len(values), info.channel_count())
