import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rtdecode
from rtdecode.decoding.frame_csv import header_line
from rtdecode.estimators.methods import METHODS
from support import CLI, assert_same_frames, decode, read_csv


def test_from_simulate_to_a_report(cli, tmp_path):
    assert cli("simulate", "a.xdf", "--seconds", 60, "--channels", 6, "--rate", 512)[0] == 0
    summary = json.loads(cli("info", "a.xdf", "--json")[1])
    assert (summary["rate"], summary["seconds"], len(summary["channels"])) == (512, 60, 6)
    assert summary["targets"] == ["shoulder", "elbow", "wrist", "hand"]
    assert "(simulated)" in cli("info", "a.xdf")[1]

    options = (
        "--targets",
        "wrist, hand",
        "--relative-to",
        "shoulder",
        "--smooth",
        0.1,
        "--lead",
        0.05,
    )
    code, output, errors = cli(
        "train", "a.xdf", "-o", "m.rtd", "--stop", 45, "--method", "pls", *options
    )
    assert code == 0
    assert "Tuning pls" in errors
    assert all(text in output for text in ("Cross-validated r", "delay of 100 ms", "unreliable"))
    assert json.loads(cli("info", "m.rtd", "--json")[1])["relative_to"] == "shoulder"

    scores = json.loads(
        cli("evaluate", "m.rtd", "a.xdf", "--start", 45, "--json", "--report", "r.html")[1]
    )
    assert list(scores)[:5] == ["r", "r2", "q2", "rmse", "coordinates"]
    assert scores["r"] == pytest.approx(np.mean([c["r"] for c in scores["coordinates"].values()]))
    assert scores["r"] > scores["chance_r"]
    assert "<svg" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "was trained on" in cli("evaluate", "m.rtd", "a.xdf")[1]
    assert "hopls" in cli("compare", "a.xdf", "--methods", "pls,hopls")[1]


def test_decode_writes_the_frames_exactly(cli, model, model_path, unseen_path, signal, tmp_path):
    assert cli("decode", model_path, unseen_path, "-o", "a.csv", "--stop", 12)[0] == 0
    table = read_csv(tmp_path / "a.csv")
    assert table.header[:5] == ["time", "status", "confidence", "shoulder_x", "shoulder_y"]
    assert_same_frames(table, decode(model, *signal))


def test_names_cannot_become_formulas():
    line = header_line(["=1+1", " @a", "-b", "c;=d", "e,=f", "g"]).decode()
    assert line == "time,status,confidence,'=1+1,' @a,'-b,c =d,\"e,=f\",g\n"


def test_a_model_at_chance_says_so(cli, model):
    rtdecode.save_model(replace(model, training=replace(model.training, cv_r=0.01)), "m.rtd")
    assert "no better than chance" in cli("info", "m.rtd")[1]


def test_compare_takes_the_split_and_the_features_and_saves_everything(cli, unseen_path, tmp_path):
    command = ("compare", unseen_path, "--methods", "ktpls-skl,pls", "--blocks", "power")
    assert "Leave some of it" in cli(*command, "--train-seconds", 50)[2]
    options = ("--train-seconds", 30, "--mains", 50, "--save", "models", "--export", "paper")
    code, output, errors = cli(*command, *options, "--figure-format", "svg")
    assert code == 0, errors
    assert all(words in output for words in ("first 30 s", "tuned settings", "sKL kernel (shrink"))
    assert rtdecode.load_model(tmp_path / "models/pls.rtd").features.mains_hz == (50,)
    header, *rows = (tmp_path / "paper/traces.csv").read_text("utf-8-sig").splitlines()
    assert ("ktpls-skl hand_z" in header, len(rows)) == (True, 500)
    assert {"traces.svg", "scores.svg", "settings.csv"} <= {
        p.name for p in tmp_path.glob("paper/*")
    }
    assert "exists" in cli(*command, "--save", "models")[2]


def test_help_names_every_method(cli):
    assert ",".join(METHODS) in "".join(cli("train", "--help")[1].split())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("decode absent.rtd a.xdf -o out", "no model at absent.rtd"),
        ("decode a.xdf m.rtd -o out", "a.xdf is not an rtdecode model"),
        ("decode a.xdf m.rtd -o out", "a model comes before a recording"),
        ("decode m.rtd a.xdf -o out --stop 0", "Change --start and --stop."),
        ("decode cut.rtd a.xdf -o out", "cut.rtd is damaged"),
        ("info cut.rtd", "cut.rtd is damaged"),
        ("decode m.rtd absent.xdf -o out", "no recording at absent.xdf"),
        ("decode m.rtd m.rtd -o out", "not a recording"),
        ("decode m.rtd . -o out", "no ECoG_ch1.mat"),
        ("decode m.rtd slow.xdf -o out", "500 Hz, and the model is for 1000 Hz"),
        ("decode m.rtd a.xdf -o out --start 99", "lasts 40.0 s"),
        ("decode m.rtd a.xdf -o absent/out", "no folder absent"),
        ("decode m.rtd a.xdf -o slow.xdf", "--force"),
        ("decode m.rtd a.xdf -o ./a.xdf --force", "already in use"),
        ("train slow.xdf -o out", "Too little data"),
        ("train a.xdf -o out --method magic", "auto, ktpls-skl"),
        ("simulate out --channels 0", "1 to 8192"),
        ("replay a.xdf", "Add --model"),
        ("replay a.xdf --model m.rtd --speed -1 -o out", "speed is -1"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(
    cli, model_path, unseen_path, tmp_path, command, message
):
    shutil.copy(model_path, "m.rtd")
    shutil.copy(unseen_path, "a.xdf")
    Path("cut.rtd").write_bytes(model_path.read_bytes()[:5000])
    rtdecode.Simulation(3, 24, 500.0).write_xdf("slow.xdf")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, output, errors = cli(*command.split())
    assert (code, output, errors.count("Error: ")) == (1, "", 1)
    assert message in errors
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_loads_nothing_heavy(spawn):
    imports = spawn("-X", "importtime", *CLI, "--help").communicate()[1].split()
    assert "typer" in imports
    assert not {"numpy", "numba", "pylsl", "PyQt5"} & set(imports)


@pytest.mark.real_lsl
def test_without_liblsl_only_streaming_fails(spawn, model_path, unseen_path, tmp_path):
    (tmp_path / "pylsl.py").write_text(
        "raise RuntimeError('LSL binary library file was not found')"
    )
    paths = filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")])
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    replay = spawn(*CLI, "replay", unseen_path, "--model", model_path, "--speed", 0, env=env)
    assert " ok" in replay.communicate()[0]
    assert "conda-forge liblsl" in spawn(*CLI, "streams", env=env).communicate()[1]


def test_it_runs_where_compiled_code_cannot_be_cached(spawn, tmp_path):
    """A file stands where each cache folder would go, which stops even root."""
    package = Path(rtdecode.__file__).parent
    shutil.copytree(package, tmp_path / "rtdecode", ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in ("home", "rtdecode/kernels/__pycache__"):
        (tmp_path / blocked).touch()
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    env |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    code = (
        "import numpy as np, rtdecode.kernels as k; "
        "print(k.__file__, k.LinearKernel((2,)).vector(np.eye(2), np.ones(2)))"
    )
    output, errors = spawn("-c", code, env=env).communicate()
    assert output.startswith(str(tmp_path)), errors
    assert output.endswith("[1. 1.]\n")
