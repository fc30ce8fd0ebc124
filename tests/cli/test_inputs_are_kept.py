"""Even with --force, no output replaces a file that belongs to an input."""

from pathlib import Path

import numpy as np
import pytest

from support import write_neurotycho

BIDS = "bids/sub-1/ieeg/sub-1_task-a"


@pytest.fixture
def inputs(tmp_path):
    times = np.arange(100) / 1000
    write_neurotycho(tmp_path / "session", np.ones((100, 2)), times, [np.ones((100, 3))], times)
    texts = {
        "a.vhdr": "[Common Infos]\nDataFile=samples.dat\nMarkerFile=a.vmrk\n",
        **dict.fromkeys(("samples.dat", "a.vmrk", "b.set", "b.fdt", "c.xdf"), "kept"),
        **dict.fromkeys(("a.csv", "session/decoded.csv", "bids/task-a_channels.tsv"), "kept"),
        **{BIDS + end: "kept" for end in ("_ieeg.vhdr", "_ieeg.eeg", "_ieeg.json", "_events.tsv")},
    }
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "hard").hardlink_to(tmp_path / "c.xdf")
    (tmp_path / "hard-motion").hardlink_to(tmp_path / "session" / "Motion.mat")


@pytest.mark.parametrize(
    ("recording", "out"),
    [
        ("session", "session/Motion.mat"),
        ("session", "hard-motion"),
        ("session/ECoG_ch1.mat", "session/ECoG_ch2.mat"),
        ("a.vhdr", "samples.dat"),
        ("a.vmrk", "a.vhdr"),
        ("b.set", "b.fdt"),
        ("c.xdf", "hard"),
        ("bids", BIDS + "_ieeg.eeg"),
        ("bids", BIDS + "_events.tsv"),
        (BIDS + "_ieeg.vhdr", "bids/task-a_channels.tsv"),
    ],
)
def test_a_file_of_the_input_is_refused(cli, inputs, recording, out):
    before = Path(out).read_bytes()
    for command in (("train", recording), ("decode", "m.rtd", recording)):
        assert "already in use" in cli(*command, "-o", out, "--force")[2]
    assert Path(out).read_bytes() == before


@pytest.mark.parametrize(
    ("recording", "out"), [("session", "session/decoded.csv"), ("a.vhdr", "a.csv")]
)
def test_an_earlier_output_beside_the_input_is_not(cli, inputs, recording, out):
    assert "no model at m.rtd" in cli("decode", "m.rtd", recording, "-o", out, "--force")[2]


def test_the_later_parts_of_a_split_file_are_refused(cli):
    mne = pytest.importorskip("mne")
    raw = mne.io.RawArray(np.ones((8, 60_000)), mne.create_info(8, 1000.0, "ecog"), verbose="error")
    raw.save("a_raw.fif", split_size="2MB", verbose="error")
    assert "already in use" in cli("train", "a_raw.fif", "-o", "a_raw-1.fif", "--force")[2]
