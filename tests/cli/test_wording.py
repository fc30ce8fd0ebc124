"""The library names settings by their Python keywords, and each app uses its own words."""

import ast
import json
import pickle
import re
from pathlib import Path

import pytest
import typer

import rtdecode
from rtdecode import RtdecodeError
from rtdecode._core.findings import WORDS, Finding
from rtdecode_cli import terminal
from rtdecode_cli.main import app
from rtdecode_cli.wording import _ADVICE, _FLAGS, for_command_line
from rtdecode_viewer.wording import for_window

COMMANDS = typer.main.get_command(app).commands


@pytest.fixture(scope="module")
def strings():
    """(place, text) of every string in the library but its docstrings."""
    found = []
    for path in Path(rtdecode.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        found += [
            (f"{path.name}:{node.lineno}", node.value)
            for node in nodes
            if isinstance(node, ast.Constant)
            if isinstance(node.value, str) and node not in docstrings
        ]
    return found


def test_the_library_names_no_flag_or_command(strings):
    pattern = rf"(?<![\w-])--[a-z]|`rtdecode ({'|'.join(COMMANDS)})\b"
    assert [place for place, text in strings if re.search(pattern, text)] == []


def test_the_advice_follows_the_code_and_not_the_words():
    assert set(_ADVICE) <= set(WORDS)
    error = pickle.loads(pickle.dumps(RtdecodeError(Finding("no_model", path="a.rtd"))))
    assert (error.args[0].code, error.args[0].values) == ("no_model", {"path": "a.rtd"})
    assert for_command_line(error).endswith("train one. The command for that is `rtdecode train`.")
    assert for_command_line(str(error)) == str(error)


def test_the_flags_exist():
    commands = [*COMMANDS.values(), *COMMANDS["bridge"].commands.values()]
    options = {flag for c in commands for param in c.params for flag in param.opts}
    assert set(_FLAGS.values()) <= options


def test_notes_and_caveats_name_flags_in_json_too(capsys):
    terminal.print_json({"pls": {"caveats": ["Use `start`."], "notes": ("`rate`",)}, "x": "`rate`"})
    assert json.loads(capsys.readouterr().out) == {
        "pls": {"caveats": ["Use --start."], "notes": ["--rate"]},
        "x": "`rate`",
    }


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Give it with `motion_rate`.", "Give it with Reading options > Motion rate."),
        ("Use `lan`.", "Use View > Streams on the network."),
        ("Change `stop`.", "Change --stop. Options that begin with -- are on the command line."),
        ("Run `sudo ldconfig` or `make`.", "Run `sudo ldconfig` or `make`."),
    ],
)
def test_the_window_names_its_own_controls(message, shown):
    assert for_window(message) == shown
