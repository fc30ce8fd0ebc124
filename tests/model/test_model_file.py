import io
import json
import sys
import zipfile
from dataclasses import fields

import msgspec
import numpy as np
import pytest

import rtdecode
from rtdecode import load_model, save_model
from rtdecode._core.errors import ModelError, OutputError
from rtdecode.estimators.methods import METHODS
from rtdecode.kernels import KERNELS
from rtdecode.model import schema
from rtdecode.model.conversion import RUNNING_CLASSES, to_running, to_stored
from support import assert_same_frames, changed, decode

HEADER = "rtdecode.json"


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


def test_seeded_damage_is_refused_or_harmless(stored, small, tmp_path):
    """Arrays and settings are changed behind valid checksums, as a buggy tool might."""
    rng, intact = np.random.default_rng(0), members(stored[1])
    array_changes = [
        lambda a: a[:-1],
        lambda a: a[..., :-1],
        lambda a: a.T,
        lambda a: a[None],
        lambda a: a.astype(np.float16),
        lambda a: a.astype(object),
        lambda a: a * np.nan,
        np.errstate(all="ignore")(lambda a: a * 10**6),
        lambda a: a * -1,
    ]
    values = [0, -1, 3, 10**12, 1e300, float("nan"), "sum", None, [], [0], {}, True]
    refused = 0
    for _ in range(80):
        contents = dict(intact)
        if rng.random() < 0.5:
            name = rng.choice(list(contents)[1:])
            contents[name] = npy(rng.choice(array_changes)(np.load(io.BytesIO(contents[name]))))
        else:
            node = header = json.loads(contents[HEADER])
            key = "model"
            while node[key] and isinstance(node[key], dict | list) and rng.random() < 0.95:
                node = node[key]
                key = rng.choice(list(node)) if isinstance(node, dict) else rng.integers(len(node))
            node[key] = values[rng.integers(len(values))]
            contents[HEADER] = json.dumps(header)
        try:
            model = load_model(pack(tmp_path / "damaged.rtd", contents))
        except ModelError:
            refused += 1
        else:
            with np.errstate(all="ignore"):
                frames = decode(model, small.samples[:340], small.timestamps[:340])
            assert np.isfinite(frames.position).all()
    assert refused > 40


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


@pytest.mark.parametrize("running", RUNNING_CLASSES, ids=lambda cls: cls.__name__)
def test_every_field_of_a_running_class_is_in_the_schema(running):
    stored = getattr(schema, running.__name__)
    assert {field.name for field in fields(running)} == set(stored.__struct_fields__)


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_can_be_saved_and_loaded(kernel, small, tmp_path):
    model = rtdecode.train(small, "pls", targets=["wrist"], try_baseline=False)
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(30, *model.tensor_shape)), rng.normal(size=(30, 3))
    model = changed(model, "mapping", predictor=rtdecode.KTPLS(kernel).fit(X, Y).predictor_)
    save_model(model, tmp_path / "model.rtd")
    signal = small.samples[:500], small.timestamps[:500]
    frames = decode(load_model(tmp_path / "model.rtd"), *signal)
    assert frames.status[-1] == "ok"
    assert_same_frames(frames, decode(model, *signal))


def test_a_stored_constant_is_used_and_the_present_default_is_not(model, signal, tmp_path):
    wide = changed(model, "recipe.filters", notch_width_hz=4.0)
    save_model(wide, tmp_path / "model.rtd")
    frames = decode(load_model(tmp_path / "model.rtd"), *signal)
    assert_same_frames(frames, decode(wide, *signal))
    assert np.abs(frames.position - decode(model, *signal).position).max() > 1


def test_a_kernel_for_each_block_can_be_stored():
    rng, arrays = np.random.default_rng(0), {}
    blocks = [rng.normal(size=(30, 3, 4)), rng.normal(size=(30, 5))]
    fitted = rtdecode.KTPLS(["skl", "gaussian"]).fit(blocks, rng.normal(size=30)).predictor_
    text = msgspec.json.encode(to_stored(fitted, "predictor", arrays))
    stored = msgspec.json.decode(text, type=schema.Predictor, dec_hook=lambda _, name: arrays[name])
    joined = rng.normal(size=(4, 17))
    np.testing.assert_array_equal(to_running(stored).predict(joined), fitted.predict(joined))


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
