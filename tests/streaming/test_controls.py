"""The operator's hold and changes of policy: live, and again from the recording."""

import os
import sys
from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode._core.errors import InputError
from rtdecode.streaming.session import Outputs, Session
from support import CLI, changed, read_csv, read_until, unique, wait_until

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")


def wait_for(path, status, count=10):
    """Until the CSV's newest frames all have this status."""

    def newest():
        return path.read_text().splitlines()[-count:] if path.exists() else []

    wait_until(lambda: sum(f",{status}," in line for line in newest()) == count)


def assert_holds_the_frames_of(again, live):
    sent = live.status != "stalled"
    at = np.searchsorted(again.time, live.time[sent] - 0.005)
    np.testing.assert_array_equal(again.status[at], live.status[sent])
    np.testing.assert_array_equal(again.position[at], live.position[sent])


@pytest.mark.real_lsl
def test_lines_steer_live_and_its_recording_decodes_to_what_went_out(
    cli, spawn, amplifier, model, model_path, tmp_path
):
    amplifier(name := unique("amp"))
    options = ("--record", "a.xdf", "-o", "live.csv", "--velocity", "--smooth", 0.1)
    live = spawn(*CLI, "live", model_path, "--stream", name, *options)
    for lines, answer, status in [
        ("", "Decoding", "ok"),
        ("hold\n", "held: The operator holds", "held"),
        ("gate on\n", "no gate", "held"),
        ("max-speed -1\n", "--max-speed is -1", "held"),
        ("relase\n", "is not a command", "held"),
        ("max-speed 30\nsmooth 0.3\nrelease\n", "Released", "ok"),
        ("hold\n", "Held.", "held"),
    ]:
        live.stdin.write(lines)
        live.stdin.flush()
        read_until(live.stderr, answer)
        wait_for(tmp_path / "live.csv", status)
    live.stdin.close()
    size = (tmp_path / "live.csv").stat().st_size
    wait_until(lambda: (tmp_path / "live.csv").stat().st_size > size + 8000)
    live.terminate()
    assert live.wait(30) == 0

    frames = read_csv(tmp_path / "live.csv")
    assert (frames.status[-1], frames.header[15]) == ("held", "shoulder_x_velocity")
    speeds = np.linalg.norm(frames.position[:, 12:].reshape(-1, 4, 3), axis=2).max(axis=1)
    first_held = frames.status.tolist().index("held")
    assert speeds[first_held:].max() < 30.001 < speeds[:first_held].max()

    def run(*command):
        code, output, errors = cli(*command, "-o", "again.csv", "--velocity", "--force")
        assert code == 0, errors
        return read_csv(tmp_path / "again.csv"), output + errors

    for command in (
        ("decode", model_path, "a.xdf"),
        ("replay", "a.xdf", "--model", model_path, "--speed", 0),
    ):
        again, said = run(*command)
        assert_holds_the_frames_of(again, frames)
        assert "are applied" in said
        assert "not ok: The operator holds" in said

    # A flag wins over the recorded setting, even if it only repeats the model's own.
    lifted = run("decode", model_path, "a.xdf", "--max-speed", "off")[0]
    assert np.abs(lifted.position[lifted.status.tolist().index("held") :, 12:]).max() > 31
    assert "held" not in run("decode", model_path, "a.xdf", "--ignore-controls")[0].status

    recording = rtdecode.read_recording(tmp_path / "a.xdf")
    slower = rtdecode.decode(changed(model, "output", max_speed=1.0), recording)
    assert np.abs(slower.velocity).max() < 1.001
    assert rtdecode.decode(model, recording.crop(start=1)).status[-1] == "held"

    other = changed(model, "mapping", mean_pose=model.mapping.mean_pose + 1)
    rtdecode.save_model(other, "other.rtd")
    again, said = run("decode", "other.rtd", "a.xdf")
    assert ("held" in again.status, "with another model" in said) == (False, True)

    content = (tmp_path / "a.xdf").read_bytes()
    at = content.index(recording.samples[700].tobytes())
    (tmp_path / "b.xdf").write_bytes(content[:at] + content[at + 512 :])
    damaged = rtdecode.read_recording(tmp_path / "b.xdf")
    assert len(damaged.timestamps) < len(recording.timestamps)
    held_at = [r.timestamps[r.controls[-1].n_samples - 1] for r in (recording, damaged)]
    assert held_at[1] == pytest.approx(held_at[0], abs=1e-4)


