"""A model goes on without the channels that it loses, and takes them back."""

from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode.decoding.offline import run_decoder
from rtdecode.model.file import model_id
from support import CHANNELS, RATE, r2_of, with_samples


@pytest.fixture(scope="module")
def relied_on(model):
    return np.argsort(-model.mapping.importance.channels)[:3]


def failing(recording, channels, start, stop, noise=0.0):
    samples, rows = np.array(recording.samples[:]), slice(round(start * RATE), round(stop * RATE))
    samples[rows, channels] = np.random.default_rng(0).normal(
        0, noise, samples[rows, channels].shape
    )
    return with_samples(recording, samples)


class Keeper:
    def __init__(self):
        self.ignored, self.model = [], None

    def see_samples(self, samples):
        pass

    def see_frame(self, decoder, frame):
        self.ignored.append(len(decoder.model.mapping.ignored))
        self.model = decoder.model


@pytest.mark.parametrize("noise", [0, 300], ids=["flat", "noise"])
def test_decoding_goes_on_and_the_first_model_returns_with_the_channels(model, relied_on, noise):
    recording = failing(
        rtdecode.Simulation(70, CHANNELS, RATE, seed=4).recording(), relied_on, 5, 50, noise
    )
    frozen = run_decoder(rtdecode.Decoder(model), recording)
    decoded = rtdecode.decode(model, recording, watcher=(keeper := Keeper()))
    during = slice(12 * 50, 50 * 50)
    assert "ok" not in frozen.status[during]
    assert np.mean(decoded.status[during] == "ok") > 0.95
    assert set(keeper.ignored[during]) == {3}
    assert model_id(keeper.model) == model_id(model)
    assert "does without" in " ".join(decoded.notes)
    assert (
        r2_of(model, recording.crop(0, 50)) > r2_of(model, recording.crop(0, 50), frozen=True) + 0.2
    )


@pytest.mark.parametrize(("n_channels", "seconds"), [(3, 1.5), (12, 20)], ids=["brief", "artefact"])
def test_what_is_no_lost_channel_changes_no_model(model, unseen, n_channels, seconds):
    channels = np.argsort(-model.mapping.importance.channels)[:n_channels]
    rtdecode.decode(model, failing(unseen, channels, 5, 5 + seconds), watcher=(keeper := Keeper()))
    assert not any(keeper.ignored)


def test_a_model_with_no_examples_says_why_it_cannot(model, unseen, relied_on):
    decoded = rtdecode.decode(replace(model, experience=None), failing(unseen, relied_on, 5, 40))
    assert "has kept no examples" in " ".join(decoded.notes)
    assert decoded.status[-1] == "bad_channels"
