"""Finding LSL streams."""

import time
from dataclasses import dataclass
from typing import Any

from rtdecode._core.errors import InputError, StreamError
from rtdecode._core.findings import Finding
from rtdecode._core.words import listed
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.names import name_in_use

SEARCH_SECONDS = 5.0


@dataclass(frozen=True)
class Found:
    """A stream as discovery sees it. `info` is pylsl's handle."""

    name: str
    type: str
    n_channels: int
    rate: float
    host: str
    source_id: str
    uid: str
    info: Any

    @classmethod
    def of(cls, info: Any) -> "Found":
        size = info.channel_count(), info.nominal_srate()
        return cls(
            info.name(), info.type(), *size, info.hostname(), info.source_id(), info.uid(), info
        )

    def answers_to(self, name: str) -> bool:
        return name in (self.name, f"{self.name}#{self.source_id}", f"{self.name}#{self.uid}")


def find_streams(seconds: float = 1.0) -> list[Found]:
    """It searches for longer than `seconds` if liblsl's settings need that."""
    found = map(Found.of, lsl.library().resolve_streams(max(seconds, lsl.search_seconds())))
    return sorted(found, key=lambda stream: (stream.name, stream.source_id))


def require_unused(name: str | None, streams: list[Found] | None = None) -> None:
    """Refuse to publish under a name in use: its subscribers could silently switch to ours."""
    if name and any(s.name == name for s in streams or find_streams(0)):
        raise name_in_use(name)


def require_distinct(streams: list[Found]) -> None:
    if len({stream.uid for stream in streams}) < len(streams):
        raise InputError("A stream is named twice. Name each once.")


def find_stream(name: str, seconds: float = SEARCH_SECONDS, unused: str | None = None) -> Found:
    """The one stream of that name. If several share the name, "NAME#ID" picks one.

    The same search makes sure that no stream has the name `unused`.
    """
    deadline = time.monotonic() + seconds
    while True:
        streams = find_streams(0)
        matches = [stream for stream in streams if stream.answers_to(name)]
        if len(matches) == 1:
            require_unused(unused, streams)
            return matches[0]
        if matches:
            ids = [s.source_id for s in matches]
            told_by_source = all(ids) and len(set(ids)) == len(ids)
            choices = [
                f"'{s.name}#{s.source_id if told_by_source else s.uid}' "
                f"({s.type}, {s.n_channels} channels, {s.rate:g} Hz, on {s.host})"
                for s in matches
            ]
            raise StreamError(
                f"{len(matches)} streams are named {name}. Close the others, or name one of "
                f"{listed(choices)}."
            )
        if time.monotonic() > deadline:
            found = tuple(stream.name for stream in streams)
            raise StreamError(Finding("no_stream", name=name, seconds=seconds, found=found))
