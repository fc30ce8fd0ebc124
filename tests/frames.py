"""Frames as another program would publish them, written from the manual with pylsl alone."""

import json

from rtdecode.streaming import lsl
from support import unique


class ForeignFrames:
    """`coordinates` are (label, unit)."""

    def __init__(self, coordinates, states=(), up="", name=None, unit_of_state=None):
        pylsl, self.name, self._n = lsl.library(), name or unique("frames"), len(coordinates)
        channels = [(label, "", unit) for label, unit in coordinates]
        channels += [("status", "Status", "")] + [("", "Velocity", "")] * self._n
        if states:
            channels += [("", "State", unit_of_state or json.dumps(states)), ("", "Presses", "")]
        info = pylsl.StreamInfo(self.name, "MoCap", len(channels), 0.0, "double64", self.name)
        described = info.desc().append_child("channels")
        for values in channels:
            channel = described.append_child("channel")
            for tag, text in zip(("label", "type", "unit"), values, strict=True):
                channel.append_child_value(tag, text)
        own = info.desc().append_child("rtdecode")
        own.append_child_value("decoded", "true").append_child_value("up", up)
        self.outlet, self._has_states = pylsl.StreamOutlet(info), bool(states)

    def send(self, velocity, position=None, status=0, state=0, presses=0):
        sample = [*(position or [0] * self._n), status, *velocity]
        self.outlet.push_sample(sample + [state, presses] * self._has_states, lsl.now())


CURSOR = [("cursor_x", ""), ("cursor_y", "")]


def markers(*names, unit="mm"):
    return [(f"{name}_{axis}", unit) for name in names for axis in "xyz"]
