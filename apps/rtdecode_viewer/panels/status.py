"""The state of the session, large enough to read from across the room."""

from PyQt5.QtWidgets import QFrame, QWidget

from rtdecode import Status
from rtdecode._core.frame import REST
from rtdecode.checks.drift import UPDATE_DUE_ABOVE
from rtdecode.decoding.display import Update
from rtdecode_viewer import theme
from rtdecode_viewer.panels.history import History
from rtdecode_viewer.widgets import column, label, row

# Each has a word and a sign, so that colour is never the only signal.
STATES = {
    Status.OK: ("✔ OK", theme.GOOD),
    Status.WARMING_UP: ("… Warming up", theme.CAUTION),
    Status.GAP: ("▲ Gap", theme.CAUTION),
    Status.STALLED: ("■ Stalled", theme.BAD),
    Status.ARTEFACT: ("▲ Artefact", theme.CAUTION),
    Status.BAD_CHANNELS: ("✕ Bad channels", theme.BAD),
    Status.UNFAMILIAR: ("? Unfamiliar", theme.BAD),
    Status.MISWIRED: ("✕ Miswired", theme.BAD),
    Status.ADJUSTING: ("… Adjusting", theme.CAUTION),
    Status.REPEATING: ("✕ Repeating", theme.BAD),
    Status.HELD: ("❚❚ Held", theme.CAUTION),
}
_DOTS = 5
_NO_MODEL = ("No model yet", theme.TEXT)
_CAPTIONS = {
    "source": "Source",
    "confidence": "Confidence",
    "pressing": "State",
    "evidence": "Evidence",
    "drift": "Drift",
    "latency": "Latency",
    "skipped": "Late frames",
    "publishing": "Publishing",
    "recording": "Recording",
}


class StatusBar(QFrame):
    """The state, and below it a line of figures. A figure that does not apply is not shown."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("strip")
        self.values = {name: label() for name in ("state", *_CAPTIONS)}
        self._captions = {name: label(text, "muted") for name, text in _CAPTIONS.items()}
        self._captions["skipped"].setToolTip("Frames that came too late to be sent out")
        self._captions["pressing"].setToolTip("The decoded state, and the presses so far")
        self._colours: dict[str, str] = {}
        self.values["state"].setFixedWidth(230)
        self._top, figures = row(self.values["state"], None), row()
        for name, caption in self._captions.items():
            figures.addWidget(caption)
            figures.addWidget(self.values[name])
        figures.addStretch()
        layout = column(self._top, figures)
        layout.setContentsMargins(14, 5, 8, 5)
        layout.setSpacing(2)
        self.setLayout(layout)
        self.set_idle("Idle")
        self.set_source("", simulated=False)
        self.set_publishing("")

    def place_beside_state(self, widget: QWidget) -> None:
        self._top.insertWidget(1, widget, stretch=1)

    def set_publishing(self, name: str) -> None:
        """`name` is empty while nothing is published."""
        self._show("publishing", name and f"● {_short(name)}", theme.DECODED)

    def set_source(self, name: str, simulated: bool) -> None:
        self._captions["source"].setText("Source (simulated)" if simulated else "Source")
        self._show("source", _short(name))

    def set_idle(
        self,
        state: str,
        recording_seconds: float | None = None,
        stalled: bool = False,
        colour: str = theme.MUTED,
    ) -> None:
        """For when nothing is being decoded."""
        for name in ("confidence", "pressing", "evidence", "drift", "latency", "skipped"):
            self._show(name, "")
        self._show("state", *(STATES[Status.STALLED] if stalled else (state, colour)))
        self._show_recording(recording_seconds)

    def redraw(self, history: History) -> None:
        if update := history.newest:
            status, latency = Status(history.status[-1]), update.latency_seconds
            is_waiting = status is Status.OK and not update.has_model
            self._show("state", *(_NO_MODEL if is_waiting else STATES[status]))
            self._show("confidence", f"{history.confidence[-1]:.0%}" * update.has_model)
            self._show_states(update, history.scene.has_states and update.has_model)
            colour = theme.CAUTION if update.drift > UPDATE_DUE_ABOVE else theme.TEXT
            self._show("drift", f"{update.drift:.2f}" * update.has_model, colour)
            is_known = latency is not None and abs(latency) < 60 and status is not Status.STALLED
            self._show("latency", f"{1000 * (latency or 0):.1f} ms" if is_known else "")
            self._show("skipped", f"{update.skipped:,}" if update.skipped else "", theme.CAUTION)
            self._show_recording(update.recording_seconds)

    def _show_states(self, update: Update, has_states: bool) -> None:
        """The evidence is a row of dots, which is full at the threshold."""
        colour, n_lit = theme.TEXT if update.state == REST else theme.GOOD, update.evidence * _DOTS
        dots = ("●" * int(min(n_lit, _DOTS))).ljust(_DOTS, "○")
        self._show("pressing", f"{_short(update.state)} ({update.presses})" * has_states, colour)
        self._show("evidence", dots * has_states, colour)

    def _show_recording(self, seconds: float | None) -> None:
        minutes, rest = divmod(int(seconds or 0), 60)
        self._show("recording", "" if seconds is None else f"● {minutes}:{rest:02}", theme.BAD)

    def _show(self, name: str, text: str, colour: str = theme.TEXT) -> None:
        value = self.values[name]
        value.setText(text)
        if self._colours.get(name) != colour:
            self._colours[name] = colour
            shape = (
                "font: 600 26px;"
                if name == "state"
                else "font: 600 15px; min-width: 70px; padding-right: 10px;"
            )
            value.setStyleSheet(f"color: {colour}; {shape}")
        if name in self._captions:
            for widget in (self._captions[name], value):
                widget.setVisible(bool(text))


def _short(name: str) -> str:
    return name if len(name) <= 25 else f"{name[:12]}…{name[-12:]}"
