"""Helpers that several test files share."""

import csv
import time
import uuid
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from scipy.io import savemat

import rtdecode
from rtdecode._core.scores import centred_r2, mean_score
from rtdecode.predictors.linear import LinearMap
from rtdecode.recordings.signal_formats.xdf_writer import XdfWriter

CHANNELS, RATE = 24, 1000.0
CLI = ("-m", "rtdecode_cli")


def columns(frames):
    names = ("time", "position", "status", "confidence")
    return SimpleNamespace(**{n: np.array([getattr(f, n) for f in frames]) for n in names})


def decode(model, samples, timestamps):
    return columns(rtdecode.Decoder(model).push(samples, timestamps))


def assert_same_frames(a, b):
    for name in ("time", "position", "status"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name))


def statuses_between(frames, start, stop):
    return set(frames.status[(start <= frames.time) & (frames.time < stop)].tolist())


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    rows = np.array(rows).reshape(-1, len(header))
    numbers = np.delete(rows, 1, axis=1).astype(float)
    return SimpleNamespace(
        header=header,
        time=numbers[:, 0],
        status=rows[:, 1],
        confidence=numbers[:, 1],
        position=numbers[:, 2:],
    )


def write_xdf(path, *streams, chunk=500):
    """Each stream is (description, samples, timestamps)."""
    with path.open("wb") as file:
        writer = XdfWriter(file)
        numbers = [writer.add_stream(stream[0]) for stream in streams]
        for number, (_, samples, timestamps) in zip(numbers, streams, strict=True):
            for start in range(0, len(samples), chunk):
                rows = slice(start, start + chunk)
                writer.write_samples(number, samples[rows], timestamps[rows])
        writer.finish()
    return path


def unique(name):
    return f"{name}-{uuid.uuid4().hex[:8]}"


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def read_until(stream, text):
    seen = ""
    while text not in seen:
        line = stream.readline()
        assert line, f"the process ended without saying {text!r}; it said: {seen}"
        seen += line
    return seen


def write_neurotycho(folder, samples, timestamps, paths, motion_times):
    folder.mkdir(parents=True, exist_ok=True)
    for n, channel in enumerate(samples.T, start=1):
        savemat(folder / f"ECoG_ch{n}.mat", {f"ECoGData_ch{n}": channel[None]})
    savemat(folder / "ECoG_time.mat", {"ECoGTime": timestamps[None]})
    cells = np.empty((len(paths), 1), object)
    for i, path in enumerate(paths):
        cells[i, 0] = path
    savemat(folder / "Motion.mat", {"MotionData": cells, "MotionTime": motion_times[None]})
    return folder


def changed(whole, path, **changes):
    """A copy with other values in the part at `path`, such as "mapping.importance".

    "mapping.head" is the first head.
    """
    if path == "head":
        return whole.with_head(replace(whole.heads[0], **changes))
    name, _, rest = path.partition(".")
    part = getattr(whole, name)
    part = changed(part, rest, **changes) if rest else replace(part, **changes)
    return replace(whole, **{name: part})


def unlimited(model):
    """With no output stage but the model's own gate and smoothing."""
    lifted = {"workspace_margin": None, "speed_factor": None, "keep_bones": False, "steadiness": 0}
    return changed(model, "output", **lifted)


def mirrored(recording, model):
    """With each marker reflected through its mean in training, so that the link is reversed."""
    means = dict(zip(model.targets, model.mapping.mean_pose.reshape(-1, 3), strict=True))
    tracks = [replace(t, values=2 * means[t.target.name] - t.values) for t in recording.tracks]
    return replace(recording, tracks=tuple(tracks))


def with_samples(recording, samples):
    return replace(recording, samples=np.asarray(samples, np.float32))


def with_flat(recording, channels):
    samples = np.array(recording.samples[:])
    samples[:, channels] = 0
    return with_samples(recording, samples)


def with_values(recording, change):
    """`change` takes a target's name and values."""
    tracks = [replace(t, values=change(t.target.name, t.values)) for t in recording.tracks]
    return replace(recording, tracks=tuple(tracks))


def r2_of(model, recording, frozen=False):
    """A model that is `frozen` cannot refit itself."""
    decoded = rtdecode.decode(replace(model, experience=None) if frozen else model, recording)
    recorded = recording.positions(model.target_spec, decoded.rows)
    scored = (decoded.status != "warming_up") & ~np.isnan(recorded).any(axis=1)
    return mean_score(centred_r2(decoded.position[scored], recorded[scored]))


def clueless(model):
    """It always predicts the mean pose, but remembers its examples, so it soon learns better."""
    mean = model.mapping.mean_pose
    constant = LinearMap(np.zeros((*model.tensor_shape, len(mean)), np.float32), mean)
    return changed(model, "mapping.head", predictor=constant, dynamics=None)
