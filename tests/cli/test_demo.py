import re

from rtdecode_cli import demo


def test_without_a_display_it_says_why_and_reports_what_it_measured(cli, monkeypatch, tmp_path):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(demo, "TRAINING_SECONDS", 40)
    code, output, errors = cli("demo", "--seconds", 5, "--screenshot", "a.png")
    assert code == 0, errors
    assert "There is no display" in errors
    assert float(re.search(r"simulated data: r = (\d\.\d+)", output)[1]) > 0.5
    assert re.search(r"median \d+\.\d ms", output)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
