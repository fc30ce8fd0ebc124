"""Pictures of the real window in each of its states, on simulated data. Needs a display.

python scripts/window_states.py FOLDER [WIDTH HEIGHT]
"""

import sys
import time
from pathlib import Path

from PyQt5.QtCore import QSettings

from rtdecode_viewer import theme
from rtdecode_viewer.app import App


def main(folder, width=1280, height=720):
    application = theme.application()
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(folder))
    with App() as app:
        take_pictures(application, app, folder, width, height)


def take_pictures(application, app, folder, width, height):
    app.ask_where_to_save = lambda title, name: folder / name
    app.resize(int(width), int(height))
    app.show()

    def until(condition, seconds=0.0):
        earliest = time.monotonic() + seconds
        while time.monotonic() < earliest or not condition():
            application.processEvents()
            time.sleep(0.005)

    def picture(name, condition=lambda: True, seconds=0.3):
        until(condition)
        until(lambda: True, seconds)
        app.take_picture().save(str(folder / f"{name}.png"))

    def state(word):
        return lambda: word in app.status.values["state"].text()

    picture("welcome")
    app.simulate("Replay")
    picture("waiting", seconds=3)
    until(lambda: app.replay.review)
    app.replay.step(1500)
    picture("replay")
    for camera in app.dashboard.arm.cameras[::-1]:
        camera.click()
        picture(f"camera-{camera.text().lower()}")
    app.replay.seek(30)
    picture("warming-up")
    app.simulate("Calibrate")
    until(app.calibrate.record_button.isEnabled)
    app.calibrate.toggle_recording()
    picture("recording", state("Calibrating"), seconds=16)
    app.calibrate.toggle_recording()
    until(lambda: app.calibrate.recording)
    app.calibrate.toggle_training()
    picture("training", seconds=4)
    picture("trained", app.calibrate.live_button.isEnabled)
    app.live.record.setChecked(True)
    app.calibrate.live_button.click()
    picture("live", state("OK"), seconds=5)
    app._simulator.cancel()
    picture("stalled", state("Stalled"), seconds=2)
    app.live.toggle()
    picture("stopped", state("Stopped"))
    app.open([folder / "absent.xdf"])
    picture("error", lambda: "no recording" in app.banner.message.text())


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    main(Path(sys.argv[1]), *sys.argv[2:])
