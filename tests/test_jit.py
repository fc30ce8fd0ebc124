import importlib
import os
import re
import shutil
from pathlib import Path

import numpy as np
from numba.core.dispatcher import Dispatcher

import rtdecode
from rtdecode._core.jit import compiled_sources

PACKAGE = Path(rtdecode.__file__).parent


def test_a_change_to_a_function_in_another_file_reaches_its_cached_caller(spawn, tmp_path):
    copy = tmp_path / "rtdecode"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    header = "from rtdecode._core.jit import compiled\n"
    (copy / "outer.py").write_text(
        f"{header}from rtdecode.inner import inner\n@compiled\ndef outer(): return inner()"
    )
    code = "from rtdecode.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}

    def run(value):
        (copy / "inner.py").write_text(f"{header}@compiled\ndef inner(): return {value}")
        return spawn("-c", code, env=env).communicate()[0].split()

    assert [run(1), run(1), run(22)] == [["1", "0"], ["1", "1"], ["22", "0"]]


def test_compiled_code_takes_constants_only_from_files_that_the_cache_watches():
    sources, constants = compiled_sources(), set()
    for path in sources:
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for kernel in vars(importlib.import_module(name)).values():
            if isinstance(kernel, Dispatcher):
                known = kernel.py_func.__globals__
                constants |= {
                    n for n in kernel.py_func.__code__.co_names if np.isscalar(known.get(n))
                }
    watched = "\n".join(path.read_text(encoding="utf-8") for path in sources)
    assigned = set(
        re.findall(r"\w+", " ".join(re.findall(r"^([\w, ]+) = ", watched, re.MULTILINE)))
    )
    assert "ARTEFACT" in constants
    assert constants <= assigned
