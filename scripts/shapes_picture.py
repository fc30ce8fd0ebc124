"""Planted shapes beside their CP estimates. Needs matplotlib: shapes_picture.py OUT.png"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from rtdecode import TensorGLM

row, column = np.indices((64, 64)) - 31.5
shapes = {
    "cross": (np.minimum(abs(row), abs(column)) < 4) & (np.maximum(abs(row), abs(column)) < 20),
    "disc": np.hypot(row, column) < 14,
}
rng = np.random.default_rng(0)
figure, panels = plt.subplots(2, 4, figsize=(8, 4.4), layout="constrained")
for (name, B), axes in zip(shapes.items(), panels, strict=True):
    X = rng.normal(size=(1000, 64, 64))
    y = np.tensordot(X, B) + rng.normal(size=1000)
    pictures = {name: B} | {f"rank {r}": TensorGLM("cp", r).fit(X, y).coef_ for r in (1, 2, 3)}
    for axis, (title, picture) in zip(axes, pictures.items(), strict=True):
        axis.imshow(picture, vmin=-0.2, vmax=1.2, cmap="magma")
        axis.set(title=title, xticks=[], yticks=[])
figure.savefig(sys.argv[1], dpi=90)
