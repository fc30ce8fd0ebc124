"""Pictures of the real window in each of its states, on simulated data. Needs a display.

python scripts/window_states.py FOLDER [WIDTH HEIGHT [JOB...]]

The jobs are calibrate, task, drive, day, live and replay, and by default all of them.
"""

import shutil
import sys
import time
from contextlib import closing
from pathlib import Path

from PyQt5.QtCore import QSettings, Qt
from PyQt5.QtTest import QTest

import rtdecode
from rtdecode.streaming.simulated_rig import SimulatedRig
from rtdecode_viewer import theme
from rtdecode_viewer.app import App
from rtdecode_viewer.modes import new_day

PATIENCE_SECONDS = 180


class Camera:
    def __init__(self, app, folder):
        self.app, self.folder = app, folder

    def until(self, condition, seconds=0.0):
        earliest = time.monotonic() + seconds
        while time.monotonic() < earliest or not condition():
            if time.monotonic() > earliest + PATIENCE_SECONDS:
                self.app.take_picture().save(str(self.folder / "stuck.png"))
                raise TimeoutError(f"The window is stuck: see stuck.png in {self.folder}.")
            QTest.qWait(20)

    def picture(self, name, condition=lambda: True, seconds=0.3):
        self.until(condition)
        self.until(lambda: True, seconds)
        self.app.take_picture().save(str(self.folder / f"{name}.png"))

    def click(self, button):
        self.until(button.isEnabled)
        QTest.mouseClick(button, Qt.LeftButton)

    def state(self, word):
        return lambda: word in self.app.status.values["state"].text()


def calibrate(app, camera):
    app.simulate("Signal")
    camera.until(lambda: app.monitor.view.quality)
    app.monitor.view.select(20)
    camera.picture("signal", seconds=5)
    mode = app.modes["Calibrate"]
    camera.click(app.mode_buttons["Calibrate"])
    camera.click(mode.record_button)
    camera.picture("recording", camera.state("Calibrating"), seconds=16)
    camera.click(mode.record_button)
    camera.click(mode.train_button)
    camera.picture("training", seconds=4)
    camera.picture("trained", mode.live_button.isEnabled)


def task(app, camera):
    mode = app.modes["Task"]
    app.simulate("Task")
    camera.picture("task", lambda: "Shared" in mode.panel.stage.text(), seconds=20)
    camera.picture("task-finished", lambda: not app.busy)


def drive(app, camera):
    """With the model that `task` has left."""
    with closing(SimulatedRig(rtdecode.SimulatedParticipant(), "participant")):
        camera.click(app.mode_buttons["Live"])
        path = shutil.copy(app.workspace.model, camera.folder / "cursor.rtd")
        app.workspace.subject.made.clear()
        app.live.ecog.want("participant")
        app.open([Path(path)])
        camera.until(app.live.start_button.isEnabled)
        for switch in app.live.driving.switches:
            switch.click()
        camera.click(app.live.start_button)
        camera.until(camera.state("Held"))
        camera.click(app.dashboard.reason.release_button)
        camera.picture("drive", lambda: "driving" in app.live.driving.robot.state.text(), seconds=2)
        camera.click(app.live.start_button)
        camera.until(lambda: not app.busy)


def day(app, camera):
    new_day.ALIGN_SECONDS = new_day.LEAST_ALIGN_SECONDS
    app.simulate("New day")
    mode = app.modes["New day"]
    camera.until(lambda: app.model_label.text().startswith("SIMULATED"))
    camera.click(mode.check_button)
    camera.click(mode.align_button)
    camera.picture("aligning", seconds=10)
    camera.click(mode.update_button)
    camera.picture("updated", mode.live_button.isEnabled)


def live(app, camera):
    app.live.learn.setChecked(True)
    app.simulate("Live")
    camera.until(camera.state("OK"))
    app.live.record.click()
    app.live.publish.click()
    camera.picture("published", camera.state("Held"))
    camera.click(app.dashboard.reason.release_button)
    app.live.log.noted.emit("Reaching to the shelf")
    history = app.dashboard.history
    lowest, highest = history.scene.pose_range[:, -1]
    camera.until(lambda: history.position[-1, -1] > (lowest + highest) / 2, seconds=17)
    camera.picture("live", seconds=0.1)  # with the hand raised
    camera.click(app.live.signal_button)
    camera.until(lambda: app.monitor.view.quality)
    app.monitor.view.select(20)
    camera.click(app.monitor.view.mark_button)
    camera.picture("marking", seconds=3)
    for view in (app.live.signal_button, app.live.traces_button):
        camera.click(view)
    camera.click(app.dashboard.reason.hold_button)
    camera.picture("held", camera.state("Held"))
    app._simulator.cancel()
    camera.picture("stalled", camera.state("Stalled"), seconds=2)
    camera.click(app.live.start_button)
    camera.picture("stopped", lambda: not app.busy)
    camera.click(app.mode_buttons["Replay"])
    camera.picture("offered")


def replay(app, camera):
    app.simulate("Replay")
    camera.until(app.replay.score.report_button.isEnabled)
    app.replay.step(1500 - app.replay.frame)
    camera.picture("replay")
    for view in app.dashboard.arm.cameras[::-1]:
        camera.click(view)
        camera.picture(f"camera-{view.text().lower()}")


JOBS = {job.__name__: job for job in (calibrate, task, drive, day, live, replay)}


def main(folder, width=1366, height=768, *jobs):
    application = theme.application()  # noqa: F841 (it must outlive the window)
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(folder))
    with App() as app:
        app.ask_where_to_save = lambda title, name: folder / name
        app.ask_for_folder = lambda title: folder
        app.resize(int(width), int(height))
        app.show()
        camera = Camera(app, folder)
        camera.picture("start")
        for job in jobs or JOBS:
            JOBS[job](app, camera)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    main(Path(sys.argv[1]), *sys.argv[2:])
