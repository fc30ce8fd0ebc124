"""The time for one 20 ms hop of 64 channels on one thread, beside peers on the same samples.

Each contender goes from samples to a pose. It is timed back to back, and paced at one hop every
20 ms as in real use, where the processor's caches have gone cold in between.
"""

import time

import numpy as np
from ezmsg.sigproc.spectrogram import SpectrogramTransformer
from ezmsg.sigproc.spectrum import SpectralTransform
from ezmsg.util.messages.axisarray import AxisArray
from scipy import signal
from threadpoolctl import threadpool_limits

import rtdecode
from common import milliseconds, print_table, usual_model

RATE, HOP, CHANNELS, ROUNDS, HOPS_A_ROUND, WARM_UP = 1000.0, 20, 64, 5, 200, 100
SPECTRUM_SECONDS = 0.2


def our_decoder(model):
    decoder = rtdecode.Decoder(model)
    return lambda hop: decoder.push(*hop)


def linear_map(model):
    """From the newest band power alone. Its time does not depend on the weights."""
    weights = np.ones((CHANNELS * model.features.n_bands, len(model.coordinates)))
    return lambda power: np.log(power).ravel() @ weights


def ezmsg_spectrogram(model):
    transform = SpectrogramTransformer(
        window_dur=SPECTRUM_SECONDS, window_shift=HOP / RATE, transform=SpectralTransform.REL_POWER
    )
    frequencies = np.fft.rfftfreq(round(SPECTRUM_SECONDS * RATE), 1 / RATE)
    centres = np.array(model.recipe.filters.centres_hz)[:, None]
    bands, to_pose = (
        np.exp(-np.square((frequencies - centres) / (0.2 * centres))),
        linear_map(model),
    )

    def step(hop):
        axes = {"time": AxisArray.TimeAxis(fs=RATE, offset=hop[1][0])}
        spectra = transform(AxisArray(hop[0], dims=["time", "ch"], axes=axes, key="ecog")).data
        return to_pose(bands @ spectra[-1]) if len(spectra) else None

    return step


def scipy_bank(model):
    """Fourth-order Butterworth band-passes, each squared and averaged."""
    banks = [
        signal.butter(4, [hz / 1.16, hz * 1.16], "bandpass", fs=RATE, output="sos")
        for hz in model.recipe.filters.centres_hz
    ]
    states = [np.zeros((len(sos), 2, CHANNELS)) for sos in banks]
    power, to_pose = np.empty((len(banks), CHANNELS)), linear_map(model)

    def step(hop):
        for band, sos in enumerate(banks):
            filtered, states[band] = signal.sosfilt(sos, hop[0], axis=0, zi=states[band])
            power[band] = np.square(filtered).mean(axis=0)
        return to_pose(power)

    return step


CONTENDERS = {
    "rtdecode `Decoder.push`": our_decoder,
    "ezmsg `SpectrogramTransformer`, band matrix, linear map": ezmsg_spectrogram,
    "SciPy `sosfilt` bank, linear map": scipy_bank,
}


def seconds_for_each(step, hops, pause):
    seconds = []
    for hop in hops:
        if pause:
            time.sleep(pause)
        start = time.perf_counter()
        step(hop)
        seconds.append(time.perf_counter() - start)
    return seconds


def race(model, hops, pause):
    """In turns, so that a slow moment of the machine hits all alike."""
    steps = {name: make(model) for name, make in CONTENDERS.items()}
    seconds = {name: [] for name in steps}
    for step in steps.values():
        seconds_for_each(step, hops[:WARM_UP], 0)
    for first in range(WARM_UP, WARM_UP + ROUNDS * HOPS_A_ROUND, HOPS_A_ROUND):
        for name, step in steps.items():
            seconds[name] += seconds_for_each(step, hops[first : first + HOPS_A_ROUND], pause)
    ours = np.median(next(iter(seconds.values())))
    return [[*milliseconds(times), f"{np.median(times) / ours:.1f}"] for times in seconds.values()]


def main():
    model, recording = usual_model(), rtdecode.Simulation(30, seed=1).recording()
    samples, times = recording.samples.reshape(-1, HOP, CHANNELS), recording.timestamps
    hops = list(zip(samples, times.reshape(-1, HOP), strict=True))
    with threadpool_limits(1):
        paced, tight = race(model, hops, HOP / RATE), race(model, hops, 0)
    rows = [[name, *a, *b] for name, a, b in zip(CONTENDERS, paced, tight, strict=True)]
    header = ["Paced, ms", "p99", "Times ours", "Back to back, ms", "p99", "Times ours"]
    print_table(["One hop", *header], rows)


if __name__ == "__main__":
    main()
