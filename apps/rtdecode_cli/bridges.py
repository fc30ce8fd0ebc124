"""Commands that let published frames drive real things."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from rtdecode_cli.options import Lan
from rtdecode_cli.standard_output import never_blocked_by_printing
from rtdecode_cli.terminal import busy, say, status_line, stop_on_signal
from rtdecode_cli.wording import for_command_line

if TYPE_CHECKING:
    from rtdecode import FrameClient
    from rtdecode.bridges.bridge import Bridge

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Drive the pointer, or a ROS 2 robot, from published frames.",
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="What the frames are published as.")]
Marker = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The one to follow. By default the cursor, hand or wrist."),
]
MaxAge = Annotated[float, typer.Option(metavar="S", help="A frame older than this is stale.")]


@app.command()
@never_blocked_by_printing
def pointer(
    name: Name,
    gain: Annotated[
        float | None,
        typer.Option(metavar="X", help="Pixels a unit. By default 500 for a cursor, or 2 a mm."),
    ] = None,
    dwell: Annotated[
        float | None, typer.Option(metavar="S", help="Click after staying still for this long.")
    ] = None,
    axes: Annotated[
        str | None,
        typer.Option(metavar="RIGHT,UP", help="The stream's axes for those, such as -y,z."),
    ] = None,
    marker: Marker = None,
    max_age: MaxAge = 0.2,
    lan: Lan = False,
) -> None:
    """Move and click the computer's pointer. Touching the real mouse pauses it."""
    from rtdecode.bridges.pointer import PointerBridge, PointerSettings, mouse_library

    settings, library = PointerSettings(gain, dwell, marker, axes), mouse_library()
    _run(name, max_age, lan, lambda client: PointerBridge(client, settings, library))


@app.command()
@never_blocked_by_printing
def ros2(
    name: Name,
    max_speed: Annotated[float, typer.Option(metavar="X", help="In metres a second.")] = 0.05,
    scale: Annotated[
        float | None,
        typer.Option(
            metavar="X", help="Metres a unit. By default the stream's, or 0.2 for a cursor."
        ),
    ] = None,
    frame_id: Annotated[str, typer.Option(metavar="NAME", help="The robot's frame.")] = "base_link",
    axes: Annotated[
        str | None,
        typer.Option(metavar="X,Y,Z", help="The stream's axes for the frame's, such as y,-x,z."),
    ] = None,
    marker: Marker = None,
    namespace: Annotated[str, typer.Option(metavar="/NAME", help="Of the topics.")] = "/rtdecode",
    twist_topic: Annotated[
        str | None, typer.Option(metavar="/NAME", help="By default twist, in that namespace.")
    ] = None,
    domain: Annotated[
        int, typer.Option(metavar="N", envvar="ROS_DOMAIN_ID", help="By default ROS_DOMAIN_ID.")
    ] = 0,
    max_age: MaxAge = 0.2,
    lan: Lan = False,
) -> None:
    """Publish a twist, the positions and the state as ROS 2 topics. It needs no ROS."""
    from rtdecode.bridges.ros2 import RosBridge, RosSettings, dds_library

    settings = RosSettings(
        max_speed, scale, frame_id, axes, marker, namespace, twist_topic, domain, lan
    )
    library = dds_library()
    _run(name, max_age, lan, lambda client: RosBridge(client, settings, library))


def _run(name: str, max_age: float, lan: bool, make: Callable[["FrameClient"], "Bridge"]) -> None:
    from rtdecode import FrameClient
    from rtdecode.bridges.bridge import SEARCH_SECONDS

    stop = threading.Event()
    with busy(f"Looking for {name}"):
        client = FrameClient(name, max_age, search_seconds=SEARCH_SECONDS, lan=lan)
    with client, stop_on_signal(stop):
        bridge = make(client)
        say(f"Connected to {name}. {for_command_line(bridge.described)} Ctrl-C stops.")
        with status_line(lambda: bridge.status):
            bridge.run(stop)
