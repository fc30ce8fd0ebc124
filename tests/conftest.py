import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from signal import SIGTERM, getsignal
from signal import signal as set_signal

import numpy as np
import pytest

import rtdecode
from rtdecode.streaming.lsl import LOCAL_ONLY
from rtdecode.streaming.outlet import Outlet
from support import CHANNELS, RATE

_SCREENS = []
# Between them these use every dependency.
_QUICK = (
    "tests/recordings/",
    "tests/test_worker.py",
    "tests/test_released.py",
    "tests/cli/test_commands.py::test_from_simulate_to_a_report",
    "tests/cli/test_commands.py::test_help",
    "tests/cli/test_commands.py::test_bad_input",
    "tests/estimators/test_ktpls.py",
    "tests/streaming/test_live.py::test_published_frames",
    "tests/streaming/test_live.py::test_record_takes",
    "tests/streaming/test_settings.py",
    "tests/viewer/test_attached.py::test_the_arm_is_drawn",
)
# These would find one another's streams, so they never run side by side.
_SEE_STREAMS = ("tests/cli/", "tests/streaming/", "tests/tasks/test_live", "tests/viewer/")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(_QUICK):
            item.add_marker(pytest.mark.quick)
        is_live = item.nodeid.startswith(_SEE_STREAMS)
        item.add_marker(pytest.mark.xdist_group("streams" if is_live else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def _private_settings(tmp_path_factory):
    """Keep LSL on this machine, in child processes too, and leave the user's layout alone."""
    folder = tmp_path_factory.mktemp("settings")
    (folder / "lsl_api.cfg").write_text(LOCAL_ONLY)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LSLAPICFG", str(folder / "lsl_api.cfg"))
        patch.setenv("XDG_CONFIG_HOME", str(folder))
        patch.setenv("XDG_DATA_HOME", str(folder))
        yield


@pytest.fixture(autouse=True)
def _no_stream_is_left_open(monkeypatch):
    """It would last until some later garbage collection, and the tests until then would find it."""
    still_open, start, close = [], Outlet.__init__, Outlet.close

    def noting_start(outlet, *arguments, **options):
        start(outlet, *arguments, **options)
        still_open.append(outlet)

    def noting_close(outlet):
        close(outlet)
        still_open.remove(outlet)

    monkeypatch.setattr(Outlet, "__init__", noting_start)
    monkeypatch.setattr(Outlet, "close", noting_close)
    yield
    left = still_open.copy()
    for outlet in left:
        close(outlet)
    assert not left, "This test left an LSL stream open."


@pytest.fixture(scope="session")
def display():
    """A virtual screen, in DISPLAY until this process ends: Qt exits if its screen goes away."""
    if sys.platform != "linux":
        return
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed; `make setup` says how to get it")
    script = "Xvfb -displayfd 1 -screen 0 1920x1080x24 -dpi 96 -noreset & read _; kill $!"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    _SCREENS.append(server := subprocess.Popen(["sh", "-c", script], **pipes))
    os.environ["DISPLAY"] = ":" + server.stdout.readline().decode().strip()
    os.environ["QT_QPA_PLATFORM"] = "xcb"


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("RTDECODE_DATA")):
        pytest.skip("RTDECODE_DATA does not name the real recordings; see recordings/README.md")
    return Path(folder)


@pytest.fixture(scope="session")
def calibration():
    return rtdecode.Simulation(80, CHANNELS, RATE, seed=0).recording()


@pytest.fixture(scope="session")
def unseen():
    return rtdecode.Simulation(40, CHANNELS, RATE, seed=4).recording()


@pytest.fixture(scope="session")
def model(calibration):
    return rtdecode.train(calibration, try_baseline=False)


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.rtd"
    rtdecode.save_model(model, path)
    return path


@pytest.fixture(scope="session")
def unseen_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "unseen.xdf"
    rtdecode.Simulation(40, CHANNELS, RATE, seed=4).write_xdf(path)
    return path


@pytest.fixture
def signal(unseen):
    """12 s of unseen samples and timestamps, free to be damaged."""
    n = round(12 * RATE)
    return unseen.samples[:n].copy(), unseen.timestamps[:n].copy()


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder: (exit code, output, errors)."""
    from rtdecode_cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["rtdecode", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        output, errors = capsys.readouterr()
        code = ending.value.code
        return (1, output, errors + code) if isinstance(code, str) else (code, output, errors)

    handler = getsignal(SIGTERM)
    yield run
    set_signal(SIGTERM, handler)  # or a later test's forked workers would outlive it


@pytest.fixture
def spawn(tmp_path):
    """Starts `python ARGUMENTS` with its output piped, and kills what is left afterwards."""
    processes = []

    def start(*arguments, prefix=(), **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*prefix, sys.executable, *map(str, arguments)]
        processes.append(subprocess.Popen(command, text=True, cwd=tmp_path, **pipes, **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def amplifier(spawn, unseen, tmp_path):
    """Starts `amplifier.py` on the unseen samples, and returns once its outlet is up."""
    np.save(tmp_path / "samples.npy", unseen.samples)

    def start(name, prefix=(), env=None, **settings):
        script = Path(__file__).with_name("amplifier.py")
        process = spawn(script, json.dumps({"name": name} | settings), prefix=prefix, env=env)
        assert process.stdout.readline() == "up\n", process.stderr.read()
        return process

    return start
