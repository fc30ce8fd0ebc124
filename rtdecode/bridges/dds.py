"""ROS 2's messages and topics, straight on DDS, so that no ROS need be installed."""

import time
from dataclasses import dataclass
from typing import Any

from cyclonedds.core import DDSException
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import IdlStruct
from cyclonedds.idl.types import float64, int32, uint32
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.topic import Topic
from cyclonedds.util import duration

from rtdecode._core.errors import StreamError
from rtdecode.streaming.lsl.names import claim_name

# DDS multicasts by default. A ROS node finds this with ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST.
LOCAL_ONLY = """
<CycloneDDS><Domain>
  <General>
    <Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>
    <AllowMulticast>false</AllowMulticast>
  </General>
  <Discovery>
    <ParticipantIndex>auto</ParticipantIndex>
    <MaxAutoParticipantIndex>100</MaxAutoParticipantIndex>
    <Peers><Peer address="127.0.0.1"/></Peers>
  </Discovery>
</Domain></CycloneDDS>
"""

# A reliable writer serves subscribers of either kind. It keeps the newest alone, so none queues.
_NEWEST_ONLY = Qos(Policy.Reliability.Reliable(duration(seconds=0.1)), Policy.History.KeepLast(1))


@dataclass
class Time(IdlStruct, typename="builtin_interfaces::msg::dds_::Time_"):
    sec: int32
    nanosec: uint32


@dataclass
class Header(IdlStruct, typename="std_msgs::msg::dds_::Header_"):
    stamp: Time
    frame_id: str


@dataclass
class Vector3(IdlStruct, typename="geometry_msgs::msg::dds_::Vector3_"):
    x: float64
    y: float64
    z: float64


@dataclass
class Point(IdlStruct, typename="geometry_msgs::msg::dds_::Point_"):
    x: float64
    y: float64
    z: float64


@dataclass
class Twist(IdlStruct, typename="geometry_msgs::msg::dds_::Twist_"):
    linear: Vector3
    angular: Vector3


@dataclass
class TwistStamped(IdlStruct, typename="geometry_msgs::msg::dds_::TwistStamped_"):
    header: Header
    twist: Twist


@dataclass
class PointStamped(IdlStruct, typename="geometry_msgs::msg::dds_::PointStamped_"):
    header: Header
    point: Point


@dataclass
class String(IdlStruct, typename="std_msgs::msg::dds_::String_"):
    data: str


@dataclass
class UInt32(IdlStruct, typename="std_msgs::msg::dds_::UInt32_"):
    data: uint32


def header_now(frame_id: str) -> Header:
    """ROS's clock is the system's, and not LSL's."""
    return Header(Time(*divmod(time.time_ns(), 10**9)), frame_id)


class Node:
    """With `lan`, Cyclone DDS keeps its own settings, or those in CYCLONEDDS_URI."""

    def __init__(self, domain: int, lan: bool) -> None:
        self._claims: list[object] = []  # of its topics, until the process ends
        try:
            self._domain = None if lan else Domain(domain, LOCAL_ONLY)
            self._participant = DomainParticipant(domain)
        except DDSException as error:
            raise StreamError(
                f"DDS did not start in domain {domain} ({error}). Check the network, and any "
                "CYCLONEDDS_URI."
            ) from error

    def writer(self, topic: str, kind: Any) -> Any:
        """`topic` is ROS's name, such as /a/b."""
        try:
            self._claims.append(claim_name(f"ROS {self._participant.get_domain_id()} {topic}"))
        except StreamError:
            raise StreamError(
                f"A bridge on this computer publishes {topic} already, and a robot would follow "
                "both. Stop it, or give another `namespace` or `twist_topic`."
            ) from None
        own = Topic(self._participant, f"rt{topic}", kind)
        return DataWriter(self._participant, own, _NEWEST_ONLY)
