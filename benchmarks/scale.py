"""Training, decoding and comparing through the command line, beside release 0.1.0.

Each release has its own default model of the same file, and its code already compiled. It needs
12 GB of disk under build/, and most of an hour, which is nearly all the first release's.
"""

import argparse
import tempfile
from pathlib import Path

from common import CLI, cost, first_release, print_table, simulated

SIZES = {  # channels, rate, seconds
    "usual": (64, 1000, 600),
    "long": (64, 1000, 6000),
    "wide": (1024, 2000, 600),
    "fast": (256, 30000, 120),
}


def train_and_decode(cli, recording, repeats):
    """The best of some runs of each."""
    with tempfile.TemporaryDirectory() as folder:
        model, table = Path(folder) / "a.rtd", Path(folder) / "a.csv"
        commands = ("train", recording, "-o", model), ("decode", model, recording, "-o", table)
        return [min(cost([*cli, *each, "--force"]) for _ in range(repeats)) for each in commands]


def beside(name, ours, theirs):
    row = [name, f"{ours[0]:.1f}", f"{ours[1]:.1f}"]
    if theirs:
        row += [f"{theirs[0]:.1f}", f"{theirs[1]:.1f}", f"{theirs[0] / ours[0]:.1f}"]
    print(*row, flush=True)
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", default=[*SIZES, "compare"])
    parser.add_argument("--alone", action="store_true", help="leave out the first release")
    arguments = parser.parse_args()
    old = None if arguments.alone else [*first_release(), "-m", "rtdecode_cli"]
    for cli in filter(None, (CLI, old)):
        train_and_decode(cli, simulated(8, 1000, 40), 1)  # compiles

    rows = []
    for job in arguments.jobs:
        if job == "compare":
            command = "compare", simulated(seconds=900)
            ours, theirs = (cli and cost([*cli, *command]) for cli in (CLI, old))
            rows.append(beside("`compare`, 64 channels, 1 kHz, 15 min", ours, theirs))
            continue
        channels, rate, seconds = SIZES[job]
        recording, repeats = simulated(*SIZES[job]), 2 if job == "usual" else 1
        ours, theirs = (cli and train_and_decode(cli, recording, repeats) for cli in (CLI, old))
        size = f"{channels} channels, {rate / 1000:g} kHz, {seconds // 60} min"
        for i, name in enumerate(("train", "decode")):
            rows.append(beside(f"`{name}`, {size}", ours[i], theirs and theirs[i]))
    print_table(["Command", "Seconds", "GB", "0.1.0: seconds", "GB", "Times faster"], rows)


if __name__ == "__main__":
    main()
