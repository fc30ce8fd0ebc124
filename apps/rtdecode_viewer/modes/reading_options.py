"""The dialog for what a recording's file does not say."""

from typing import Any

from PyQt5.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QWidget,
)

from rtdecode_viewer.widgets import button, row
from rtdecode_viewer.wording import READING_FIELDS

_TABLES = "*.csv *.tsv *.txt"


def ask_reading_options(parent: QWidget, options: dict[str, Any]) -> dict[str, Any] | None:
    """Edit keywords of `read_recording`. The result is `None` if the user cancels."""
    dialog = QDialog(parent)
    dialog.setWindowTitle("Reading options")
    stream, motion = (QLineEdit(str(options.get(name) or "")) for name in ("stream", "motion"))
    rate, motion_rate = (_number(options.get(name), 0, " Hz") for name in ("rate", "motion_rate"))
    offset = _number(options.get("motion_offset"), -1e9, " s")
    offset.setToolTip("Added to the motion's times, to put them on the ECoG's clock")
    unit = QComboBox()
    unit.addItems(["as in the file", "mm", "cm", "m"])
    unit.setCurrentText(options.get("motion_unit") or "")

    up = QComboBox()
    up.addItems(["as in the file", "x", "y", "z", "-x", "-y", "-z"])
    up.setCurrentText(options.get("up") or "")
    events, electrodes = (QLineEdit(str(options.get(n) or "")) for n in ("events", "electrodes"))

    def add_file(name: str, field: QLineEdit, kinds: str) -> None:
        def browse() -> None:
            chosen = QFileDialog.getOpenFileName(dialog, READING_FIELDS[name], "", kinds)[0]
            field.setText(chosen or field.text())

        form.addRow(READING_FIELDS[name], row(field, button("Browse…", browse)))

    buttons = QDialogButtonBox(
        QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
    )
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    form = QFormLayout(dialog)
    form.addRow(READING_FIELDS["stream"], stream)
    form.addRow(READING_FIELDS["rate"], rate)
    add_file("motion", motion, f"{_TABLES} *.c3d *.trc *.mot *.sto *.h5 *.mat")
    form.addRow(READING_FIELDS["motion_offset"], offset)
    form.addRow(READING_FIELDS["motion_rate"], motion_rate)
    form.addRow(READING_FIELDS["motion_unit"], unit)
    form.addRow(READING_FIELDS["up"], up)
    add_file("events", events, _TABLES)
    add_file("electrodes", electrodes, _TABLES)
    form.addRow(buttons)
    if not dialog.exec():
        return None
    return options | {
        "stream": stream.text().strip() or None,
        "rate": rate.value() or None,
        "motion": motion.text().strip() or None,
        "motion_offset": offset.value(),
        "motion_rate": motion_rate.value() or None,
        "motion_unit": unit.currentText() if unit.currentIndex() else None,
        "up": up.currentText() if up.currentIndex() else None,
        "events": events.text().strip() or None,
        "electrodes": electrodes.text().strip() or None,
    }


def _number(value: float | None, lowest: float, suffix: str) -> QDoubleSpinBox:
    box = QDoubleSpinBox()
    box.setDecimals(3)
    box.setRange(lowest, 1e9)
    box.setSuffix(suffix)
    box.setSpecialValueText("as in the file" if lowest == 0 else "")
    box.setValue(value or 0)
    return box
