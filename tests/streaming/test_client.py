"""The published stream: who may publish it, and what a robot's client makes of it."""

import re
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import rtdecode
from frames import CURSOR, ForeignFrames
from rtdecode import Frame, FrameClient, Status
from rtdecode._core.errors import StreamError
from rtdecode.model.heads import StateHead
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.outlet import FramePublisher
from rtdecode.training.blank import nothing
from support import CLI, changed, read_until, unique, wait_until


@pytest.fixture
def send(model):
    """Publishes a frame, at the position `value`, under the name `send.name`."""

    def send(value, status=Status.OK, age=0.0):
        position = np.full(len(model.coordinates), float(value))
        publisher.send([Frame(lsl.now() - age, position, status, 0.5, (), 0 * position)])

    send.name = unique("arm")
    with closing(FramePublisher(model, send.name)) as publisher:
        yield send


def refused_for(client, text):
    return wait_until(lambda: client.newest() is None and text in client.reason)


def test_the_client_gives_the_newest_frame_or_none(model, send):
    with FrameClient(send.name, max_age_seconds=4) as client:
        assert (client.newest(), client.coordinates) == (None, model.coordinates)
        for value in range(500):
            send(value)
        wait_until(lambda: (frame := client.newest()) and frame.position[0] == 499, seconds=3)
        frame = client.newest()
        assert (frame.position.tolist(), frame.confidence) == ([499] * 12, 0.5)
        send(1, Status.GAP)
        refused_for(client, "gap")
        send(np.nan)
        refused_for(client, "NaN")
        send(2, age=6)
        wait_until(lambda: client.newest() or "old" in client.reason)
        assert client.newest() is None
        send(3)
        assert wait_until(client.newest).position[0] == 3
    assert client.newest() is None


@pytest.mark.parametrize("first_age", [0.22, 0.0])
def test_frames_that_are_always_too_old_never_come_to_pass(clock, send, first_age):
    with FrameClient(send.name, max_age_seconds=0.2) as client:
        send(1, age=first_age)
        clock.sleep(1)
        for _ in range(600):
            send(2, age=0.22)
            clock.sleep(0.001)
            assert client.newest() is None
            clock.sleep(0.5)
        send(3, age=0.1)
        assert wait_until(client.newest, 0.09).position[0] == 3


def test_frames_that_waited_while_the_publisher_fell_silent_are_not_given(clock, send):
    with FrameClient(send.name) as client:
        send(1)
        clock.sleep(0.3)
        assert client.newest() is None
        refused_for(client, "old")


@pytest.mark.parametrize(("columns", "velocity"), [(True, 7), (False, 50)])
def test_the_client_gives_velocities_with_or_without_their_columns(model, columns, velocity):
    name, ones = unique("arm"), np.ones(12)
    publisher = FramePublisher(model, name, velocity=columns)
    with closing(publisher), FrameClient(name, max_age_seconds=5) as client:
        now = lsl.now()
        publisher.send(
            [Frame(now + i / 50, (i + 1) * ones, Status.OK, 0.5, (), 7 * ones) for i in (0, 1)]
        )
        wait_until(lambda: (frame := client.newest()) and frame.position[0] == 2)
        frame = client.newest()
    assert (frame.position.tolist(), frame.confidence) == ([2] * 12, 0.5)
    np.testing.assert_allclose(frame.velocity, velocity, rtol=1e-6)


def test_the_client_refuses_a_stream_of_anything_else(amplifier):
    amplifier(name := unique("amp"))
    with pytest.raises(StreamError, match="does not carry decoded frames"):
        FrameClient(name)


