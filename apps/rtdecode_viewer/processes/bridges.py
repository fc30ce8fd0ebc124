"""The window's bridges. Each runs as a `Job`, and keeps sending its status."""

import os
import threading
from collections.abc import Callable

from rtdecode import FrameClient
from rtdecode.bridges.bridge import SEARCH_SECONDS, Bridge
from rtdecode.bridges.pointer import PointerBridge, PointerSettings, mouse_library
from rtdecode.bridges.ros2 import RosBridge, RosSettings, dds_library
from rtdecode_viewer.processes.tasks import Task

_STATUS_SECONDS = 0.2


def pointer(task: Task, stream: str, lan: bool, gain: float | None, dwell: float | None) -> None:
    settings, library = PointerSettings(gain, dwell), mouse_library()
    _run(task, stream, lan, lambda client: PointerBridge(client, settings, library))


def ros2(task: Task, stream: str, lan: bool, max_speed: float) -> None:
    domain = int(os.environ.get("ROS_DOMAIN_ID") or 0)
    settings, library = RosSettings(max_speed, domain=domain, lan=lan), dds_library()
    _run(task, stream, lan, lambda client: RosBridge(client, settings, library))


def _run(task: Task, stream: str, lan: bool, make: Callable[[FrameClient], Bridge]) -> None:
    with FrameClient(stream, search_seconds=SEARCH_SECONDS, lan=lan) as client:
        bridge = make(client)

        def tell() -> None:  # on a thread of its own, since a busy window makes it wait
            while not task.stop.wait(_STATUS_SECONDS):
                task.send((*bridge.status, bridge.described))

        threading.Thread(target=tell, daemon=True).start()
        bridge.run(task.stop)
