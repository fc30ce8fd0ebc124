"""A recording made from plain arrays."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rtdecode._core import limits
from rtdecode._core.arrays import Array
from rtdecode._core.channels import default_names
from rtdecode._core.errors import InputError, require_type
from rtdecode._core.targets import Target
from rtdecode._core.words import listed
from rtdecode.recordings.clock import rate_of
from rtdecode.recordings.electrodes import electrodes_at
from rtdecode.recordings.events import Event, in_order
from rtdecode.recordings.recording import Recording, Track
from rtdecode.recordings.subjects import iso_date, subject_code
from rtdecode.recordings.units import microvolts_per, millimetres_per


def recording_from_arrays(
    samples: ArrayLike,
    rate: float,
    targets: Mapping[str, ArrayLike] | None = None,
    *,
    channels: Sequence[str] | None = None,
    timestamps: ArrayLike | None = None,
    target_timestamps: ArrayLike | None = None,
    units: str | Mapping[str, str] | None = None,
    signal_unit: str = "microvolts",
    events: Iterable[Event] = (),
    electrodes: Mapping[str, tuple[float, float, float]] | None = None,
    name: str = "arrays",
    subject: str | None = None,
    date: str | None = None,
) -> Recording:
    """Make a recording from data in memory.

    Parameters
    ----------
    samples : array of shape (n_samples, n_channels)
        The ECoG, in `signal_unit`. Every column is taken to be brain. An array is not copied.
    rate : float
        Its sampling rate, in Hz.
    targets : mapping of str to array, optional
        Each has shape (m, 3) for a marker, or (m,) for a single channel. NaN means not seen.
    channels : sequence of str, optional
        The channels' names. By default "ch1", "ch2" and so on.
    timestamps : array of shape (n_samples,), optional
        In seconds. By default they count from 0 at `rate`.
    target_timestamps : array of shape (m,), optional
        In seconds, on the same clock. By default the targets share the ECoG's timestamps.
    units : str or mapping of str to str, optional
        The unit of every target, or of each by its name. Markers in "cm" or "m" are converted to
        "mm", as those of a file are, so that the two can be trained on together.
    signal_unit : str, default "microvolts"
        The ECoG's unit, such as "V" or "mV".
    events : sequence of Event, optional
        On the same clock.
    electrodes : mapping of str to (x, y, z), optional
        Where the channels' electrodes are, in mm.
    name : str, default "arrays"
        What messages call the recording.
    subject, date : str, optional
        The subject's code, and the day of recording as "2026-01-31".

    Returns
    -------
    Recording
    """
    ecog = np.asarray(samples)
    if ecog.ndim != 2 or ecog.dtype.kind not in "iuf" or ecog.shape[0] < ecog.shape[1]:
        raise InputError(f"The samples have shape {ecog.shape}. Pass numbers, as (n, channels).")
    limits.require_signal(ecog.shape[1], rate)
    times = np.arange(len(ecog)) / rate if timestamps is None else np.asarray(timestamps, float)
    names = default_names(ecog.shape[1]) if channels is None else tuple(map(str, channels))
    if (len(times), len(names)) != ecog.shape or times.ndim != 1:
        raise InputError(
            f"Samples of shape {ecog.shape} need {len(ecog)} timestamps and {ecog.shape[1]} "
            f"names, not {len(times)} and {len(names)}."
        )
    if not 0.5 < rate_of(times, name) / rate < 2:
        raise InputError(f"The timestamps do not fit a rate of {rate:g} Hz. Give them in seconds.")
    if not isinstance(targets, Mapping | None):
        raise InputError('Give each target a name, as in {"wrist": positions}.')
    target_times = times if target_timestamps is None else np.asarray(target_timestamps, float)
    targets = targets or {}
    units = units if isinstance(units, Mapping) else dict.fromkeys(targets, units or "")
    if unknown := [name for name in units if name not in targets]:
        raise InputError(f"`units` names {listed(unknown)}, which is not among the targets.")
    if not (microvolts := microvolts_per(signal_unit)):
        raise InputError(f"`signal_unit` is {signal_unit!r}. Use V, mV, uV or nV.")
    places = {c: np.asarray(xyz, float) for c, xyz in (electrodes or {}).items()}
    if wrong := [c for c, xyz in places.items() if c not in names or xyz.shape != (3,)]:
        raise InputError(
            f"`electrodes` must give x, y and z for names of channels. Check {listed(wrong)}."
        )
    events = tuple(events)
    for event in events:
        require_type(event, Event, "Event(onset, duration, label, source)")
    return Recording(
        name=name,
        rate=float(rate),
        channels=names,
        timestamps=times,
        samples=ecog,
        columns=np.arange(len(names)),
        scale=np.full(len(names), microvolts, np.float32),
        tracks=tuple(_track(n, v, target_times, units.get(n, "")) for n, v in targets.items()),
        named=channels is not None,
        subject=subject_code(subject),
        date=iso_date(date),
        events=in_order(events),
        electrodes=electrodes_at(list(places), np.reshape(list(places.values()), (-1, 3)), "mm"),
    )


def _track(name: str, values: ArrayLike, timestamps: Array, unit: str) -> Track:
    array, n = np.asarray(values, float), len(timestamps)
    if array.shape not in ((n,), (n, 1), (n, 3)):
        raise InputError(
            f"The target {name} has shape {array.shape}. Pass ({n}, 3) for a marker or ({n},) for "
            "a single channel, or give its own times as target_timestamps."
        )
    is_marker = array.shape == (n, 3)
    if is_marker and (millimetres := millimetres_per(unit)):
        array, unit = array * millimetres, "mm"
    return Track(Target(name, is_marker, unit), timestamps, array.reshape(n, -1), True)
