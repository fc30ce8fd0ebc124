"""The topics, as a subscriber in another process gets them, and as rosbags reads their bytes."""

import json
import os
import time
from types import SimpleNamespace

import numpy as np
import pytest

from frames import CURSOR, ForeignFrames, markers
from rtdecode import Frame, RtdecodeError, Status
from rtdecode.bridges import ros2
from rtdecode.bridges.ros2 import RosBridge, RosSettings
from support import CLI, read_until, unique

dds = pytest.importorskip("rtdecode.bridges.dds")
ROS = (stores := pytest.importorskip("rosbags.typesys")).get_typestore(stores.Stores.ROS2_JAZZY)

# It prints the bytes of each twist, with the time at which that came.
SUBSCRIBER = """
import json, sys, time
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from rtdecode.bridges import dds

node = dds.Node(int(sys.argv[1]), lan=False)
topic = Topic(node._participant, "rt/rtdecode/twist", dds.TwistStamped)
reader = DataReader(node._participant, topic)
while True:
    for message in reader.take_iter():
        if isinstance(message, dds.TwistStamped):
            print(json.dumps([time.time(), message.serialize().hex()]), flush=True)
"""


def ros_name(kind):
    package, _, _, name = kind.__idl_typename__.split("::")
    return f"{package}/msg/{name.removesuffix('_')}"


def xyz(vector):
    return pytest.approx([vector.x, vector.y, vector.z])


class Robot:
    """Keeps the newest message of each topic, as rosbags reads it."""

    def __init__(self, client, settings):
        self.newest, self.seconds = {}, 100.0
        library = SimpleNamespace(**vars(dds) | {"Node": lambda domain, lan: self})
        self.bridge = RosBridge(client, settings, library)

    def writer(self, topic, kind):
        def write(message):
            sent = message.serialize()
            self.newest[topic] = read = ROS.deserialize_cdr(sent, ros_name(kind))
            again = bytes(ROS.serialize_cdr(read, ros_name(kind)))
            assert (sent[:2], sent[4 : len(again)]) == (again[:2], again[4:])

        return SimpleNamespace(write=write)

    def frame(self, velocity, position=None, state="rest", presses=0):
        position, velocity = np.array(position or velocity, float), np.array(velocity, float)
        self.bridge.step(Frame(0, position, Status.OK, 1, (), velocity, "", state, presses))

    @property
    def twist(self):
        return xyz(self.newest["/rtdecode/twist"].twist.linear)


@pytest.fixture
def robot(client_of, monkeypatch):
    def make(coordinates=CURSOR, states=(), up="", **settings):
        made = Robot(client_of(coordinates, states, up), RosSettings(**settings))
        monkeypatch.setattr(ros2, "time", SimpleNamespace(monotonic=lambda: made.seconds))
        return made

    return make


@pytest.mark.parametrize(
    ("coordinates", "up", "settings", "expected"),
    [
        (CURSOR, "", {}, [0, -0.2, 0.4]),
        (markers("cursor", unit=""), "", {}, [0.4, -0.2, 0.6]),
        (markers("cursor", unit=""), "", {"scale": 1, "axes": "x,0,-y"}, [1, 0, -2]),
        (markers("hand"), "", {}, [0.001, 0.002, 0.003]),
        (markers("hand", unit="cm"), "Y", {}, [0.03, 0.01, 0.02]),
        (markers("hand", unit="m"), "-z", {}, [1, -2, -3]),
    ],
)
def test_messages_are_in_metres_with_z_up(robot, coordinates, up, settings, expected):
    arm = robot(coordinates, up=up, max_speed=10, frame_id="tool", **settings)
    arm.frame([1, 2, 3][: len(coordinates)])
    twist, point = arm.newest.values()
    assert expected == arm.twist
    assert expected == xyz(point.point)
    assert xyz(twist.twist.angular) == [0, 0, 0]
    assert point.header.frame_id == twist.header.frame_id == "tool"
    assert twist.header.stamp.sec == pytest.approx(time.time(), abs=60)