def test_the_robot_loop_of_the_docs(
    clock, in_background, model, model_path, unseen, unseen_path, monkeypatch
):
    name = unique("arm")
    replay = in_background("replay", unseen_path, "--model", model_path, "--publish", name)
    monkeypatch.setattr("time.sleep", clock.sleep)
    page = (Path(__file__).parents[2] / "docs" / "guides" / "robot.md").read_text(encoding="utf-8")
    code = re.search(r"```py\n(.*?)```", page, re.DOTALL)[1].replace('"arm"', repr(name))

    class SlowRobot:
        def __init__(self):
            self.is_on, self.moves = True, []

        def move_to(self, position):
            self.moves.append(position)
            clock.sleep(0.1)
            if len(self.moves) == 10:
                replay.kill()

        def stop(self):
            self.is_on = len(self.moves) < 10

    exec(code, {"robot": (robot := SlowRobot())})
    positions = rtdecode.decode(model, unseen).position
    first, last = (np.abs(positions - robot.moves[i]).sum(axis=1) for i in (0, 9))
    assert first.min() == last.min() == 0
    assert last.argmin() - first.argmin() > 25  # a queue would have given the ninth frame after


@pytest.mark.real_lsl
def test_of_publishers_that_start_together_exactly_one_gets_the_name(model):
    name, together, won, refused = unique("arm"), threading.Barrier(4), [], []
    lsl.library()

    def publish():
        together.wait()
        try:
            won.append(FramePublisher(model, name))
        except StreamError as error:
            refused.append(str(error))

    threads = [threading.Thread(target=publish) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(won), [f"{name} exists" in text for text in refused]) == (1, [True] * 3)
    won[0].close()
    FramePublisher(model, name).close()


@pytest.mark.real_lsl
def test_a_name_is_held_against_other_processes_until_its_publisher_dies(
    model, spawn, model_path, unseen_path
):
    name = unique("arm")
    other = spawn(*CLI, "replay", unseen_path, "--model", model_path, "--publish", name)
    read_until(other.stderr, "Decoding")
    with pytest.raises(StreamError, match="exists"):
        FramePublisher(model, name)
    other.kill()
    other.wait()
    FramePublisher(model, name).close()


def test_a_model_at_chance_is_published_only_on_request(cli, model, unseen_path):
    rtdecode.save_model(changed(model, "training", cv_r=0.01), "m.rtd")
    replay = ("replay", unseen_path, "--model", "m.rtd", "--stop", 2, "--speed", 0)
    for command in (replay, ("live", "m.rtd", "--stream", "amp")):
        code, _, errors = cli(*command, "--publish", unique("arm"))
        assert code == 1
        assert re.search("no better than chance.*--allow-chance", errors)
    assert cli(*replay)[0] == cli(*replay, "--publish", unique("arm"), "--allow-chance")[0] == 0


def test_a_slow_reader_gets_the_state_by_name_and_misses_no_press(model):
    heads = (*model.mapping.heads, StateHead(nothing(model.recipe, 2), ("a, b", "ö"), 1.0))
    name, zeros = unique("arm"), np.zeros(12)
    with (
        closing(FramePublisher(changed(model, "mapping", heads=heads), name)) as publisher,
        FrameClient(name) as client,
    ):
        for state, presses in [("a, b", 1), ("rest", 1), ("ö", 2)]:
            publisher.send([Frame(lsl.now(), zeros, Status.OK, 0.5, (), zeros, "", state, presses)])
        frame = wait_until(client.newest)
    assert (client.states, frame.state, frame.presses) == (("rest", "a, b", "ö"), "ö", 2)


def test_another_programs_frames_need_only_what_the_manual_lists():
    frames = ForeignFrames(CURSOR, ("rest", "grasp"))
    with FrameClient(frames.name) as client:
        assert not client.wait(0.1)
        frames.send((3, 4), (1, 2), state=1, presses=5)
        assert client.wait(1)
        frame = client.newest()
        assert [*frame.position, *frame.velocity, frame.state] == [1, 2, 3, 4, "grasp"]
        frames.send((3, 4), state=2)
        refused_for(client, "state with no name")
    unreadable = ForeignFrames(CURSOR, ("rest",), unit_of_state="rest, grasp")
    with pytest.raises(StreamError, match="whose unit is a list"):
        FrameClient(unreadable.name)
