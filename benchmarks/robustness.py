"""Failed channels, real clipping and confidence, with a model of the hybrid recording."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import rtdecode
from common import data_folder, make_hybrid, print_table
from rtdecode._core.scores import mean_r

FAULTS = {"dead": 0.0, "railed": 32767.0, "NaN": np.nan}
RANDOM_DRAWS = 30
GROUPS = {0.05: "under 5%", 0.15: "5 to 15%", np.inf: "over 15%"}


def failed_channels(model, test, clean):
    samples = np.vstack([block for block, _ in test.blocks()])
    rng, by_usage = np.random.default_rng(0), np.argsort(-model.mapping.importance.channels)
    cases = [(rng.choice(64, 4, replace=False), list(FAULTS)[i % 3]) for i in range(RANDOM_DRAWS)]
    cases += [(by_usage[first : first + 4], fault) for first in (0, 2, 4) for fault in FAULTS]
    groups = {}
    for channels, fault in cases:
        damaged = samples.copy()
        damaged[:, channels] = FAULTS[fault]
        decoded = rtdecode.decode(model, replace(test, samples=damaged, first_row=0))
        assert len(decoded.time) == len(clean.recorded)
        ok, known = decoded.status == "ok", ~np.isnan(clean.recorded).any(axis=1)
        loss = clean.r - mean_r(decoded.position[known], clean.recorded[known])
        share = model.mapping.importance.channels[channels].sum()
        group = next(name for limit, name in GROUPS.items() if share <= limit)
        groups.setdefault(group, []).append((share, loss, ok.mean(), decoded.confidence.mean()))
    rows = [
        [
            "none",
            1,
            "0",
            "0",
            f"{(clean.decoded.status == 'ok').mean():.0%}",
            f"{clean.decoded.confidence.mean():.2f}",
        ]
    ]
    for group, results in sorted(groups.items(), key=lambda item: item[1][0]):
        _, loss, ok, confidence = np.transpose(results)
        rows.append(
            [
                group,
                len(loss),
                f"{loss.mean():.3f}",
                f"{loss.max():.3f}",
                f"{ok.mean():.0%}",
                f"{confidence.mean():.2f}",
            ]
        )
    header = [
        "Reliance on the four channels",
        "Runs",
        "Mean loss in r",
        "Worst",
        "Frames ok",
        "Mean confidence",
    ]
    print_table(header, rows)


def confidence_against_error(clean):
    decoded = clean.decoded
    ok = (decoded.status == "ok") & ~np.isnan(clean.recorded).any(axis=1)
    squared = np.square(decoded.position - clean.recorded)[ok].mean(axis=1)
    quarters = np.array_split(np.argsort(decoded.confidence[ok]), 4)
    rows = [
        [f"{decoded.confidence[ok][q].mean():.2f}", f"{np.sqrt(squared[q].mean()):.1f}"]
        for q in quarters
    ]
    print_table(["Mean confidence, by quarter", "RMSE, mm"], rows)


def real_clipping(model):
    decoded = rtdecode.decode(model, rtdecode.read_recording(data_folder() / "neurotycho-ecog"))
    edges = np.flatnonzero(np.diff(decoded.status != "ok", prepend=False, append=False)).reshape(
        -1, 2
    )
    print(f"Real ECoG: {(decoded.status == 'ok').mean():.1%} of the frames are ok. The rest:")
    for first, last in edges:
        print(f"{decoded.time[first]:.1f} to {decoded.time[last - 1]:.1f} s", decoded.status[first])


def main(folder):
    recording = rtdecode.read_recording(make_hybrid(folder))
    model = rtdecode.train(recording.crop(stop=600), targets=["RELB", "RWRI"])
    clean = rtdecode.evaluate(model, test := recording.crop(start=600))
    print(f"With all channels, r = {clean.r:.3f}.\n")
    failed_channels(model, test, clean)
    confidence_against_error(clean)
    real_clipping(model)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
