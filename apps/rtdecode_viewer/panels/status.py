"""The state of the session, large enough to read from across the room."""

from PyQt5.QtWidgets import QFrame, QGridLayout

from rtdecode._core.frame import Status
from rtdecode.quality.drift import UPDATE_DUE_ABOVE
from rtdecode_viewer import theme
from rtdecode_viewer.panels.history import History
from rtdecode_viewer.widgets import Squeezable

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
_NO_MODEL = ("No model yet", theme.TEXT)
_WIDTHS = {
    "source": 10,
    "state": 12,
    "confidence": 6,
    "drift": 4,
    "latency": 7,
    "skipped": 6,
    "publishing": 8,
    "recording": 6,
}
_NOTHING = "–"


class StatusBar(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setStyleSheet(f"background: {theme.PANEL};")
        self.values = {name: Squeezable(_NOTHING) for name in _WIDTHS}
        self._captions = {name: Squeezable(name.upper(), "heading") for name in _WIDTHS}
        self._captions["skipped"].setText("LATE FRAMES")
        self._captions["skipped"].setToolTip("Frames that came too late to be sent out")
        self._colours: dict[str, str] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(14, 6, 14, 6)
        grid.setHorizontalSpacing(14)
        grid.setVerticalSpacing(0)
        for i, (name, width) in enumerate(_WIDTHS.items()):
            grid.addWidget(self._captions[name], 0, i)
            grid.addWidget(self.values[name], 1, i)
            grid.setColumnStretch(i, width)
        self.set_idle("Idle")
        self.set_source(_NOTHING, simulated=False)
        self._show("publishing", _NOTHING)

    def set_publishing(self, name: str) -> None:
        """`name` is empty while nothing is published."""
        self._show(
            "publishing", f"● {name}" if name else "off", theme.GOOD if name else theme.MUTED
        )

    def set_source(self, name: str, simulated: bool) -> None:
        self._captions["source"].setText("SOURCE (SIMULATED)" if simulated else "SOURCE")
        self._show("source", name if len(name) <= 19 else f"{name[:9]}…{name[-9:]}")

    def set_idle(
        self,
        state: str,
        recording_seconds: float | None = None,
        stalled: bool = False,
        colour: str = theme.MUTED,
    ) -> None:
        """For when nothing is being decoded."""
        for name in ("confidence", "drift", "latency", "skipped"):
            self._show(name, _NOTHING)
        self._show("state", *(STATES[Status.STALLED] if stalled else (state, colour)))
        self._show_recording(recording_seconds)

    def redraw(self, history: History) -> None:
        if update := history.newest:
            latency = update.latency_seconds
            known = (
                latency is not None and abs(latency) < 60 and history.status[-1] != Status.STALLED
            )
            status = Status(history.status[-1])
            is_waiting = status is Status.OK and not update.has_model
            self._show("state", *(_NO_MODEL if is_waiting else STATES[status]))
            confidence = f"{history.confidence[-1]:.0%}" if update.has_model else _NOTHING
            self._show("confidence", confidence)
            is_due = update.drift > UPDATE_DUE_ABOVE
            self._show("drift", f"{update.drift:.2f}", theme.CAUTION if is_due else theme.TEXT)
            self._show("latency", f"{1000 * (latency or 0):.1f} ms" if known else _NOTHING)
            self._show(
                "skipped", f"{update.skipped:,}", theme.CAUTION if update.skipped else theme.TEXT
            )
            self._show_recording(update.recording_seconds)

    def _show_recording(self, seconds: float | None) -> None:
        if seconds is None:
            self._show("recording", "off", theme.MUTED)
        else:
            self._show("recording", f"● {int(seconds) // 60}:{int(seconds) % 60:02}", theme.BAD)

    def _show(self, name: str, text: str, colour: str = theme.TEXT) -> None:
        self.values[name].setText(text)
        if self._colours.get(name) != colour:
            self._colours[name] = colour
            pixels = 18 if name in ("source", "publishing") else 26
            self.values[name].setStyleSheet(f"color: {colour}; font: 600 {pixels}px;")
