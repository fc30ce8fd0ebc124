"""The events of an NWB file: trials, epochs, invalid times, annotations and tables of events."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rtdecode.recordings.events import Event
from rtdecode.recordings.extras import left_out_if_faulty

_TIMES = ("start_time", "stop_time", "timestamp", "duration")
_FIRST_WORDS = {"trials": "trial", "invalid_times": "bad"}


def events_in(pynwb: Any, content: Any, notes: list[str]) -> Iterator[Event]:
    for item in content.objects.values():
        events = []
        with left_out_if_faulty(f"The table of events {item.name}", notes):
            events = list(_events_of(pynwb, item))
        yield from events


def _events_of(pynwb: Any, item: Any) -> Iterator[Event]:
    if isinstance(item, pynwb.epoch.TimeIntervals):
        onsets = np.asarray(item["start_time"][:], float)
        yield from _rows(item, onsets, np.asarray(item["stop_time"][:], float) - onsets)
    elif getattr(item, "neurodata_type", "") == "EventsTable":
        onsets = np.asarray(item["timestamp"][:], float)
        lasts = "duration" in item.colnames
        yield from _rows(item, onsets, item["duration"][:] if lasts else 0 * onsets)
    elif isinstance(item, pynwb.misc.AnnotationSeries):
        for onset, text in zip(item.get_timestamps()[:], item.data[:], strict=True):
            yield Event(onset, 0.0, _text(text), item.name)
    elif isinstance(item, pynwb.misc.IntervalSeries):
        yield from _intervals(item)


def _rows(table: Any, onsets: Any, durations: Any) -> Iterator[Event]:
    """A row's label is its text and its whole numbers: "trial left hit target=3"."""
    words: list[list[str]] = [[_FIRST_WORDS.get(table.name, "")] for _ in onsets]
    for name in table.colnames:
        if name in (*_TIMES, "timeseries") or hasattr(table[name], "table"):  # links to elsewhere
            continue
        for own, value in zip(words, table[name][:], strict=True):
            if isinstance(value, int | np.integer | np.bool_):
                own.append(f"{name}={value}")
            else:
                items = value if isinstance(value, list | np.ndarray) else [value]
                own += [_text(item) for item in items if isinstance(item, str | bytes)]
    for onset, duration, own in zip(onsets, durations, words, strict=True):
        yield Event(onset, duration, " ".join(filter(None, own)) or table.name, table.name)


def _intervals(series: Any) -> Iterator[Event]:
    """A positive code begins an interval, and its negative ends it."""
    begun: dict[int, float] = {}
    for time, code in zip(series.get_timestamps()[:], map(int, series.data[:]), strict=True):
        if code > 0:
            begun[code] = time
        elif -code in begun:
            onset = begun.pop(-code)
            label = series.name if code == -1 else f"{series.name} {-code}"
            yield Event(onset, time - onset, label, series.name)


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
