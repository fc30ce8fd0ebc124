"""The time for one 20 ms hop of 64 channels on one thread, beside peers on the same samples.

Each contender goes from samples to a pose. It is timed back to back, and paced at one hop every
20 ms as in real use, where the processor's caches have gone cold in between.
"""

import json
import subprocess
import warnings
from pathlib import Path

import numpy as np
from ezmsg.sigproc.butterworthfilter import ButterworthFilterTransformer
from ezmsg.sigproc.spectrogram import SpectrogramTransformer
from ezmsg.sigproc.spectrum import SpectralTransform
from ezmsg.util.messages.axisarray import AxisArray
from scipy import signal
from threadpoolctl import threadpool_limits

import rtdecode
from common import KEPT, first_release, print_table, simulated, usual_model
from pacing import HOP, hops_of, seconds_for_each

RATE, CHANNELS, ROUNDS, HOPS_A_ROUND, WARM_UP = 1000.0, 64, 8, 60, 120
SPECTRUM_SECONDS, BAND_RATIO = 0.2, 1.16


def our_decoder(model):
    return rtdecode.Decoder(model).push


def centres_of(model):
    return np.array(model.recipe.filters.power_centres_hz)


def linear_map(model):
    """From the newest band power alone. Its time does not depend on the weights."""
    weights = np.ones((CHANNELS * len(centres_of(model)), len(model.coordinates)))
    return lambda power: np.log(power).ravel() @ weights


def as_message(samples, timestamps):
    axes = {"time": AxisArray.TimeAxis(fs=RATE, offset=timestamps[0])}
    return AxisArray(samples, dims=["time", "ch"], axes=axes, key="ecog")


def ezmsg_spectrogram(model):
    warnings.filterwarnings("ignore", "WindowSettings.axis")  # which it sets itself
    transform = SpectrogramTransformer(
        window_dur=SPECTRUM_SECONDS, window_shift=HOP / RATE, transform=SpectralTransform.REL_POWER
    )
    frequencies = np.fft.rfftfreq(round(SPECTRUM_SECONDS * RATE), 1 / RATE)
    centres, to_pose = centres_of(model)[:, None], linear_map(model)
    bands = np.exp(-np.square((frequencies - centres) / (0.2 * centres)))

    def step(samples, timestamps):
        spectra = transform(as_message(samples, timestamps)).data
        return to_pose(bands @ spectra[-1]) if len(spectra) else None

    return step


def ezmsg_bank(model):
    """Fourth-order Butterworth band-passes, each squared and averaged."""
    filters = [
        ButterworthFilterTransformer(
            order=4, cuton=hz / BAND_RATIO, cutoff=hz * BAND_RATIO, coef_type="sos"
        )
        for hz in centres_of(model)
    ]
    to_pose = linear_map(model)

    def step(samples, timestamps):
        message = as_message(samples, timestamps)
        return to_pose(np.square([each(message).data for each in filters]).mean(axis=1))

    return step


def scipy_bank(model):
    """Likewise."""
    banks = [
        signal.butter(4, [hz / BAND_RATIO, hz * BAND_RATIO], "bandpass", fs=RATE, output="sos")
        for hz in centres_of(model)
    ]
    states = [np.zeros((len(sos), 2, CHANNELS)) for sos in banks]
    filtered, to_pose = np.empty((len(banks), HOP, CHANNELS)), linear_map(model)

    def step(samples, timestamps):
        for band, sos in enumerate(banks):
            filtered[band], states[band] = signal.sosfilt(sos, samples, axis=0, zi=states[band])
        return to_pose(np.square(filtered).mean(axis=1))

    return step


CONTENDERS = {
    "rtdecode `Decoder.push`": our_decoder,
    "ezmsg `SpectrogramTransformer`, band matrix, linear map": ezmsg_spectrogram,
    "ezmsg Butterworth bank, linear map": ezmsg_bank,
    "SciPy `sosfilt` bank, linear map": scipy_bank,
}


def in_this_process(step, hops):
    return lambda first, stop, pause: seconds_for_each(step, hops[first:stop], pause)


def in_the_first_release(recording):
    """With its own default model, of the same training data."""
    if not (model := KEPT / "0.1.0" / "usual.rtd").exists():
        training = [*first_release(), "-m", "rtdecode_cli", "train", simulated(), "-o", model]
        subprocess.run(training, check=True, capture_output=True)
    command = [*first_release(), Path(__file__).with_name("pacing.py"), model, recording]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def turn(*request):
        print(json.dumps(request), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    return turn


def race(turns, first, pause):
    """In turns, so that a slow moment of the machine hits all alike."""
    seconds = {name: [] for name in turns}
    for start in range(first, first + ROUNDS * HOPS_A_ROUND, HOPS_A_ROUND):
        for name, turn in turns.items():
            seconds[name] += turn(start, start + HOPS_A_ROUND, pause)
    figures = {
        name: (np.median(s), np.mean(s), np.quantile(s, 0.99)) for name, s in seconds.items()
    }
    ours = next(iter(figures.values()))
    return [
        [
            name,
            *(f"{1e6 * each:.0f}" for each in own),
            *(f"{own[i] / ours[i]:.1f}" for i in range(3)),
        ]
        for name, own in figures.items()
    ]


def main():
    model, recording = usual_model(), simulated(seconds=30, seed=1)
    hops = hops_of(recording)
    turns = {name: in_this_process(make(model), hops) for name, make in CONTENDERS.items()}
    turns["rtdecode 0.1.0"] = in_the_first_release(recording)
    header = ["Median, µs", "Mean", "p99", "Times our median", "Times our mean", "Times our p99"]
    with threadpool_limits(1):
        for turn in turns.values():
            turn(0, WARM_UP, 0)
        print_table(["Paced", *header], race(turns, WARM_UP, HOP / RATE))
        print_table(["Back to back", *header], race(turns, WARM_UP + ROUNDS * HOPS_A_ROUND, 0))


if __name__ == "__main__":
    main()
