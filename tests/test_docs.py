"""The manual's examples run."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from rtdecode import TaskProtocol
from rtdecode.estimators import auto, hopls, ktpls
from rtdecode.estimators.glm import estimator
from rtdecode_cli.main import app

ROOT = Path(__file__).parent.parent
GUIDES = ROOT / "docs" / "guides"
NEED_A_STREAM_OR_WINDOW = {"bridge", "demo", "live", "record", "replay", "streams", "task", "view"}


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def _beside_the_sample(tmp_path, monkeypatch):
    (tmp_path / "recordings").mkdir()
    shutil.copy(ROOT / "recordings" / "sample.xdf", tmp_path / "recordings")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["python.md", "task.md", "tensor-glm.md"])
def test_python_examples(page, capsys):
    for block in blocks(page, "python"):
        exec(block, {})
    assert float(capsys.readouterr().out.split()[0]) > 0.5


@pytest.mark.parametrize("page", ["evaluation.md", "formats.md", "study.md", "training.md"])
def test_commands(page, cli):
    for line in "".join(blocks(page, "sh")).splitlines():
        code, _, errors = cli(*shlex.split(line)[1:])
        assert code == 0, errors


def test_the_protocol_shown_is_the_default():
    Path("protocol.toml").write_text(blocks("task.md", "toml")[0], encoding="utf-8")
    assert TaskProtocol.read("protocol.toml") == TaskProtocol()


@pytest.mark.parametrize("guide", sorted(path.name for path in GUIDES.glob("*.md")))
def test_guides(guide, cli):
    """A guide's steps run in order, each on the files of those before it.

    A command that needs a stream, a window, a task's recording or PyTorch is only parsed here,
    since other tests run those. The sample stands in for what `record` would write.
    """
    text = (GUIDES / guide).read_text(encoding="utf-8")
    steps = re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    assert steps
    for language, block in steps:
        if language == "python":
            exec(block, {})
            continue
        for line in block.replace("\\\n", "").splitlines():
            if words := [word for word in shlex.split(line, comments=True) if word != "&"]:
                run_step(cli, *words, only_parse=bool({"task.xdf", "gru.onnx"} & set(words)))


def run_step(cli, program, command, *arguments, only_parse=False):
    assert program == "rtdecode"
    if command not in NEED_A_STREAM_OR_WINDOW and not only_parse:
        code, _, errors = cli(command, *arguments)
        assert code == 0, f"{command} {arguments}: {errors}"
        return
    parser = typer.main.get_command(app).commands[command]
    if command == "bridge":
        parser, arguments = parser.commands[arguments[0]], arguments[1:]
    parser.make_context(command, list(arguments))
    if command == "record":
        shutil.copy("recordings/sample.xdf", next(a for a in arguments if a.endswith(".xdf")))


def test_a_step_with_an_unknown_option_fails(cli):
    run_step(cli, "rtdecode", "record", "day.xdf", "--stream", "amp")
    run_step(cli, "rtdecode", "info", "day.xdf")
    with pytest.raises(Exception, match="--no-such"):
        run_step(cli, "rtdecode", "live", "arm.rtd", "--no-such")


@pytest.mark.parametrize("module", [auto, hopls, ktpls, estimator])
def test_docstrings(module):
    result = doctest.testmod(module)
    assert (result.failed, result.attempted > 0) == (0, True)


def test_every_link_leads_to_a_page_and_a_heading():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for link in re.findall(r"\]\(([^):]+)\)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken
