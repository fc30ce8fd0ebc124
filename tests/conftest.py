import importlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import threading
import uuid
from functools import cache
from pathlib import Path
from signal import SIGTERM, getsignal
from signal import signal as set_signal

import numpy as np
import pytest
from filelock import FileLock

import amplifier as scripted_amplifier
import rtdecode
from fakes import faked
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.configuration import local_only
from rtdecode.streaming.lsl.outlet import Outlet
from steering import run_click_task
from support import CHANNELS, RATE

# Between them these use every dependency.
_QUICK = (
    "tests/recordings/",
    "tests/test_worker.py",
    "tests/test_jit.py",
    "tests/test_released.py",
    "tests/cli/test_commands.py::test_from_simulate_to_a_report",
    "tests/cli/test_commands.py::test_help",
    "tests/cli/test_commands.py::test_bad_input",
    "tests/estimators/test_ktpls.py",
    "tests/streaming/test_fake_lsl.py",
    "tests/streaming/test_live.py::test_published_frames",
    "tests/streaming/test_live.py::test_record_takes",
    "tests/streaming/test_settings.py",
    "tests/viewer/test_attached.py::test_the_arm_is_drawn",
)
# Files are handed out in this order. One process compiles while the other takes the tests that
# need little compiled code. The long files follow, so that the run does not end on one of them.
_FIRST = (
    "tests/model/",
    *(f"tests/estimators/test_{name}" for name in ("glm", "scikit", "shared", "tuning", "ktpls")),
    "tests/kernels/",
    "tests/test_jit.py",
    "tests/test_worker.py",
    "tests/recordings/test_amplifiers.py",
    "tests/recordings/test_xdf.py",
    "tests/streaming/test_fake_lsl.py",
    "tests/streaming/test_settings.py",
    "tests/viewer/",
    "tests/streaming/",
    "tests/bridges/",
    "tests/cli/",
    "tests/test_docs.py",
    "tests/training/",
    "tests/tasks/",
    "tests/recordings/",
    "tests/decoding/",
)
# These run on the fake LSL and the fake clock, unless they are marked `real_lsl`.
_SEE_STREAMS = ("tests/cli/", "tests/streaming/", "tests/viewer/")


def pytest_configure():
    """The processes that run the tests inherit this. Their idle BLAS threads would spin."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(_QUICK):
            item.add_marker(pytest.mark.quick)
    items.sort(key=_place)


def _place(item):
    places = (n for n, start in enumerate(_FIRST) if item.nodeid.startswith(start))
    return next(places, len(_FIRST))


@pytest.fixture(scope="session", autouse=True)
def _private_settings(tmp_path_factory):
    """Keep LSL on this machine, in child processes too, and leave the user's layout alone.

    Each process that runs tests has a session and ports of its own, and sees no other's streams.
    """
    folder = tmp_path_factory.mktemp("settings")
    number = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    port = 17000 + 100 * number
    own = {"lab.SessionID": uuid.uuid4().hex, "ports.MulticastPort": port}
    (folder / "lsl_api.cfg").write_text(local_only(own | {"ports.BasePort": port + 1}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LSLAPICFG", str(folder / "lsl_api.cfg"))
        patch.setenv("XDG_CONFIG_HOME", str(folder))
        patch.setenv("XDG_DATA_HOME", str(folder))
        yield


@pytest.fixture(autouse=True)
def clock(request, _no_stream_is_left_open):
    """The fake clock, or `None` for a test that is not on it."""
    test = request.node
    if test.nodeid.startswith(_SEE_STREAMS) and not test.get_closest_marker("real_lsl"):
        with faked() as clock:
            yield clock
    else:
        yield None


@pytest.fixture(autouse=True)
def _no_stream_is_left_open():
    """It would last until some later garbage collection, and the tests until then would find it."""
    still_open, start, close = [], Outlet.__init__, Outlet.close

    def noting_start(outlet, *arguments, **options):
        start(outlet, *arguments, **options)
        if not getattr(threading.current_thread(), "is_a_process", False):
            still_open.append(outlet)

    def noting_close(outlet):
        close(outlet)
        if outlet in still_open:
            still_open.remove(outlet)

    # The fixture `monkeypatch` must begin after `clock`, so that its changes are undone first.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Outlet, "__init__", noting_start)
        patch.setattr(Outlet, "close", noting_close)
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
    server = "Xvfb -displayfd 1 -screen 0 1920x1080x24 -dpi 96 -noreset"
    script = f"exec 3<&0; ({server} & read _ <&3; kill $!) &"
    lifeline, _ = os.pipe()  # its other end closes when this process ends
    pipes = {"stdin": lifeline, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["sh", "-c", script], **pipes) as shell:
        os.environ["DISPLAY"] = ":" + shell.stdout.readline().decode().strip()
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
def daily_check():
    return rtdecode.Simulation(40, CHANNELS, RATE, seed=7).recording()


@pytest.fixture
def shared_tool(data, monkeypatch):
    """Imports one of the modules, kept beside the data, that turn it into tasks."""
    monkeypatch.syspath_prepend(data.parent / "tools")
    return importlib.import_module


@pytest.fixture(scope="session")
def model(calibration, tmp_path_factory):
    """The first process to need it trains it, and so compiles most of the code, for all of them."""
    folder = tmp_path_factory.getbasetemp()
    path = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "model.pickle"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            trained = rtdecode.train(calibration, try_baseline=False)
            path.write_bytes(pickle.dumps(trained, pickle.HIGHEST_PROTOCOL))
    return pickle.loads(path.read_bytes())


@pytest.fixture(scope="session")
def click_task():
    """A finished task with a click, and the scenes of its grid."""
    return run_click_task(0.8)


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
        processes.append(subprocess.Popen(command, text=True, cwd=tmp_path, **pipes | options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def in_background(clock, monkeypatch):
    """Starts a command on a thread of the fake clock. Its output is mixed with that of `cli`."""
    from rtdecode_cli import terminal
    from rtdecode_cli.main import app

    # Each thread gets its own console, since one of rich 13 shows only one status at a time.
    console_of = cache(lambda thread, make=terminal._console.__wrapped__: make())
    monkeypatch.setattr(terminal, "_console", lambda: console_of(threading.current_thread()))

    def start(*arguments):
        thread = clock.start(lambda: app(list(map(str, arguments)), standalone_mode=False))
        thread.is_a_process = True
        return thread

    return start


@pytest.fixture
def amplifier(clock, spawn, unseen, tmp_path):
    """Starts `amplifier.py` on the unseen samples, and returns once its outlet is up.

    It gives a thread on the fake LSL, and a process on the real one. Either has `kill`.
    """
    np.save(tmp_path / "samples.npy", unseen.samples)

    def start_thread(name, **settings):
        clock.sleep(0.2)  # as a program takes to start
        samples, said = np.load(tmp_path / "samples.npy"), []
        given = samples, {"name": name} | settings, said.append
        thread = clock.start(scripted_amplifier.run, lsl.library(), clock.sleep, *given)
        assert clock.wait(lambda: said, 1)
        return thread

    def start_process(name, prefix=(), env=None, **settings):
        script = scripted_amplifier.__file__
        process = spawn(script, json.dumps({"name": name} | settings), prefix=prefix, env=env)
        assert process.stdout.readline() == "up\n", process.stderr.read()
        return process

    return start_thread if clock else start_process
