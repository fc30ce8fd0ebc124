"""What the benchmarks share: the real data, the command line, and tables."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

CLI = [sys.executable, "-m", "rtdecode_cli"]


def data_folder():
    if not (folder := os.environ.get("RTDECODE_DATA")):
        sys.exit("Set RTDECODE_DATA to the real recordings; see recordings/README.md.")
    return Path(folder).resolve()


def real_tasks():
    """The module, kept beside the data, that turns the human features into regression tasks."""
    path = data_folder().parent / "tools" / "real_tasks.py"
    spec = importlib.util.spec_from_file_location("real_tasks", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def make_hybrid(folder):
    """Write the semi-synthetic recording: real ECoG, a real wrist path, and a planted link."""
    script = data_folder().parent / "tools" / "make_hybrid.py"
    subprocess.run([sys.executable, script, folder], check=True)
    return folder


def run_cli(*arguments):
    done = subprocess.run([*CLI, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
