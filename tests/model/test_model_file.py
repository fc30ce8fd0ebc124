import io
import json
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import released_input
import rtdecode
from rtdecode import load_model, save_model
from rtdecode._core.errors import MismatchError, ModelError, OutputError
from rtdecode.estimators.methods import METHODS
from rtdecode.kernels import KERNELS
from rtdecode.model.file import model_to_bytes
from rtdecode.model.plain import from_plain, to_plain
from rtdecode.predictors.base import Predictor
from support import assert_same_frames, changed, decode

HEADER = "rtdecode.json"
FORMAT_2 = Path(__file__).parents[1] / "released" / "format2"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def pack(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.fixture(scope="module")
def small():
    return rtdecode.Simulation(22, 6, 250.0).recording()


@pytest.fixture(scope="module", params=METHODS)
def stored(request, small, tmp_path_factory):
    """A model of each method, and its file."""
    model = rtdecode.train(small, request.param, targets=["wrist"], try_baseline=False)
    path = tmp_path_factory.mktemp("stored") / "model.rtd"
    save_model(model, path)
    return model, path


def test_every_method_decodes_the_same_after_saving(stored, small):
    signal = small.samples[:800], small.timestamps[:800]
    frames = decode(load_model(stored[1]), *signal)
    assert frames.status[-1] == "ok"
    assert_same_frames(frames, decode(stored[0], *signal))


ARRAY_CHANGES = [
    lambda a: a[:-1],
    lambda a: a[..., :-1],
    lambda a: a.T,
    lambda a: a[None],
    lambda a: a.astype(np.float16),
    lambda a: a.astype(object),
    lambda a: a * np.nan,
    lambda a: a * 10**6,
    lambda a: a * -1,
]
VALUES = [0, -1, 3, 10**12, 1e300, float("nan"), "sum", None, [], [0], {}, True]


def damaged(intact, rng):
    """One array or setting is changed behind valid checksums, as a buggy tool might."""
    contents = dict(intact)
    if rng.random() < 0.5:
        name = rng.choice(list(contents)[1:])
        with np.errstate(all="ignore"), suppress(ValueError):  # it may be damaged already
            contents[name] = npy(rng.choice(ARRAY_CHANGES)(np.load(io.BytesIO(contents[name]))))
        return contents
    node = header = json.loads(contents[HEADER])
    key = "model"
    while node[key] and isinstance(node[key], dict | list) and rng.random() < 0.95:
        node = node[key]
        key = rng.choice(list(node)) if isinstance(node, dict) else rng.integers(len(node))
    node[key] = VALUES[rng.integers(len(VALUES))]
    return contents | {HEADER: json.dumps(header)}


def with_a_shorter_axis(intact, rng):
    """The arrays of one part all lose the end of an axis, so that they still fit each other."""
    folder = rng.choice(list(intact)[1:]).rsplit("/", rng.integers(1, 3))[0] + "/"
    arrays = {n: np.load(io.BytesIO(c)) for n, c in intact.items() if n.startswith(folder)}
    length = rng.choice([n for array in arrays.values() for n in array.shape])
    return intact | {
        name: npy(array[tuple(slice(n - (n == length)) for n in array.shape)])
        for name, array in arrays.items()
    }


def those_that_load(path, tmp_path, n_tries):
    """Of copies with one field changed, two fields, or a whole part."""
    rng, intact, models = np.random.default_rng(0), members(path), []
    ways = [damaged, lambda c, rng: damaged(damaged(c, rng), rng), with_a_shorter_axis]
    for number in range(n_tries):
        with suppress(ModelError):
            contents = ways[number % 3](intact, rng)
            models.append(load_model(pack(tmp_path / "damaged.rtd", contents)))
    assert 0 < len(models) < n_tries / 2
    return models


def test_seeded_damage_is_refused_or_harmless(stored, small, tmp_path):
    for model in those_that_load(stored[1], tmp_path, 120):
        with np.errstate(all="ignore"):
            frames = decode(model, small.samples[:340], small.timestamps[:340])
        assert np.isfinite(frames.position).all()


@pytest.mark.parametrize("name", ["updated", "gated", "cursor"])
def test_what_loads_despite_damage_can_take_over_and_be_updated_or_is_refused(name, tmp_path):
    intact = load_model(FORMAT_2 / f"{name}.rtd")
    save_model(intact, tmp_path / "intact.rtd")
    samples, times = released_input.clean(1000, 14, seed=11)
    wrist = released_input.wrist(times)
    targets = {"wrist": wrist, "elbow": wrist + np.array([0, 250, 0])}
    if name == "cursor":
        (samples, times), targets = released_input.steered(1000), None
    recording = rtdecode.recording_from_arrays(samples, 1000, targets)
    n_taken_over = n_updated = 0
    for number, model in enumerate(those_that_load(tmp_path / "intact.rtd", tmp_path, 150)):
        decoder = rtdecode.Decoder(intact)
        decoder.push(samples[:1500], times[:1500])
        with np.errstate(all="ignore"), suppress(MismatchError):
            decoder.set_model(model)
            frames = decoder.push(samples[1500:2100], times[1500:2100])
            assert np.isfinite([frame.position for frame in frames]).all()
            n_taken_over += 1
        if number < 4:  # an update takes a second or two
            with np.errstate(all="ignore"), suppress(rtdecode.RtdecodeError):
                n_updated += bool(rtdecode.update(model, recording))
    assert n_taken_over > 5
    assert n_updated > 1


def test_a_spare_second_stage_of_format_2_is_never_used(tmp_path):
    """Only `update` ran it, which now fits a new one. This one is for other tensors."""
    contents = members(FORMAT_2 / "updated.rtd")
    header = json.loads(contents[HEADER])
    header["model"]["experience"]["dynamics"]["activity"] = {
        "kind": "linear map",
        "weights": "weights.npy",
        "intercept": "intercept.npy",
    }
    contents |= {"weights.npy": npy(np.ones((99, 2, 10, 6))), "intercept.npy": npy(np.ones(6))}
    loaded = load_model(pack(tmp_path / "model.rtd", contents | {HEADER: json.dumps(header)}))
    assert model_to_bytes(loaded).count(b"(99, 2, 10") == 0


@pytest.mark.parametrize("seed", range(20))
def test_a_flipped_byte_or_a_cut_never_changes_the_frames(
    model, model_path, signal, tmp_path, seed
):
    rng, content = np.random.default_rng(seed), bytearray(model_path.read_bytes())
    at = rng.integers(64, len(content))
    content[at:] = b"" if seed % 2 else bytes([content[at] ^ 0x10]) + content[at + 1 :]
    (tmp_path / "model.rtd").write_bytes(content)
    try:
        loaded = load_model(tmp_path / "model.rtd")
    except ModelError as error:
        assert "is damaged" in str(error)  # noqa: PT017
    else:
        assert_same_frames(decode(loaded, *signal), decode(model, *signal))


def test_an_index_out_of_bounds_is_refused(model_path, tmp_path):
    contents = members(model_path)
    name = next(name for name in contents if name.endswith("projection/features.npy"))
    contents[name] = npy(np.load(io.BytesIO(contents[name])) + 240)
    with pytest.raises(ModelError, match="point outside"):
        load_model(pack(tmp_path / "model.rtd", contents))


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    path = pack(tmp_path / "new.rtd", {HEADER: '{"version": 99}'})
    with pytest.raises(ModelError, match=r"format 99.*Upgrade rtdecode"):
        load_model(path)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(model, tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.rtd"
    path.write_text("old")
    with pytest.raises(OutputError, match="`force`"):
        save_model(model, path)
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OutputError, match="No space left"):
        save_model(model, path, force=True)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    "change", [lambda head: head.pop("closing_seconds"), lambda head: head.update(new=1)]
)
def test_a_missing_or_unknown_field_is_refused(model_path, tmp_path, change):
    header = json.loads((contents := members(model_path))[HEADER])
    change(header["model"]["mapping"]["heads"][0])
    with pytest.raises(ModelError, match="of a PoseHead is unknown or missing"):
        load_model(pack(tmp_path / "model.rtd", contents | {HEADER: json.dumps(header)}))


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_can_be_saved_and_loaded(kernel, small, tmp_path):
    model = rtdecode.train(small, "pls", targets=["wrist"], try_baseline=False)
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(30, *model.tensor_shape)), rng.normal(size=(30, 3))
    model = changed(model, "mapping.head", predictor=rtdecode.KTPLS(kernel).fit(X, Y).predictor_)
    save_model(model, tmp_path / "model.rtd")
    signal = small.samples[:500], small.timestamps[:500]
    frames = decode(load_model(tmp_path / "model.rtd"), *signal)
    assert frames.status[-1] == "ok"
    assert_same_frames(frames, decode(model, *signal))


