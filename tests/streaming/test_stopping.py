"""A hold and a limit are obeyed by the next frame, whatever else is frozen, full or killed."""

import contextlib
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import rtdecode
from rtdecode.streaming.session import Outputs, Session, background
from rtdecode.streaming.session.commands import Mark, Note, Publish, Record
from rtdecode.training.learner import LearningSettings
from rtdecode_cli.steering import Lines
from support import CLI, read_csv, unique, wait_until

HOP = 0.02

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's pipes and terminals")


@pytest.mark.parametrize("seed", range(6))
def test_no_frame_is_ok_during_a_hold_or_past_a_limit(
    clock, model, amplifier, tmp_path, monkeypatch, seed
):
    random, name, stop = np.random.default_rng(seed), unique("amp"), clock.Event()
    asked, sent, frozen = SimpleNamespace(hold=False, limit=np.inf), [], set()
    amplifiers, write = [amplifier(name, drop=[9, 9.3])], background.BackgroundFile._write

    def freezable(part, then=lambda *arguments: None):
        return lambda *arguments: clock.wait(lambda: part not in frozen) and then(*arguments)

    def hold(held):
        controls.set_hold(held)
        asked.hold = held

    def limit():
        controls.change_output(max_speed=(speed := float(random.choice([5, 40, 200]))))
        asked.limit = speed

    def crash_the_last_means_of_holding():
        asked.hold |= controls.is_publishing
        controls.attend("A window").crash("killed")

    def restart_the_amplifier():
        amplifiers[-1].kill()
        amplifiers.append(amplifier(name, skip=int(random.integers(10))))

    actions = {  # with how often each is chosen
        lambda: hold(True): 4,
        lambda: hold(False): 8,
        limit: 4,
        lambda: frozen.symmetric_difference_update({random.choice(["log", "window", "disk"])}): 4,
        lambda: controls.submit(Mark(frozenset(random.choice(model.channels, 1)))): 1,
        lambda: controls.submit(Mark(frozenset())): 2,
        lambda: controls.submit(Note("so far, so good")): 1,
        lambda: controls.submit(Publish(random.choice([None, unique("out"), name]))): 2,
        lambda: Lines(session).take(random.choice(["max-speed fast", "skip", "rollback"])): 1,
        crash_the_last_means_of_holding: 1,
        restart_the_amplifier: 0.3,
    }
    monkeypatch.setattr(background.BackgroundFile, "_write", freezable("disk", write))
    outputs = Outputs(unique("out"), tmp_path / "a.csv", tmp_path / "a.xdf")
    with Session(model, outputs, freezable("log"), freezable("log")).live(name) as session:
        controls = session.controls
        session.show(freezable("window"))
        session.observers.add(
            SimpleNamespace(send=lambda frames: sent.append((frames[0], asked.hold, asked.limit)))
        )
        thread = clock.start(session.run, stop)
        chances = np.array(list(actions.values())) / sum(actions.values())
        for action in random.choice(list(actions), 150, p=chances):
            action()
            clock.sleep(random.exponential(0.1))
        stop.set()
        thread.join()
        frozen.clear()

    frames, held, limits = zip(*sent, strict=True)
    status, position = np.array([f.status for f in frames]), np.array([f.position for f in frames])
    steps = np.linalg.norm(np.diff(position, axis=0).reshape(len(frames) - 1, -1, 3), axis=2).max(1)
    assert min((status == "ok").sum(), (status == "held").sum()) > 40
    assert not (status[list(held)] == "ok").any()
    assert not steps[list(held[1:])].any()
    assert (steps <= np.array(limits[1:]) * HOP * 1.001).all()
    assert (steps > np.array(limits[1:]) * HOP * 0.99).any()

    again = rtdecode.decode(model, rtdecode.read_recording(outputs.record))
    decoded = status != "stalled"
    at = np.searchsorted(again.time, np.array([f.time for f in frames])[decoded] - 0.005)
    np.testing.assert_array_equal(again.status[at], status[decoded])
    np.testing.assert_array_equal(again.position[at], position[decoded])


