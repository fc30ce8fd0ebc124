"""From a source's channels and samples to a recording, in the same way for every format."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.channels import BAD
from rtdecode.recordings.channel_kinds import Channel, inputs_among
from rtdecode.recordings.events import Event, code_events, in_order
from rtdecode.recordings.outputs import outputs_among
from rtdecode.recordings.recording import Recording, Track
from rtdecode.recordings.samples import Samples, whole_columns

Signals = Mapping[int, tuple[Array, Array]]  # each column's timestamps and values


def assembled(
    name: str,
    rate: float,
    channels: Sequence[Channel],
    timestamps: Array,
    samples: Samples,
    *,
    bad: Collection[str] = (),
    unfit: Mapping[int, str] | None = None,
    read_signals: Callable[[list[int]], Signals] | None = None,
    events: Iterable[Event] = (),
    notes: Iterable[str] = (),
    source: str = "marker",
) -> Recording:
    """Brain channels become the inputs and the others tracks. Triggers become events too.

    `bad` names the channels that are marked so, and `unfit` is as in `inputs_among`. A format that
    has a better way to read whole columns than through `samples` gives it as `read_signals`.
    """
    inputs = inputs_among(channels, unfit)
    others = sorted(set(range(len(channels))) - set(inputs.columns.tolist()))
    read_signals = read_signals or partial(signals_in, samples, timestamps)
    has_others = others and inputs.names and len(timestamps)
    tracks, triggers = tracks_and_triggers(
        channels, read_signals(others) if has_others else {}, source
    )
    is_bad = np.array([channel in bad for channel in inputs.names], bool)
    return Recording(
        name=name,
        rate=float(rate),
        channels=inputs.names,
        timestamps=timestamps,
        samples=samples,
        columns=inputs.columns,
        scale=np.where(is_bad, np.float32(np.nan), inputs.scale),  # NaN is masked
        tracks=tuple(tracks),
        named=inputs.named,
        notes=(*inputs.notes, *notes),
        left_out={**inputs.left_out, **{c: BAD for c in inputs.names if c in bad}},
        auxiliary=inputs.auxiliary,
        events=in_order([*events, *triggers]),
    )


def signals_in(samples: Samples, timestamps: Array, columns: list[int]) -> Signals:
    values = whole_columns(samples, columns)
    return {column: (timestamps, values[:, i]) for i, column in enumerate(columns)}


def tracks_and_triggers(
    channels: Sequence[Channel], signals: Signals, source: str
) -> tuple[list[Track], list[Event]]:
    """From channels that are not brain. `source` names those that have no name."""
    tracks, events = [], []
    for output in outputs_among(channels, signals, source):
        times = signals[output.columns[0]][0]
        read = [
            values if len(own) == len(times) else np.interp(times, own, values)
            for own, values in (signals[column] for column in output.columns_read)
        ]
        tracks.append(Track(output.target, times, output.values_of(np.column_stack(read))))
        if not output.target.is_marker and channels[output.columns[0]].is_trigger:
            events += code_events(times, tracks[-1].values[:, 0], output.target.name)
    return tracks, events
