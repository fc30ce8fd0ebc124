"""From pushing ECoG to LSL until the pointer moves, or a twist arrives, and what `kill -9` does.

`live` and the bridge are the commands, each in its own process. The participant is simulated, and
steers in circles. It needs an X display, whose pointer it moves, and the extras pointer and ros2.
"""

import subprocess
import tempfile
import threading
import time
from functools import cache
from pathlib import Path

import numpy as np
import psutil
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from Xlib import X
from Xlib.display import Display

import rtdecode
from common import CLI, milliseconds, print_table
from rtdecode.bridges import dds
from rtdecode.recordings.description import Description, ecog_channels
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.discovery import find_stream
from rtdecode.streaming.lsl.outlet import Outlet

SECONDS, SETTLING_SECONDS, DOMAIN = 40, 10, 87


def frames(name):
    inlet = lsl.library().StreamInlet(find_stream(name, 30).info)
    while True:
        inlet.pull_sample()
        yield True


def motions(name):
    display = Display()
    display.screen().root.change_attributes(event_mask=X.PointerMotionMask)
    while True:
        yield display.next_event().type == X.MotionNotify


@cache
def robots_node():
    """A process can open a domain only once."""
    return dds.Node(DOMAIN, lan=False)


def twists(name):
    node = robots_node()
    topic = Topic(node._participant, f"rt/{name}/twist", dds.TwistStamped)
    for message in DataReader(node._participant, topic).take_iter():
        if isinstance(message, dds.TwistStamped):
            yield any(vars(message.twist.linear).values())


def calibrated(n_channels):
    person = rtdecode.SimulatedParticipant(n_channels, depth=0.4)
    task = rtdecode.ReachTask(person.channels, person.rate, click=True)
    for _ in range(100 * 50):
        task.push(*person.step(task.scene.cursor, task.scene.target, task.scene.wants_click))
    return task.model


def measure(model, n_channels, name, bridge, arrivals_of):
    """The latencies, the bridge's share of a core, and the seconds from the kill to a zero."""
    person = rtdecode.SimulatedParticipant(n_channels, depth=0.4)
    turns = np.exp(0.06j * np.arange(SECONDS * 50))
    hops = [person.step([0, 0], [turn.real, turn.imag]) for turn in turns]
    amplifier = Outlet(Description(f"{name}-amp", "ECoG", 1000, ecog_channels(person.channels)))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    live = psutil.Popen(
        [*CLI, "live", model, "--stream", f"{name}-amp", "--publish", name], **quiet
    )
    process = bridge and psutil.Popen([*CLI, "bridge", *bridge, name], **quiet)
    pushed, arrived = [], []

    def listen():
        for is_moving in arrivals_of(name):
            arrived.append((lsl.now(), is_moving))

    threading.Thread(target=listen, daemon=True).start()
    origin = lsl.now()
    for number, (samples, timestamps) in enumerate(hops):
        if process and number == SETTLING_SECONDS * 50:
            process.cpu_percent()
        time.sleep(max(0, origin + timestamps[-1] - lsl.now()))
        pushed.append(lsl.now())
        amplifier.push(samples, origin + timestamps)
    load = f"{process.cpu_percent():.0f}%" if process else ""
    time.sleep(0.005)
    live.kill()
    killed = lsl.now()
    time.sleep(1)
    for each in filter(None, [live, process]):
        each.terminate()
        each.wait()
    amplifier.close()
    moved = np.array([at for at, moving in arrived if moving and at > origin + SETTLING_SECONDS])
    assert len(moved) > 25 * (SECONDS - SETTLING_SECONDS), "too few hops moved anything"
    zero = next((at for at, is_moving in arrived if at > killed and not is_moving), None)
    latencies = moved - np.take(pushed, np.searchsorted(pushed, moved) - 1)
    return latencies, load, f"{zero - killed:.2f}" if zero else ""


def main(folder):
    rows = []
    for n_channels in (64, 256):
        rtdecode.save_model(calibrated(n_channels), model := folder / f"{n_channels}.rtd")
        ros2 = ["ros2", "--domain", str(DOMAIN), "--namespace", f"/twists{n_channels}"]
        for label, bridge, arrivals_of in [
            ("The frame, over LSL", None, frames),
            ("The pointer", ["pointer"], motions),
            ("The twist", ros2, twists),
        ]:
            name = f"{arrivals_of.__name__}{n_channels}"
            latencies, load, zero = measure(model, n_channels, name, bridge, arrivals_of)
            rows.append([label, str(n_channels), *milliseconds(latencies), load, zero])
    header = ["Channels", "Median, ms", "p99, ms", "The bridge's share of a core", "To a zero, s"]
    print_table(["From the push of ECoG to", *header], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
