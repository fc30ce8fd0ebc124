"""How a model from the first day does on later ones: unaided, updated, and learning as it decodes.

Every frame is scored, ok or not. The model that is carried on is updated on each day in turn,
scored or not.
"""

import argparse
from pathlib import Path

import numpy as np

import rtdecode
from common import shared_tool
from rtdecode._core.scores import centred_r2, mean_score
from rtdecode.training.in_step import LearningInStep
from rtdecode.training.learner import LearningSettings

TEST_DAYS = ("07-19", "07-27", "08-20", "08-23")
TRAINING, UPDATING = 600, 60  # seconds
SCORED, SCORED_LIVE = (60, 360), (300, 900)
COLUMNS = ("no labels", "update", "carried on", "learning", "same day", "share")


def recording_of(path, seconds):
    samples, cursor, times = shared_tool("days").day(path, seconds)
    targets = {"x": cursor[:, 0], "y": cursor[:, 1]}
    return rtdecode.recording_from_arrays(
        samples, 1000, targets, target_timestamps=times, name=path.stem
    )


def trained(recording, seconds, cache):
    path = cache and cache / f"{recording.name}-{seconds}.rtd"
    if path and path.exists():
        return rtdecode.load_model(path)
    model = rtdecode.train(recording.crop(0, seconds))
    if path:
        cache.mkdir(parents=True, exist_ok=True)
        rtdecode.save_model(model, path)
    return model


def score(model, recording, span, watcher=None):
    decoded = rtdecode.decode(model, recording.crop(0, span[1]), watcher=watcher)
    recorded = recording.positions(model.target_spec, decoded.rows)
    scored = (decoded.time >= span[0]) & ~np.isnan(recorded).any(axis=1)
    return mean_score(centred_r2(decoded.position[scored], recorded[scored]))


def live_scores(model, recording, cache):
    """The same-day model is trained on all that comes before the scored stretch."""
    learning = LearningInStep(model, recording, LearningSettings())
    learned = score(model, recording, SCORED_LIVE, learning)
    return [learned, score(trained(recording, SCORED_LIVE[0], cache), recording, SCORED_LIVE)]


def print_row(name, scores):
    share = f"{scores[3] / scores[4]:12.0%}" if len(scores) > 3 else ""
    print(f"{name:6}" + "".join(f"{value:12.3f}" for value in scores) + share, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--all", action="store_true", help="score the other later days too, without learning"
    )
    parser.add_argument("--days", nargs="+", default=TEST_DAYS, metavar="MM-DD")
    parser.add_argument("--no-live", action="store_true", help="skip the slowest columns")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the trained models")
    options = parser.parse_args()

    first, *later = shared_tool("days").SESSIONS
    days = {path.name.split("_")[1][:5]: path for path in later}
    wanted = list(days) if options.all else options.days
    if unknown := set(wanted) - set(days):
        parser.error(f"there is no day {min(unknown)}; pick from {', '.join(days)}")
    model = carried = trained(recording_of(first, TRAINING), TRAINING, options.cache)

    print("R²    " + "".join(f"{name:>12}" for name in COLUMNS[: 3 if options.no_live else None]))
    rows = {}
    for day in (day for day in days if day <= max(wanted)):
        is_live = day in options.days and not options.no_live
        longest = SCORED_LIVE[1] if is_live else SCORED[1]
        recording = recording_of(days[day], longest if day in wanted else UPDATING)
        daily_check, is_first = recording.crop(0, UPDATING), carried is model
        carried = rtdecode.update(carried, daily_check)
        if day in wanted:
            updated = carried if is_first else rtdecode.update(model, daily_check)
            rows[day] = [score(each, recording, SCORED) for each in (model, updated, carried)]
            if is_live:
                rows[day] += live_scores(model, recording, options.cache)
            print_row(day, rows[day])
    print_row("mean", np.mean([rows[day] for day in options.days], axis=0))
    if options.all:
        print_row("of all", np.mean([row[:3] for row in rows.values()], axis=0))


if __name__ == "__main__":
    main()
