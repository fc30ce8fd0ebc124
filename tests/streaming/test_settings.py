"""liblsl's settings. No test here lets a search leave this machine."""

import os
import re
from pathlib import Path

import pytest

from rtdecode._core.errors import StreamError
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl import LOCAL_ONLY, configuration
from support import CLI, unique


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[ports]", "# note\n[ports]", "line 1"),
        ("[ports]", "\ufeff[ports]", "line 1"),
        ("[lab]", "  ; note\n[lab]", "line 8"),
        ("[lab]", "  ; IPv6 = allow\n[lab]", "line of its own"),
        ("[lab]", " [lab]", "line 8"),
        ("= machine", "= machine ; here", "ResolveScope is 'machine ; here'"),
        ("= machine", "= Machine", "ResolveScope is 'Machine'"),
        ("= disable", "= off", "IPv6 is 'off'"),
        ("ResolveScope", "resolvescope", "unless it is spelled"),
        ("Interfaces = {127.0.0.1}", "Interfaces = {localhost}", "localhost"),
        ("Interfaces = {127.0.0.1}", "Interfaces = 127.0.0.1", "needs braces"),
        ("Peers = {127.0.0.1}", "Peers = {127.0.0.1} ; me", "line of its own"),
        ("level = -3", "level = 12", "level is '12'"),
        ("level = -3", "level = -3\nlevel = 0", "set twice"),
        ("level = -3", "file =", "line 16"),
    ],
)
def test_settings_that_would_make_liblsl_broadcast_are_refused(
    old, new, cause, tmp_path, monkeypatch
):
    (tmp_path / "lsl.cfg").write_text(LOCAL_ONLY.replace(old, new), "utf-8")
    monkeypatch.setenv("LSLAPICFG", str(tmp_path / "lsl.cfg"))
    monkeypatch.setattr(lsl, "_pylsl", None)
    with pytest.raises(StreamError, match=f"would broadcast.*{cause}"):
        lsl.library()


def test_a_missing_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("LSLAPICFG", str(tmp_path / "lsl.cfg"))
    monkeypatch.setattr(lsl, "_pylsl", None)
    with pytest.raises(StreamError, match="would broadcast"):
        lsl.library()


def test_comments_indented_keys_and_windows_line_ends_are_valid():
    text = "; ours\n" + LOCAL_ONLY.replace("IPv6", "\tIPv6").replace("[lab]", "[lab] ; peers")
    settings = configuration.parse(text.replace("\n", "\r\n"))
    configuration.require_meant(settings)
    assert settings == configuration.parse(LOCAL_ONLY)


def test_only_the_labs_session_and_ports_are_taken_over():
    lab = {"lab.SessionID": "rig 2", "ports.BasePort": "17000", "lab.KnownPeers": "{192.0.2.1}"}
    local = configuration.parse(configuration.local_only(lab | {"multicast.ResolveScope": "site"}))
    assert local == configuration.parse(LOCAL_ONLY) | lab | {"lab.KnownPeers": "{127.0.0.1}"}


def own_settings():
    return Path(os.environ["LSLAPICFG"]).read_text()


def with_settings(folder, text):
    (folder / "own.cfg").write_text(text)
    return os.environ | {"LSLAPICFG": str(folder / "own.cfg")}


@pytest.mark.real_lsl
def test_streams_in_the_labs_session_are_found(amplifier, spawn, tmp_path):
    name, lab = unique("amp"), own_settings().replace("SessionID = ", "SessionID = rig2-")
    amplifier(name, env=with_settings(tmp_path, lab))
    assert name not in spawn(*CLI, "streams").communicate(timeout=60)[0]
    (tmp_path / "lsl_api.cfg").write_text(lab)
    unset = {key: value for key, value in os.environ.items() if key != "LSLAPICFG"}
    assert name in spawn(*CLI, "streams", env=unset).communicate(timeout=60)[0]


@pytest.mark.real_lsl
def test_a_stream_that_only_the_unicast_wave_reaches_is_recorded(amplifier, spawn, tmp_path):
    amplifier(name := unique("amp"))
    # As with a peer on another network, the first wave reaches nobody and the second is late.
    slow = own_settings().replace("MulticastMinRTT = 0.05\n", "")
    env = with_settings(tmp_path, re.sub(r"MulticastPort = \d+", "MulticastPort = 16570", slow))
    recorder = spawn(*CLI, "record", "a.xdf", "--stream", name, "--seconds", 0.3, env=env)
    output, errors = recorder.communicate(timeout=60)
    assert "Wrote a.xdf" in output, errors
