"""How the operator's event log is stored in a recording, and the marks that it carries."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum

import msgspec
import numpy as np

from rtdecode._core.findings import Finding
from rtdecode._core.words import listed
from rtdecode.recordings.events import Event
from rtdecode.recordings.recording import Recording

LOG_STREAM = "rtdecode-log"
MARKED_BY_HAND = Finding("marked_by_hand")


class Kind(StrEnum):
    """What an entry is about. Its label in a recording is the kind, a colon and the text."""

    STATUS = "status"
    FAULT = "fault"
    UPDATE = "update"
    CONTROL = "control"
    NOTE = "note"
    MARKED = "marked bad"  # its text is a JSON list of all the channels that are marked


def kind_and_text(event: Event) -> tuple[Kind | None, str]:
    """The kind is `None` for an event that does not come from the log."""
    kind, _, text = event.label.partition(": ")
    if event.source == LOG_STREAM and kind in tuple(Kind):
        return Kind(kind), text
    return None, event.label


def marks_as_text(marked: Iterable[str]) -> str:
    """With ch4 before ch10."""
    in_order = sorted(marked, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name))
    return json.dumps(in_order, ensure_ascii=False)


def shown(kind: str, text: str) -> str:
    """An entry's text for a person to read."""
    if kind == Kind.MARKED:
        with suppress(ValueError, TypeError):  # another program wrote the line
            return f"Marked bad: {listed(json.loads(text), 24)}."
    return text


def with_marks(recording: Recording, marked: Iterable[str] | None = None) -> Recording:
    """Treat the channels that are `marked` bad like any that a file marks.

    They are not inputs by default, and they read as NaN. By default they are those that were
    marked as the recording ended.
    """
    if marked is not None:  # they replace those that a live session repeats, too
        controls = tuple(msgspec.structs.replace(each, marked=None) for each in recording.controls)
        recording = replace(recording, controls=controls)
    names = set(_last_marks(recording) if marked is None else marked)
    if not names:
        return recording
    known = [name for name in recording.channels if name in names]
    notes = recording.notes
    if unknown := sorted(names.difference(known)):
        notes += (f"Marked bad, but not among the inputs of {recording.name}: {listed(unknown)}.",)
    return replace(
        recording,
        scale=np.where(np.isin(recording.channels, known), np.float32("nan"), recording.scale),
        left_out={**recording.left_out, **dict.fromkeys(known, MARKED_BY_HAND)},
        notes=notes,
        unmarked_scale={
            c: s for c, s in zip(recording.channels, recording.scale, strict=True) if c in names
        },
    )


def _last_marks(recording: Recording) -> list[str]:
    marked: list[str] = []
    for kind, text in map(kind_and_text, recording.events):
        if kind is Kind.MARKED:
            with suppress(ValueError, TypeError):  # another program wrote the line
                marked = [name for name in json.loads(text) if name in recording.channels]
    return marked
