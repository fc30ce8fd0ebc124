"""The pages of the Help menu."""

from html import escape
from importlib.metadata import version

from PyQt5.QtWidgets import QDialog, QTextBrowser, QWidget

from rtdecode import Status
from rtdecode._core.frame import USUAL_REASONS
from rtdecode.checks.remedies import REMEDIES
from rtdecode_viewer.widgets import button, column, row

_JOBS = {
    "First calibration": "Under Signal, mend or mark any bad channels. Under Calibrate, choose "
    "the ECoG and the motion, and record five to ten minutes of varied movement. Then press Train, "
    "Save model and Go live.",
    "The next day": "Open the newest model, and go to New day. Check the signal, record a minute "
    "of movement to align the model, update it if that is due, save it and go live.",
    "Driving a robot": "Under Live, set the output limits, tick Publish and press Start. The pose "
    "is held until you release it. rtdecode is not a safety system: the robot needs its own limits "
    "and emergency stop, and must stop on any frame that is not ok.",
    "Looking at a session": "Open a model and a recording. Replay shows the score, the faults and "
    "the events, and writes the report.",
}
_KEYS = {
    "H, F12": "Hold the output, also while you type, and in a dialog",
    "R": "Release it",
    "Ctrl+1, Ctrl+2, …": "The modes, from left to right",
    "Ctrl+O, Ctrl+M, Ctrl+S": "Open a recording, open a model, save the model",
    "Ctrl+Return": "Start or stop live decoding",
    "T, C": "Show the traces, or every channel, while decoding",
    "Ctrl+R, Ctrl+T": "Record and train, under Calibrate",
    "B": "Mark the selected channel bad, or unmark it",
    "Space, L": "Play or pause, loop",
    "Left, Right; with Shift; Home": "One frame; five seconds; the start",
    "+, -": "Speed",
    "1, 2, 3, 4": "Orbit, front, side and top views. Drag to orbit, and scroll to zoom",
    "Ctrl+P, F11, Ctrl+Q": "Save a picture, full screen, quit",
}
_STATES = {
    Status.OK: "The position was decoded from valid input.",
    **USUAL_REASONS,
    Status.MISWIRED: "Electrodes are on the wrong inputs, or many are unplugged. Check "
    "the connector.",
    Status.ADJUSTING: "The channels' gains have changed, and are being measured. Wait a few "
    "seconds.",
}


def _table(title: str, rows: dict[str, str]) -> str:
    cells = (f"<tr><td><b>{escape(a)}</b></td><td>{escape(b)}</td></tr>" for a, b in rows.items())
    return f"<h3>{title}</h3><table cellpadding=4>{''.join(cells)}</table>"


def pages() -> dict[str, str]:
    """HTML, by its entry in the menu."""
    states = {status.replace("_", " ").capitalize(): _STATES[status] for status in Status}
    return {
        "&How to…": "".join(f"<h3>{job}</h3><p>{text}</p>" for job, text in _JOBS.items()),
        "&States and faults": _table("States", states) + _table("Faults of a channel", REMEDIES),
        "&Keys": _table("Keys", _KEYS),
        "&About": f"<h3>rtdecode {version('rtdecode')}</h3><p>Real-time decoding of movement from "
        "ECoG. It is research software, and is not fit for clinical use.</p><p>The manual is in "
        "the folder docs of its source. For the command line, run <tt>rtdecode --help</tt>.</p>",
    }


class HelpWindow(QDialog):
    """It is not modal, so the controls stay at hand."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("rtdecode help")
        self.text = QTextBrowser()
        self.setLayout(column(self.text, row(None, button("Close", self.close)), margin=10))
        self.resize(720, 520)

    def show_page(self, html: str) -> None:
        self.text.setHtml(html)
        self.show()
        self.raise_()
