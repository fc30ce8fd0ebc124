"""Colours, and the application that carries them."""

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QColor, QPalette
from PyQt5.QtWidgets import QApplication

BACKGROUND = "#12161c"
PANEL = "#1b212b"
CONTROL = "#29323f"
TEXT = "#e6ebf2"
MUTED = "#97a3b4"
GRID = "#364152"
DECODED = "#3db4f2"
RECORDED = "#d9dee6"
GOOD = "#3ecf8e"
CAUTION = "#f2b33d"
BAD = "#ff6b6b"

_STYLE = f"""
QFrame#header, QFrame#strip {{ background: {PANEL}; }}
QLabel[role="title"] {{ font: 600 20px; }}
QLabel[role="step"] {{ font: 600 15px; }}
QLabel[role="muted"] {{ color: {MUTED}; }}
EventList {{ border: 1px solid {GRID}; }}
QSplitter::handle {{ background: {PANEL}; }}
QPushButton {{ padding: 5px 12px; }}
QPushButton[role="primary"]:enabled {{ background: {DECODED}; color: {BACKGROUND}; border: 0;
    border-radius: 4px; font-weight: 700; }}
QPushButton:checked {{ background: {DECODED}; color: {BACKGROUND}; border: 0; }}
QProgressBar {{ border: 1px solid {GRID}; background: {PANEL}; color: {TEXT}; text-align: center; }}
QProgressBar::chunk {{ background: #1f6c96; }}
QLabel[role="heading"] {{ color: {MUTED}; font-weight: 600; }}
"""


def application() -> QApplication:
    """The running application, or a new one that draws crisply on high-DPI screens."""
    app = QApplication.instance()
    if not isinstance(app, QApplication):
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_EnableHighDpiScaling)
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_UseHighDpiPixmaps)
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)
        QApplication.setHighDpiScaleFactorRoundingPolicy(
            Qt.HighDpiScaleFactorRoundingPolicy.PassThrough
        )
        app = QApplication(["rtdecode"])
    app.setApplicationName("rtdecode")
    app.setOrganizationName("rtdecode")
    app.setStyle("Fusion")
    palette = QPalette(QColor(CONTROL), QColor(BACKGROUND))
    role = QPalette.ColorRole
    for text in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(text, QColor(TEXT))
        palette.setColor(QPalette.ColorGroup.Disabled, text, QColor("#7d899b"))
    palette.setColor(role.Base, QColor(PANEL))
    palette.setColor(role.PlaceholderText, QColor(MUTED))
    palette.setColor(role.Highlight, QColor(DECODED))
    palette.setColor(role.HighlightedText, QColor(BACKGROUND))
    app.setPalette(palette)
    palette.setColor(role.Window, QColor(RECORDED))  # Fusion outlines a box in a shade of this
    app.setPalette(palette, "QCheckBox")
    app.setStyleSheet(_STYLE)
    return app


def faded(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def dimmed(colour: str, strength: float) -> QColor:
    """The opaque colour that looks as `faded` does on the background."""
    pairs = zip(QColor(colour).getRgbF(), QColor(BACKGROUND).getRgbF(), strict=True)
    return QColor.fromRgbF(*(strength * ours + (1 - strength) * ground for ours, ground in pairs))