@contextlib.contextmanager
def running(clock, session):
    stop = clock.Event()
    thread = clock.start(session.run, stop)
    try:
        wait_until(lambda: session.loop.statuses["ok"])
        yield
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize(
    ("publishes", "other", "holds"),
    [(True, "ended", True), (True, "is left", False), (False, "ended", False)],
)
def test_the_session_holds_when_its_last_means_of_holding_crashes(
    clock, model, amplifier, publishes, other, holds
):
    amplifier(name := unique("amp"))
    told, outputs = [], Outputs(unique("out") if publishes else None)
    with Session(model, outputs, told.append).live(name) as session, running(clock, session):
        window, keys = session.controls.attend("The window"), session.controls.attend("Input")
        if other == "ended":
            keys.end()
            clock.sleep(0.1)
            assert session.loop.newest.status == "ok"
        window.crash("killed")
        clock.sleep(0.1)
        assert session.loop.newest.status == ("held" if holds else "ok")
    assert ("The window crashed" in told[0], "so it is held" in told[0]) == (True, holds)


def test_neither_a_disk_nor_a_learner_that_hangs_delays_a_hold_or_the_end(
    clock, in_background, model, unseen_path, tmp_path, monkeypatch
):
    in_background("replay", unseen_path, "--publish", name := unique("amp"), "--wait")
    told, is_over = [], clock.Event()
    with Session(model, Outputs(), told.append) as session:
        session.live(name, f"{name}-motion", LearningSettings())
        session.controls.learning._process.worker.send = lambda message: is_over.wait()
        monkeypatch.setattr(background.BackgroundFile, "_write", lambda *_: is_over.wait())
        with running(clock, session):
            session.controls.submit(Record(tmp_path / "a.xdf"))
            clock.sleep(5)
            n_ok = session.loop.statuses["ok"]
            session.controls.hold()
            clock.sleep(1)
            assert session.loop.statuses["ok"] == n_ok > 240
            assert session.loop.statuses["held"] > 45
        stopped_at = clock.now()
    assert clock.now() - stopped_at < 10
    assert "its disk does not answer" in told[-1]
    is_over.set()
    clock.sleep(1)


def test_the_terminal_keeps_the_same_log_as_the_app(
    clock, cli, model_path, amplifier, tmp_path, monkeypatch
):
    @contextlib.contextmanager
    def typing(on_key, on_line, means):
        lines = [
            "hold",
            "note Sneezed, twice",
            "mark ch3",
            "unmark ch3",
            "max-speed 20",
            "release",
            "stop",
        ]
        clock.start(lambda: [(clock.sleep(0.4), on_line(line)) for line in lines])
        yield

    amplifier(name := unique("amp"))
    monkeypatch.setattr("rtdecode_cli.standard_input.listening", typing)
    assert cli("live", model_path, "--stream", name, "--record", "a.xdf")[0] == 0
    labels = [event.label for event in rtdecode.read_recording(tmp_path / "a.xdf").events]
    assert labels[-8:-1] == [
        "control: Held.",
        "note: Sneezed, twice",
        'marked bad: ["ch3"]',
        "marked bad: []",
        "control: Output: max speed 20.",
        "control: Released.",
        "control: Stopped.",
    ]


def blocked_output(kind):
    """Descriptors to keep open, of which the first takes no more text."""
    if kind == "full disk":
        return [os.open("/dev/full", os.O_WRONLY)]
    if kind == "Ctrl-S":
        keyboard, terminal = os.openpty()
        os.write(keyboard, b"\x13")
        return [terminal, keyboard]
    reader, writer = os.pipe()
    if kind == "closed pipe":
        os.close(reader)
        return [writer]
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    return [writer, reader]


@linux
@pytest.mark.real_lsl
def test_a_hold_and_sigterm_work_while_the_output_is_blocked(
    spawn, amplifier, model_path, tmp_path
):
    def newest(kind):
        path = tmp_path / f"{kind}.csv"
        return (
            path.read_text().splitlines()[-1].split(",")[1]
            if path.exists() and path.stat().st_size
            else ""
        )

    amplifier(name := unique("amp"))
    outputs = {k: blocked_output(k) for k in ("Ctrl-S", "full pipe", "closed pipe", "full disk")}
    sessions = {
        kind: spawn(
            *(*CLI, "live", model_path, "--stream", name, "--publish", unique("out")),
            *("-o", f"{kind}.csv"),
            stdout=descriptors[0],
            stderr=descriptors[0],
        )
        for kind, descriptors in outputs.items()
    }
    for line, status in [
        ("", "ok"),
        ("nonsense\nhold", "held"),
        ("release", "ok"),
        ("hold", "held"),
    ]:
        for live in sessions.values():
            print(line, file=live.stdin, flush=True)
        wait_until(lambda status=status: all(newest(kind) == status for kind in sessions))
    for live in sessions.values():
        live.terminate()
    for kind, live in sessions.items():
        live.wait(20)
        assert read_csv(tmp_path / f"{kind}.csv").status[-1] == "held"
        for descriptor in outputs[kind]:
            os.close(descriptor)