def test_the_hand_leads_at_a_low_speed_and_each_marker_has_a_topic(robot):
    arm = robot(markers("left elbow", "1", "left-elbow", "R.Hand", "wrist"))
    arm.frame([1] * 9 + [0, 3000, -4000] + [1] * 3)
    assert arm.twist == [0, 0.03, -0.04]
    names = ["marker1_left_elbow", "marker2_1", "marker3_left_elbow", "R_Hand", "wrist"]
    assert list(arm.newest)[1:] == [f"/rtdecode/position/{name}" for name in names]
    arm.newest.clear()
    arm.bridge.step(None)
    assert (arm.twist, len(arm.newest)) == ([0, 0, 0], 1)


def test_a_grasp_outlasts_a_fault_and_a_decoder_that_restarts(robot):
    arm = robot(states=("rest", "grasp"))

    def state():
        return [arm.newest.pop(f"/rtdecode/{name}").data for name in ("state", "presses")]

    arm.bridge.step(None)
    assert "/rtdecode/state" not in arm.newest
    arm.frame([0, 0], presses=4)
    arm.frame([0, 0], state="grasp", presses=5)
    arm.bridge.step(None)
    assert state() == ["grasp", 1]
    arm.frame([0, 0], presses=0)
    assert state() == ["grasp", 1]
    arm.seconds += 1.1
    arm.frame([0, 0], presses=0)
    assert state() == ["rest", 1]


def test_states_alone_give_a_twist_of_zero(robot):
    arm = robot([("grasp", "")], ("rest", "grasp"))
    arm.frame([5], state="grasp")
    assert (arm.twist, arm.newest["/rtdecode/state"].data) == ([0, 0, 0], "grasp")


@pytest.mark.parametrize(
    ("coordinates", "settings", "message"),
    [
        (markers("hand", unit="px"), {}, "as `scale`"),
        (markers("hand"), {"marker": "foot"}, "moves hand. Name one"),
        (CURSOR, {"max_speed": -1}, "above 0"),
        (CURSOR, {"max_speed": 50}, "in m/s"),
        (CURSOR, {"twist_topic": "servo node"}, "a slash first"),
        (CURSOR, {"domain": 300}, "0 to 232"),
    ],
)
def test_what_could_mislead_a_robot_is_refused(robot, coordinates, settings, message):
    with pytest.raises(RtdecodeError, match=message):
        robot(coordinates, **settings)


def twists_of(subscriber):
    for line in subscriber.stdout:
        arrived, data = json.loads(line)
        linear = ROS.deserialize_cdr(
            bytes.fromhex(data), "geometry_msgs/msg/TwistStamped"
        ).twist.linear
        yield arrived, np.hypot.reduce([linear.x, linear.y, linear.z])


def test_a_subscriber_gets_twists_and_then_zeros_once_live_is_killed(spawn, amplifier, model_path):
    """`benchmarks/bridges.py` times that."""
    amp, name, domain = unique("amp"), unique("arm"), 100 + os.getpid() % 100
    amplifier(amp)
    speeds = (speed for _, speed in twists_of(spawn("-c", SUBSCRIBER, domain)))
    live = spawn(*CLI, "live", model_path, "--stream", amp, "--publish", name)
    read_until(live.stderr, "Decoding")
    spawn(*CLI, "bridge", "ros2", name, env=os.environ | {"ROS_DOMAIN_ID": str(domain)})
    assert 0 < next(filter(None, speeds)) <= 0.05 + 1e-12
    live.kill()
    n_zeros = 0
    while n_zeros < 25:
        n_zeros = 0 if next(speeds) else n_zeros + 1


def test_the_last_twist_is_zero_when_the_bridge_is_told_to_end(spawn):
    frames, domain = ForeignFrames(CURSOR), 100 + os.getpid() % 100
    subscriber = spawn("-c", SUBSCRIBER, domain)
    bridge = spawn(*CLI, "bridge", "ros2", frames.name, "--domain", domain, "--max-age", 2)
    read_until(bridge.stderr, "Connected")
    twists = twists_of(subscriber)
    next(twists)
    second = spawn(*CLI, "bridge", "ros2", frames.name, "--domain", domain)
    assert "publishes /rtdecode/twist already" in second.communicate(timeout=60)[1]
    frames.send((1, 0))
    assert next(speed for _, speed in twists if speed) == pytest.approx(0.05)
    bridge.terminate()
    assert next(twists)[1] == 0
    assert bridge.wait(10) == 0
