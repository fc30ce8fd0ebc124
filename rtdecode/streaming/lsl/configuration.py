"""liblsl's settings file, read by liblsl's own rules.

At the first thing that it dislikes, liblsl drops the whole file and broadcasts, without a word.
"""

import ipaddress
import os
import re
from pathlib import Path

Settings = dict[str, str]  # by "section.Key"

LOCAL_ONLY = """\
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {127.0.0.1}
ListenAddress = 127.0.0.1
Interfaces = {127.0.0.1}
[lab]
KnownPeers = {127.0.0.1}
[tuning]
MulticastMinRTT = 0.05
UnicastMinRTT = 0.2
MulticastMaxRTT = 0.5
UnicastMaxRTT = 0.5
[log]
level = -3
"""

# Programs find each other only if they agree on these. None of them widens the search.
_SHARED_WITH_LAB = ("lab.SessionID", "ports.MulticastPort", "ports.BasePort", "ports.PortRange")
_CHOICES = {
    "ports.IPv6": ("disable", "disabled", "allow", "allowed", "force", "forced"),
    "multicast.ResolveScope": ("machine", "link", "site", "organization", "global"),
    "log.level": tuple(str(level) for level in range(-3, 10)),
}
_ADDRESS_LISTS = (
    *(f"multicast.{s}Addresses" for s in ("Machine", "Link", "Site", "Organization", "Global")),
    *("multicast.AddressesOverride", "multicast.Interfaces"),
)
_LISTS = (*_ADDRESS_LISTS, "lab.KnownPeers")
_SPELLINGS = {key.lower(): key for key in (*_SHARED_WITH_LAB, *_CHOICES, *_LISTS)}
_SPACES = " \t\r\n"


def parse(text: str) -> Settings:
    """Raises `ValueError` for whatever makes liblsl drop the file."""
    settings: Settings = {}
    section = ""
    for number, line in enumerate(text.split("\n"), start=1):
        if line.startswith(";") or not line.strip(_SPACES):
            continue
        key, _, value = (part.strip(_SPACES) for part in line.partition("="))
        if line.startswith("[") and "]" in line:
            section = f"{line[1 : line.index(']')]}."
        elif line.startswith("[") or not key or not value:
            raise ValueError(
                f"line {number} is no section, setting or comment; a comment begins with ';' in "
                "the first column"
            )
        elif section + key in settings:
            raise ValueError(f"{key} is set twice")
        else:
            settings[section + key] = value
    for key, choices in _CHOICES.items():
        if settings.get(key, choices[0]) not in choices:
            raise ValueError(f"{key} is {settings[key]!r}, and must be one of {', '.join(choices)}")
    for key in _ADDRESS_LISTS:
        for address in _entries(settings.get(key, "")):
            ipaddress.ip_address(address)
    if group := settings.get("multicast.IPv6MulticastGroup"):
        ipaddress.ip_address(f"FF02:{group}")
    return settings


def require_meant(settings: Settings) -> None:
    """Raises `ValueError` for a line that liblsl takes, but not as its writer meant it."""
    for key, value in settings.items():
        if re.search(r"\.;", key) or re.search(r"(^|[\s}])[;#]", value) or key.startswith(";"):
            raise ValueError(f"the comment at {key} needs a line of its own, with ';' first")
        if _SPELLINGS.get(key.lower(), key) != key:
            raise ValueError(f"{key} is ignored unless it is spelled {_SPELLINGS[key.lower()]}")
        if key in _LISTS and not re.fullmatch(r"\{.*\}", value):
            raise ValueError(f"{key} needs braces, as in {{{value}}}")


def read_settings(path: Path) -> Settings:
    return parse(path.read_bytes().decode("latin-1"))


def lab_settings() -> Settings:
    """Those that the lab's other programs use: from the first lsl_api.cfg where liblsl looks."""
    home = Path(os.environ.get("HOME") or os.environ.get("USERPROFILE") or "/")
    for folder in (Path(), home / "lsl_api", Path("/etc/lsl_api")):
        try:
            return read_settings(folder / "lsl_api.cfg")
        except OSError:
            continue
        except ValueError:  # the other programs are on liblsl's defaults too
            break
    return {}


def local_only(lab: Settings) -> str:
    """A file's text that keeps discovery on this machine, in the lab's session and on its ports."""
    text = LOCAL_ONLY
    for key in _SHARED_WITH_LAB:
        if key in lab:
            section, name = key.split(".")
            text = text.replace(f"[{section}]\n", f"[{section}]\n{name} = {lab[key]}\n")
    return text


def unicast_delay(settings: Settings) -> float:
    """Seconds into a search at which liblsl asks its known peers, and this machine's ports."""
    given = re.match(r"\d*\.?\d+", settings.get("tuning.MulticastMinRTT", ""))
    return float(given[0]) if given else 0.5


def _entries(value: str) -> list[str]:
    """liblsl takes anything without braces for an empty list."""
    inside = re.fullmatch(r"\{(.*)\}", value)
    return [entry.strip() for entry in inside[1].split(",") if entry.strip()] if inside else []
