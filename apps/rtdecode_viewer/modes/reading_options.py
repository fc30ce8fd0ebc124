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


def ask_reading_options(parent: QWidget, options: dict[str, Any]) -> dict[str, Any] | None:
    """Keywords of `read_recording`. Each field bears the name by which messages call it."""
    dialog = QDialog(parent)
    dialog.setWindowTitle("Reading options")
    stream, motion = (QLineEdit(str(options.get(name) or "")) for name in ("stream", "motion"))
    rate, motion_rate = (_number(options.get(name), 0, " Hz") for name in ("rate", "motion_rate"))
    offset = _number(options.get("motion_offset"), -1e9, " s")
    unit = QComboBox()
    unit.addItems(["as in the file", "mm", "cm", "m"])
    unit.setCurrentText(options.get("motion_unit") or "")

    def browse() -> None:
        chosen = QFileDialog.getOpenFileName(dialog, "Motion", "", "*.csv *.tsv *.txt *.c3d")[0]
        motion.setText(chosen or motion.text())

    buttons = QDialogButtonBox(
        QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
    )
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    form = QFormLayout(dialog)
    form.addRow("ECoG stream (--stream)", stream)
    form.addRow("ECoG rate (--rate)", rate)
    form.addRow("Motion file (--motion)", row(motion, button("Browse…", browse)))
    form.addRow("Added to its times (--motion-offset)", offset)
    form.addRow("Its rate (--motion-rate)", motion_rate)
    form.addRow("Its unit (--motion-unit)", unit)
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
    }


def _number(value: float | None, lowest: float, suffix: str) -> QDoubleSpinBox:
    box = QDoubleSpinBox()
    box.setDecimals(3)
    box.setRange(lowest, 1e9)
    box.setSuffix(suffix)
    box.setSpecialValueText("as in the file" if lowest == 0 else "")
    box.setValue(value or 0)
    return box
