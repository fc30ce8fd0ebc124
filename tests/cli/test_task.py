from contextlib import closing

import pytest

import rtdecode
from rtdecode.recordings.task_log import Assistance, Pause, read_task_log
from rtdecode.streaming.simulated_rig import SimulatedRig
from support import read_until, unique

CLI_THAT_LOGS_OFTEN = (
    "from rtdecode_cli import main, terminal; terminal._LOG_EVERY_SECONDS = 0; main.main()"
)


@pytest.mark.real_lsl
def test_lines_steer_a_task_and_an_early_end_saves_no_model(spawn, tmp_path):
    with closing(SimulatedRig(rtdecode.SimulatedParticipant(8), name := unique("amp"))):
        arguments = "--stream", name, "--save", "a.rtd", "--record", "a.xdf", "--headless"
        task = spawn("-c", CLI_THAT_LOGS_OFTEN, "task", *arguments, "--dimensions", 2)
        for awaited, line in [
            ("ok  watching", "assistance 7"),
            ("Give a share from 0 to 1", "assistance 0.4"),
            ("assistance 40%", "pause"),
            ("held", "stop"),
        ]:
            read_until(task.stderr, awaited)
            print(line, file=task.stdin, flush=True)
        output, _ = task.communicate()
    assert task.returncode == 0
    assert "a.rtd was not written" in output
    assert not (tmp_path / "a.rtd").exists()
    log = read_task_log(rtdecode.read_recording(tmp_path / "a.xdf"))
    assert (log.rules.dimensions, type(log.entries[-1][1])) == (2, Pause)
    assert Assistance(0.4) in [entry for _, entry in log.entries]


def test_bad_input_is_refused_before_any_stream_is_looked_for(cli, tmp_path):
    (tmp_path / "protocol.toml").write_text("radios = 0.2")
    task = "task", "--stream", "none", "--save"
    assert "radios" in cli(*task, "a.rtd", "--protocol", "protocol.toml")[2]
    assert "exists" in cli(*task, "protocol.toml")[2]


def test_the_demo_draws_the_participants_window(cli, tmp_path):
    code, output, errors = cli(
        "demo", "--task", "--headless", "--seconds", 3, "--screenshot", "a.png"
    )
    assert code == 0, errors
    assert "The participant was simulated" in output
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
