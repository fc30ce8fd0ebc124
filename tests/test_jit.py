"""How code is compiled and kept on disk. CI runs this at the lowest and the newest numba."""

import ast
import importlib
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.extending import is_jitted

import rtdecode
from rtdecode._core.machine_code import compiled_sources

PACKAGE = Path(rtdecode.__file__).parent
HEADER = "from rtdecode._core.jit import compiled, in_place\n"
OUTER = f"{HEADER}from rtdecode.inner import inner\n@compiled\ndef outer(): return inner()"
REPORT = "from rtdecode.outer import outer; print(outer(), len(outer.func.stats.cache_hits))"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)); "


@pytest.fixture
def run(spawn, tmp_path):
    """Runs a cached function that calls one in another file: (its result, whether it was read)."""
    copy, unwanted = tmp_path / "rtdecode", shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE / "_core", copy / "_core", ignore=unwanted)
    (copy / "__init__.py").touch()
    (copy / "outer.py").write_text(OUTER)

    def run(value, before="", cache=tmp_path / "cache"):
        (copy / "inner.py").write_text(f"{HEADER}@compiled\ndef inner(): return {value}")
        env = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        output, errors = spawn("-B", "-c", before + REPORT, env=env).communicate()
        assert not errors
        result, hits = map(int, output.split())
        return result, bool(hits)

    return run


def entries(tmp_path):
    return sorted(path for path in (tmp_path / "cache").rglob("*") if path.is_file())


def test_a_change_to_a_function_in_another_file_reaches_its_cached_caller(run):
    assert [run(1), run(1), run(22)] == [(1, False), (1, True), (22, False)]


def test_a_damaged_entry_is_compiled_again(run, tmp_path):
    run(7, "from rtdecode.inner import inner; inner(); ")
    inner, outer = entries(tmp_path)
    whole, third = outer.read_bytes(), outer.stat().st_size // 3
    zeroed = whole[:third] + bytes(third) + whole[2 * third :]
    for damaged in (b"", whole[:third], zeroed, inner.read_bytes()):
        outer.write_bytes(damaged)
        assert run(7) == (7, False)
    assert run(7) == (7, True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_save_that_fails_costs_nothing_and_old_code_never_runs(run, tmp_path):
    run(1)
    before = entries(tmp_path)
    assert run(2, FULL_DISK) == (2, False)
    assert entries(tmp_path) == before
    assert run(2) == (2, False)


def test_it_runs_where_nothing_can_be_kept(run, tmp_path):
    assert run(3, cache=tmp_path / "rtdecode" / "outer.py" / "not a folder") == (3, False)


def test_only_the_newest_builds_are_kept(run, tmp_path):
    builds = tmp_path / "cache" / "rtdecode-compiled"
    for age in range(12):
        (builds / f"old-{age}").mkdir(parents=True)
        os.utime(builds / f"old-{age}", (1e9 - age, 1e9 - age))
    (tmp_path / "cache" / "of another package").mkdir()
    run(1)
    assert {path.name for path in builds.glob("old-*")} == {f"old-{age}" for age in range(7)}
    assert (tmp_path / "cache" / "of another package").exists()


def test_a_function_calls_its_own_copy_of_a_helper(run, spawn, tmp_path):
    """Otherwise its rounding would depend on which copy had been loaded first."""
    (tmp_path / "rtdecode" / "loops.py").write_text(
        f"{HEADER}import numpy as np\n"
        "@in_place\ndef helper(x):\n"
        + "".join(f"    for i in range(len(x)): x[i] = np.sin(x[i - {k}])\n" for k in range(20))
        + "@in_place\ndef caller(x):\n    helper(x)\n    helper(x[1:])\n"
    )
    code = (
        "from rtdecode.loops import *; caller(np.ones(30)); "
        "print(*caller.func.inspect_llvm().values())"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    llvm = spawn("-c", code, env=env).communicate()[0]
    assert re.findall(r"define (\w+) .*@_ZN8rtdecode5loops6helper", llvm) == ["internal"]


def test_compiled_code_takes_constants_only_from_files_that_the_cache_watches():
    sources, constants = compiled_sources(), set()
    for path in sources:
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for value in vars(importlib.import_module(name)).values():
            if is_jitted(kernel := getattr(value, "helper", value)):
                known, names = kernel.py_func.__globals__, kernel.py_func.__code__.co_names
                constants |= {name for name in names if np.isscalar(known.get(name))}
    watched = "\n".join(path.read_text(encoding="utf-8") for path in sources)
    assigned = set(
        re.findall(r"\w+", " ".join(re.findall(r"^([\w, ]+) = ", watched, re.MULTILINE)))
    )
    assert "ARTEFACT" in constants
    assert constants <= assigned


def test_one_module_alone_imports_what_is_private_to_numba():
    def imports(path):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        return [node.module or "" for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]

    private = [p.name for p in PACKAGE.rglob("*.py") if "numba.core" in " ".join(imports(p))]
    assert private == ["machine_code.py"]


def test_with_compiling_switched_off_the_frames_are_the_same(spawn):
    """They were stored by an earlier release, so this process need not compile to compare."""
    tests = Path(__file__).parent
    code = (
        "import sys, numpy as np, released_input, rtdecode\n"
        "samples, times = released_input.with_faults(1000)\n"
        "model, then = rtdecode.load_model(sys.argv[1]), np.load(sys.argv[2])\n"
        "frames = rtdecode.Decoder(model).push(samples[:1500], times[:1500])\n"
        "print(frames[-1].status, abs([f.position for f in frames] - then['position'][:75]).max())"
    )
    files = [tests / "released" / "format2" / n for n in ("default.rtd", "default-with_faults.npz")]
    path = os.pathsep.join([str(tests), os.environ.get("PYTHONPATH", "")])
    env = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": path}
    output, errors = spawn("-c", code, *files, env=env).communicate()
    assert not errors
    status, difference = output.split()
    assert (status, float(difference) < 0.02) == ("ok", True)