def test_another_thread_steers_a_session(clock, model, amplifier, tmp_path):
    amplifier(name := unique("amp"), speed=2)
    outputs, stop = Outputs(csv=tmp_path / "a.csv", record=tmp_path / "a.xdf"), clock.Event()
    with Session(model, outputs, pytest.fail).live(name) as session:
        thread = clock.start(session.run, stop)
        try:
            with pytest.raises(InputError, match="no gate"):
                session.controls.change_output(gate=True)
            for speed in np.linspace(50, 500, 20):
                before = session.loop.statuses["ok"]
                session.controls.set_output(replace(model.output, max_speed=speed))
                wait_until(lambda before=before: session.loop.statuses["ok"] > before)
            session.controls.hold()
            wait_until(lambda: session.loop.statuses["held"])
        finally:
            stop.set()
            thread.join()
    again = rtdecode.decode(model, rtdecode.read_recording(tmp_path / "a.xdf"))
    assert_holds_the_frames_of(again, read_csv(tmp_path / "a.csv"))


@posix
@pytest.mark.parametrize("background", [False, True])
@pytest.mark.real_lsl
def test_keys_work_in_a_terminal_and_a_background_job_runs_on(
    spawn, amplifier, model_path, tmp_path, background
):
    import pty
    import termios

    keyboard, terminal = pty.openpty()
    modes = termios.tcgetattr(terminal)
    amplifier(name := unique("amp"))
    # A shell with job control, whose controlling terminal is ours. A line brings the job forward.
    job = '"$@" & echo $!; read line; fg' if background else 'echo $$; exec "$@"'
    shell = ["bash", "-c", f"exec <>{os.ttyname(terminal)} 2>&0; set -m; {job}", "-"]
    live = spawn(
        *(*CLI, "live", model_path, "--stream", name, "-o", "a.csv", "--seconds", 30),
        prefix=shell,
        start_new_session=True,
    )
    pid = int(live.stdout.readline())
    try:
        wait_for(tmp_path / "a.csv", "ok")
        if background:
            assert termios.tcgetattr(terminal) == modes
            os.write(keyboard, b"\n")
        wait_until(lambda: termios.tcgetattr(terminal) != modes)
        for key, status in [(b"h", "held"), (b"r", "ok"), (b" ", "held")]:
            os.write(keyboard, key)
            wait_for(tmp_path / "a.csv", status)
    finally:
        os.kill(pid, 15)
    assert live.wait(30) == 0
    assert termios.tcgetattr(keyboard) == modes
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--max-speed", "fast"), "Give a number, or off"),
        (("--workspace-margin", -1), "--workspace-margin is -1"),
        (("--smooth", "nan"), "from 0 to 5"),
        (("--gate",), "no gate"),
    ],
)
def test_a_bad_setting_is_refused(cli, model_path, unseen_path, options, message):
    assert message in cli("evaluate", model_path, unseen_path, *options)[2]
    assert message in cli("live", model_path, "--stream", "amp", *options)[2]


def test_the_flags_set_the_policy(cli, model, model_path, unseen, unseen_path, tmp_path):
    lifted = ("--workspace-margin", "off", "--speed-factor", "off", "--no-keep-bones")
    cli("decode", model_path, unseen_path, "-o", "a.csv", "--stop", 5, *lifted, "--steadiness", 0)
    plain = replace(model, output=rtdecode.OutputPolicy.unlimited())
    expected = rtdecode.decode(plain, unseen.crop(stop=5)).position
    np.testing.assert_array_equal(read_csv(tmp_path / "a.csv").position, expected)