@pytest.mark.parametrize(
    ("name", "signal", "path", "changes"),
    [
        ("default", "with_faults", "recipe.filters", {"notch_width_hz": 4.0}),
        ("default", "on_a_later_day", "recipe.filters.mains", {"least_share": 1.0}),
        ("default", "on_a_later_day", "mapping.drift", {"least_seconds": 1000}),
        ("blocks", "with_faults", "mapping.head", {"closing_seconds": 5}),
        ("cursor", "steered", "mapping.head", {"longest_intent": 0.5}),
    ],
)
def test_a_stored_constant_is_used_and_the_present_default_is_not(
    name, signal, path, changes, tmp_path
):
    model, signal = load_model(FORMAT_2 / f"{name}.rtd"), getattr(released_input, signal)(1000)
    save_model(other := changed(model, path, **changes), tmp_path / "model.rtd")
    frames = decode(load_model(tmp_path / "model.rtd"), *signal)
    assert_same_frames(frames, decode(other, *signal))
    usual = decode(model, *signal).position
    assert np.abs(frames.position - usual).max() > 0.003 * np.ptp(usual, axis=0).max()


def test_a_kernel_for_each_block_can_be_stored():
    rng, arrays = np.random.default_rng(0), {}
    blocks = [rng.normal(size=(30, 3, 4)), rng.normal(size=(30, 5))]
    fitted = rtdecode.KTPLS(["skl", "gaussian"]).fit(blocks, rng.normal(size=30)).predictor_
    stored = from_plain(json.loads(json.dumps(to_plain(fitted, "it", arrays))), Predictor, arrays)
    joined = rng.normal(size=(4, 17))
    np.testing.assert_array_equal(stored.predict(joined), fitted.predict(joined))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files with no name")
def test_a_process_that_is_killed_while_it_saves_leaves_nothing_behind(spawn, tmp_path):
    (tmp_path / "model.rtd").write_text("old")
    code = (
        "from rtdecode._core.files import atomic_file\n"
        "with atomic_file('model.rtd', True) as file:\n"
        "    file.write(bytes(10**5)); print(flush=True); input()"
    )
    (saving := spawn("-c", code)).stdout.readline()
    saving.kill()
    saving.wait()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model.rtd", "old")]
