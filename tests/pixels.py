"""Looking at what a widget really drew."""

import numpy as np
from PyQt5.QtGui import QImage


def pixels(image):
    """(rows, columns, RGB) of a widget or an image."""
    image = image if isinstance(image, QImage) else image.grab().toImage()
    image = image.convertToFormat(QImage.Format_RGBX8888)
    values = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
    return values.reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def blue(image):
    """Where the decoded arm's colour is, at full strength."""
    rgb = pixels(image)
    return (rgb[..., 2] > 140) & (rgb[..., 2] - rgb[..., 0] > 90)
