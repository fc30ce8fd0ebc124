"""How the files in format1/ were written. It runs only under the release that wrote format 1.

PYTHONPATH=CHECKOUT:CHECKOUT/apps:tests python -P tests/released/write_format1.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from rtdecode.recordings.xdf_writer import XdfWriter

import released_input
import rtdecode
from rtdecode.recordings.description import Description, ecog_channels, motion_channels

FOLDER = Path(__file__).with_name("format1")
CLI = [sys.executable, "-P", "-m", "rtdecode_cli"]
BASELINE = rtdecode.FeatureSettings(baseline_seconds=20)
OTHER = rtdecode.FeatureSettings(4, 30, 170, 5, 0.5, 0.05, "mean", (60.0,))
MODELS = {  # the seconds of training, the method and its options
    "default": (40, "auto", {"try_baseline": True}),
    "gated": (40, "pls", {"gate": True, "smoothing_seconds": 0.1, "lead_seconds": 0.05}),
    "baseline": (40, "hopls", {"features": BASELINE}),
    "cp": (40, "cp", {}),
    "skl": (16, "ktpls-skl", {"features": OTHER}),
    "chordal": (16, "ktpls-chordal", {"features": OTHER}),
}


def recording_of(samples, times, rate):
    motion_times = np.arange(0, times[-1], 1 / released_input.MOTION_RATE)
    targets = {"wrist": released_input.wrist(motion_times)}
    return rtdecode.recording_from_arrays(
        samples, rate, targets, timestamps=times, target_timestamps=motion_times
    )


def write_models(rate):
    folder = FOLDER / f"{rate // 1000}khz"
    folder.mkdir(exist_ok=True)
    faulty = recording_of(*released_input.with_faults(rate), rate)
    for name, (seconds, method, options) in MODELS.items():
        recording = recording_of(*released_input.clean(rate, seconds, seed=0), rate)
        model = rtdecode.train(recording, method, **{"try_baseline": False} | options)
        rtdecode.save_model(model, folder / f"{name}.rtd", force=True)
        decoded = rtdecode.decode(model, faulty)
        np.savez_compressed(
            folder / f"{name}.npz",
            position=decoded.position.astype(np.float32),
            status=decoded.status,
            confidence=decoded.confidence.astype(np.float32),
        )
        print(rate, name, decoded.status_counts, model.training.choices)


def write_live_recording(scratch):
    """Five seconds through LSL, with a dead channel and lost samples."""
    samples, times = released_input.clean(1000, 5, seed=2)
    samples[1500:1900, 10] = 0
    arrived = (times < 2.5) | (times >= 2.7)
    recording = recording_of(samples[arrived], times[arrived], 1000)
    (track,) = recording.tracks
    with (scratch / "source.xdf").open("wb") as file:
        writer = XdfWriter(file)
        ecog = Description("amp", "ECoG", 1000, ecog_channels(recording.channels), simulated=True)
        arm = Description("arm", "MoCap", 100, motion_channels((track.target,)), simulated=True)
        writer.write_samples(writer.add_stream(ecog), recording.samples, recording.timestamps)
        writer.write_samples(writer.add_stream(arm), track.values, track.timestamps)
    with subprocess.Popen([*CLI, "replay", scratch / "source.xdf", "--publish", "amp", "--wait"]):
        live = [*CLI, "live", FOLDER / "1khz" / "default.rtd", "--stream", "amp", "--force"]
        more = ["--motion", "amp-motion", "--record", FOLDER / "live.xdf", "--seconds", "5.2"]
        subprocess.run(live + more, check=True)


if __name__ == "__main__":
    write_models(1000)
    write_models(30_000)
    with tempfile.TemporaryDirectory() as temporary:
        write_live_recording(Path(temporary))
