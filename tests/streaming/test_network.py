"""How far LSL reaches, between two network namespaces that are joined to nothing else."""

import os
import shutil
import subprocess

import pytest

from rtdecode.streaming.lsl import LOCAL_ONLY
from support import CLI, read_until, unique

pytestmark = pytest.mark.real_lsl


def environment(**changes):
    return {k: v for k, v in os.environ.items() if k != "LSLAPICFG"} | changes


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def hosts():
    """Command prefixes for two hosts with a veth pair between them."""
    names = [unique("rtdecode"), unique("rtdecode")]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", names[0]]).returncode:
        pytest.skip("making network namespaces needs Linux, iproute2 and root")
    try:
        ip("netns", "add", names[1])
        ip("-n", names[0], "link", "add", "wire", "type", "veth", "peer", "wire", "netns", names[1])
        for number, name in enumerate(names, start=1):
            ip("-n", name, "link", "set", "wire", "addrgenmode", "none")
            ip("-n", name, "address", "add", f"192.0.2.{number}/24", "brd", "+", "dev", "wire")
            ip("-n", name, "link", "set", "lo", "up")
            ip("-n", name, "link", "set", "wire", "up")
            ip("-n", name, "route", "add", "default", "dev", "wire")
        yield [("ip", "netns", "exec", name) for name in names]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


def packets_sent(host):
    counter = "/sys/class/net/wire/statistics/tx_packets"
    return int(subprocess.run([*host, "cat", counter], capture_output=True, check=True).stdout)


def test_only_lan_reaches_another_host(hosts, spawn, amplifier, model_path, unseen_path):
    rig, desk = hosts

    def run(*arguments):
        process = spawn(*CLI, *arguments, prefix=desk, env=environment())
        return process.communicate(timeout=60)[0]

    run("replay", unseen_path, "--publish", "local", "--stop", 1)
    assert "No streams found" in run("streams")
    assert packets_sent(desk) == 0

    amplifier("far", prefix=rig, env=environment(), speed=3)
    assert "far" not in run("streams")
    assert " ok" in run("live", model_path, "--stream", "far", "--lan", "--seconds", 2)
    assert packets_sent(desk) > 0


def test_lan_finds_every_stream_that_is_kept_to_this_host(hosts, spawn, amplifier, tmp_path):
    (tmp_path / "local.cfg").write_text(LOCAL_ONLY)  # in liblsl's usual session, as `--lan` is
    names = [unique("amp") for _ in range(3)]
    for name in names:
        amplifier(name, prefix=hosts[0], env=environment(LSLAPICFG=str(tmp_path / "local.cfg")))
    streams = [word for name in names for word in ("--stream", name)]
    command = (*CLI, "record", "a.xdf", *streams, "--lan", "--seconds", 0.3)
    output, errors = spawn(*command, prefix=hosts[0], env=environment()).communicate(timeout=60)
    assert "Wrote a.xdf" in output, errors


def test_only_lan_lets_the_twists_reach_another_host(hosts, spawn, model_path, unseen_path):
    pytest.importorskip("cyclonedds")
    (rig, desk), name = hosts, unique("arm")
    listen = (
        "from cyclonedds import domain, sub, topic; from rtdecode.bridges import dds; "
        "p = domain.DomainParticipant(0); "
        "r = sub.DataReader(p, topic.Topic(p, 'rt/rtdecode/twist', dds.TwistStamped)); "
        "print(next(r.take_iter()))"
    )
    subscriber = spawn("-c", listen, prefix=rig)
    given = {"prefix": desk, "env": environment()}
    replay = spawn(*CLI, "replay", unseen_path, "--model", model_path, "--publish", name, **given)
    read_until(replay.stderr, "Decoding")
    local = spawn(*CLI, "bridge", "ros2", name, **given)
    read_until(local.stderr, "driving")
    local.terminate()
    local.wait()
    assert (packets_sent(desk), subscriber.poll()) == (0, None)
    spawn(*CLI, "bridge", "ros2", name, "--lan", **given)
    assert "base_link" in subscriber.communicate(timeout=30)[0]
