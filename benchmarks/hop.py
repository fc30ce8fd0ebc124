"""The time for one 20 ms hop of 64 channels on one thread, beside peers on the same samples."""

import re

import numba
import numpy as np
from ezmsg.sigproc.wavelets import CWTTransformer
from ezmsg.util.messages.axisarray import AxisArray
from mne.time_frequency import tfr_array_morlet
from scipy import signal
from sklearn.cross_decomposition import PLSRegression
from threadpoolctl import threadpool_limits

import rtdecode
from common import milliseconds, print_table, timed, usual_model
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.features import cleaning, filterbank, median, sliding
from rtdecode.features.design import FilterDesign
from rtdecode.kernels import flat
from rtdecode.predictors import projection, scaling
from rtdecode.quality import channel_faults

RATE, HOP, ROUNDS = 1000.0, 20, 5
CENTRES = np.array(FilterDesign.of(rtdecode.FeatureSettings(), 64, RATE).centres_hz)


def our_features(model):
    stream = FrontEnd(model.recipe, model.alignment)
    return lambda hop: list(stream.push(*hop))


def our_bank(model):
    bank = filterbank.FilterBank(model.recipe.filters, 64, RATE, model.features.hops_per_bin)
    return lambda hop: bank.step(hop[0])


def our_decoder(model):
    decoder = rtdecode.Decoder(model)
    return lambda hop: decoder.push(*hop)


def scipy_bank():
    """Fourth-order Butterworth band-passes, each squared and averaged. No cleaning, no checks."""
    banks = [
        signal.butter(4, [f / 1.16, f * 1.16], "bandpass", fs=RATE, output="sos") for f in CENTRES
    ]
    states = [np.zeros((len(sos), 2, 64)) for sos in banks]
    power = np.empty((len(banks), 64))

    def step(hop):
        for band, sos in enumerate(banks):
            filtered, states[band] = signal.sosfilt(sos, hop[0], axis=0, zi=states[band])
            power[band] = np.square(filtered).mean(axis=0)

    return step


def ezmsg_wavelets():
    transform = CWTTransformer(frequencies=CENTRES, wavelet="cmor1.5-1.0")

    def step(hop):
        axes = {"time": AxisArray.TimeAxis(fs=RATE, offset=hop[1][0])}
        return transform(AxisArray(hop[0], dims=["time", "ch"], axes=axes, key="ecog")).data

    return step


def ezmsg_then_pls(n_targets):
    """The time of `predict` does not depend on what was learned, so this learns noise."""
    rng, wavelets = np.random.default_rng(0), ezmsg_wavelets()
    pls = PLSRegression(10).fit(rng.normal(size=(50, 6400)), rng.normal(size=(50, n_targets)))
    power = np.ones((50, 640))

    def step(hop):
        if (coefficients := wavelets(hop)).size:
            power[:-1], power[-1] = power[1:], (np.abs(coefficients) ** 2).mean(axis=-1).ravel()
        return pls.predict(np.log(power.reshape(10, 5, -1).mean(axis=1)).reshape(1, -1))

    return step


def mne_morlet():
    window = np.zeros((1, 64, 1000))

    def step(hop):
        window[0] = np.hstack([window[0, :, HOP:], hop[0].T])
        return tfr_array_morlet(window, RATE, CENTRES, n_cycles=5, output="power", verbose=False)

    return step


def vector_instructions():
    """For each hot loop, how many packed arithmetic instructions it compiles to (x86-64)."""
    f1, f2, f3 = (numba.float32[(slice(None),) * n + (slice(None, None, 1),)] for n in range(3))
    inner = {  # these are called only from compiled code
        cleaning._difference: (f2, numba.boolean[::1], f1, f2),
        cleaning._biquads: (f2, f2, f3),
        median._sort: (f1, numba.uint32[:, ::1]),
        filterbank._filter: (f2, f2, f3, f2),
        channel_faults._measure: (f2, f2, f1),
    }
    outer = [sliding._add_bin, scaling._scale, projection._project, flat._exponents]
    for kernel, signature in (inner | {k: k.signatures[-1] for k in outer}).items():
        fresh = numba.jit(**kernel.targetoptions)(kernel.py_func)  # cached code cannot be inspected
        fresh.compile(signature)
        assembly = fresh.inspect_asm(fresh.signatures[0])
        yield (
            kernel.__name__,
            len(re.findall(r"v(?:fn?m\w+|add|sub|mul|min|max)p[sd]\s.*[yz]mm", assembly)),
        )


def main():
    model = usual_model()
    recording = rtdecode.Simulation(110, seed=1).recording()
    hops = list(
        zip(
            recording.samples.reshape(-1, HOP, 64),
            recording.timestamps.reshape(-1, HOP),
            strict=True,
        )
    )
    silence = [(0 * samples, timestamps) for samples, timestamps in hops]
    contenders = {  # the step, its input, and its hops in a round
        "rtdecode features": (our_features(model), hops, 1000),
        "rtdecode features, in silence": (our_features(model), hops[:50] + silence[50:], 1000),
        "rtdecode filter bank alone": (our_bank(model), hops, 1000),
        "SciPy `sosfilt` bank": (scipy_bank(), hops, 300),
        "ezmsg `CWTTransformer`": (ezmsg_wavelets(), hops, 60),
        "MNE `tfr_array_morlet`": (mne_morlet(), hops, 20),
        "rtdecode `Decoder.push`": (our_decoder(model), hops, 1000),
        "ezmsg, then PLS `predict`": (ezmsg_then_pls(len(model.coordinates)), hops, 60),
    }
    seconds = {name: [] for name in contenders}
    with threadpool_limits(1):
        for step, items, _ in contenders.values():
            timed(step, items[:100])
        for turn in range(ROUNDS):  # in turns, so that a slow moment hits all alike
            for name, (step, items, n) in contenders.items():
                seconds[name].extend(timed(step, items[100 + turn * n :][:n]))

    rows, ours = [], None
    for name, times in seconds.items():
        if name in ("rtdecode features", "rtdecode `Decoder.push`"):
            ours = np.median(times)
        rows.append([name, *milliseconds(times), f"{np.median(times) / ours:.1f}"])
    print_table(["One hop", "Median, ms", "p99, ms", "Times ours"], rows)
    print_table(["Loop", "Vector instructions"], list(vector_instructions()))
    print("The model averages:", *model.training.choices, sep="\n  ")


if __name__ == "__main__":
    main()
