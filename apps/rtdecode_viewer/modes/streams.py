"""Choosing streams. A choice that is made in one mode holds in all."""

from functools import partial

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtWidgets import QComboBox, QMenu, QPushButton, QWidget

from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.widgets import label, row


class StreamChooser(QComboBox):
    """Offers every stream. If there is just one of the right kind, it is chosen by default."""

    def __init__(self, workspace: Workspace, for_motion: bool) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(10)
        self.setMaximumWidth(380)
        self._workspace, self._for_motion = workspace, for_motion
        self.activated.connect(lambda: self.want(self.key))
        workspace.streams_changed.connect(self._refill)
        self._refill()

    @property
    def key(self) -> str:
        return self.currentData() or ""

    def want(self, key: str) -> None:
        """Choose this stream, now or when it appears."""
        self._workspace.want(self._for_motion, key)

    def _refill(self) -> None:
        streams, key = self._workspace.streams, self._workspace.wanted.get(self._for_motion)
        likely = [s.key for s in streams if (s.is_motion if self._for_motion else s.is_brain)]
        if key is None:
            key = self.key if self.key in likely else likely[0] if len(likely) == 1 else ""
        self.blockSignals(True)
        self.clear()
        self.addItem(
            "None" if self._for_motion else "Choose…" if streams else "No streams found", ""
        )
        for stream in streams:
            self.addItem(stream.text, stream.key)
        self.setCurrentIndex(max(self.findData(key), 0))
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        self.blockSignals(False)
        self.currentIndexChanged.emit(self.currentIndex())


class StreamControls(QWidget):
    """The ECoG, the motion, and any `extra` streams to record beside them."""

    changed = pyqtSignal()

    def __init__(self, workspace: Workspace, records: bool = True, has_motion: bool = True) -> None:
        super().__init__()
        self.ecog, self.motion = StreamChooser(workspace, False), StreamChooser(workspace, True)
        self.extra_button, self.extra_menu = QPushButton(), QMenu(self)
        self.extra_button.setMenu(self.extra_menu)
        self.extra_button.setToolTip("Other streams to record too, such as cues or EMG")
        self.extra_menu.aboutToShow.connect(self._fill_menu)
        self._workspace = workspace
        motion_label = label("Motion")
        layout = row(label("ECoG"), self.ecog, motion_label, self.motion, self.extra_button, None)
        layout.setContentsMargins(0, 0, 0, 0)
        for chooser in (self.ecog, self.motion):
            layout.setStretchFactor(chooser, 100)
        self.setLayout(layout)
        self.extra_button.setVisible(records)
        self._choosers = (self.ecog, self.motion) if has_motion else (self.ecog,)
        for widget in (motion_label, self.motion):
            widget.setVisible(has_motion)
        workspace.streams_changed.connect(self._refresh)  # after the choosers' own, so it is last
        self._refresh()

    @property
    def extra(self) -> list[str]:
        """One that has gone stays chosen, so that recording does not begin without it unnoticed."""
        return sorted(self._workspace.extra - {chooser.key for chooser in self._choosers})

    def _fill_menu(self) -> None:
        self.extra_menu.clear()
        texts = {key: f"{key} (not found)" for key in self.extra}
        texts |= {stream.key: stream.text for stream in self._workspace.streams}
        for key, text in texts.items():
            if key not in (chooser.key for chooser in self._choosers):
                action = self.extra_menu.addAction(text.replace("&", "&&"))
                action.setCheckable(True)
                action.setChecked(key in self.extra)
                action.triggered.connect(partial(self._toggle, key))
        if self.extra_menu.isEmpty():
            self.extra_menu.addAction("There are no other streams").setEnabled(False)

    def _toggle(self, key: str, *checked: bool) -> None:
        self._workspace.extra ^= {key}
        self._workspace.streams_changed.emit()

    def _refresh(self) -> None:
        self.extra_button.setText(f"Extra: {len(self.extra)}" if self.extra else "Extra")
        self.changed.emit()
