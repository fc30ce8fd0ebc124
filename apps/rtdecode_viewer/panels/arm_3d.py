"""The arm in 3-D."""

import numpy as np
import pyqtgraph as pg
import pyqtgraph.opengl as gl
from PyQt5.QtCore import QPoint, QRect, Qt
from PyQt5.QtGui import (
    QColor,
    QMatrix4x4,
    QPainter,
    QPaintEvent,
    QQuaternion,
    QResizeEvent,
    QVector3D,
    QWheelEvent,
)
from PyQt5.QtWidgets import QWidget
from pyqtgraph.opengl.shaders import FragmentShader, ShaderProgram, VertexShader

from rtdecode._core.arrays import Array
from rtdecode_viewer import theme
from rtdecode_viewer.panels.skeleton import Pose, Skeleton

CAMERAS = {"Orbit": (20, -52), "Front": (0, 0), "Side": (0, -90), "Top": (90, -90)}  # degrees

_FIELD_OF_VIEW = 30.0
_AROUND_A_JOINT = [(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1), (0, -2)]
_SMALL_VIEW = 280  # pixels; the axes' numbers would crowd the arm
_END_ON = 0.95  # the cosine between an axis and the line of sight
_JOINT_RADIUS, _BONE_RADIUS = 0.024, 0.015  # of the workspace's diagonal
_FINGER_LENGTH, _N_FINGERS = 0.045, 3  # of each of a finger's two bones, on that scale
_OPEN_DEGREES, _CLOSED_DEGREES = (55, 25), (45, -45)  # those bones' angles to the forearm
_MARGIN = 0.015  # of that diagonal, around the markers' reach

# Light from beside the camera, so that no side of the arm that can be seen is dark.
_HEADLIGHT = ShaderProgram(
    "headlight",
    [
        VertexShader("""
            uniform mat4 u_mvp; uniform mat3 u_normal;
            attribute vec4 a_position, a_color; attribute vec3 a_normal;
            varying vec4 lit;
            void main() {
                float facing = abs(dot(normalize(u_normal * a_normal), vec3(-0.27, 0.45, 0.85)));
                lit = vec4(a_color.rgb * (0.4 + 0.65 * facing), a_color.a);
                gl_Position = u_mvp * a_position;
            }"""),
        FragmentShader("""
            #ifdef GL_ES
            precision mediump float;
            #endif
            varying vec4 lit;
            void main() { gl_FragColor = lit; }"""),
    ],
)


class Arm3D(gl.GLViewWidget):
    """Dragging orbits the camera, and the wheel zooms."""

    def __init__(self) -> None:
        super().__init__()
        self.setBackgroundColor(theme.BACKGROUND)
        self._skeleton: Skeleton | None = None
        self._captions = _Captions(self)
        self._is_fitted = True  # until the user zooms

    def set_skeleton(self, skeleton: Skeleton) -> None:
        self.clear()
        self._skeleton = skeleton
        self._add_floor(skeleton)
        self._trail = gl.GLLinePlotItem(width=2.5, antialias=True, glOptions="translucent")
        self.addItem(self._trail)
        self._decoded = _Body(self, skeleton, 1.0, "opaque")
        self._recorded = _Body(self, skeleton, 0.75, "additive")
        self._hand = _Hand(self, skeleton)
        self._captions.joints = []
        self.look("Orbit")

    def look(self, camera: str) -> None:
        """Move to a preset angle, as near as the markers' whole reach allows."""
        elevation, azimuth = CAMERAS[camera]
        self.setCameraPosition(elevation=elevation, azimuth=azimuth)
        self._is_fitted = True
        self._fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._is_fitted = False
        super().wheelEvent(event)

    def _fit(self) -> None:
        if not (skeleton := self._skeleton) or not self._is_fitted:
            return
        # Rows: to the right, up, and towards the camera.
        axes = np.array(self.viewMatrix().copyDataTo()).reshape(4, 4)[:3, :3]
        points = skeleton.reach @ axes.T
        size = np.maximum([self.width(), self.height()], 1)
        slopes = np.tan(np.radians(_FIELD_OF_VIEW / 2)) * size / size.min()
        room = _JOINT_RADIUS * skeleton.size + _MARGIN * skeleton.size
        # At depth z, a camera at distance d sees slope × (d − z) to either side of its middle.
        highest = (points[:, :2] + room + slopes * points[:, 2:]).max(axis=0)
        lowest = (points[:, :2] - room - slopes * points[:, 2:]).min(axis=0)
        depth = points[:, 2].mean()
        distance = float(((highest - lowest) / (2 * slopes)).max() - depth)
        centre = np.append((highest + lowest) / 2, depth) @ axes
        self.setCameraPosition(pg.Vector(*centre), distance)

    def update(self) -> None:
        """Repaint the captions too, so that they follow the camera and the arm."""
        super().update()
        for captions in self.findChildren(_Captions):
            captions.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """pyqtgraph's field of view is horizontal; ours is that of the shorter side."""
        super().resizeEvent(event)
        self._captions.resize(self.size())
        stretch = max(1.0, self.width() / max(self.height(), 1))
        self.opts["fov"] = 2 * np.degrees(
            np.arctan(stretch * np.tan(np.radians(_FIELD_OF_VIEW / 2)))
        )
        self._fit()

    def show_pose(self, pose: Pose) -> None:
        if not (skeleton := self._skeleton):
            return
        self._decoded.place(pose.decoded, theme.dimmed(pose.colour, pose.opacity))
        self._hand.place(pose)
        self._recorded.place(pose.recorded, theme.faded(theme.RECORDED, 0.13))
        colours = np.tile(QColor(pose.colour).getRgbF(), (len(pose.trail), 1))
        colours[:, 3] = np.linspace(0, 0.8 * pose.opacity, len(colours))
        self._trail.setVisible(len(pose.trail) > 1)
        self._trail.setData(pos=pose.trail, color=colours)
        self._captions.joints = [
            (name, at)
            for name, at in zip(skeleton.names, pose.decoded, strict=True)
            if np.isfinite(at).all()
        ]
        along_bones = [np.linspace(pose.decoded[a], pose.decoded[b], 12) for a, b in skeleton.bones]
        body = np.concatenate([pose.decoded, *along_bones])
        self._captions.body = body[np.isfinite(body).all(axis=1)]
        self._captions.joint_radius = _JOINT_RADIUS * skeleton.size

    def _add_floor(self, skeleton: Skeleton) -> None:
        """A grid beneath the workspace, with a labelled axis along two edges and up one corner."""
        step = _round_step(skeleton.size, 16)
        low = np.floor(skeleton.bounds[0] / step - 0.05) * step
        high = np.ceil(skeleton.bounds[1] / step + 0.05) * step
        ticks = [np.arange(a, b + step / 2, step) + 0.0 for a, b in zip(low, high, strict=True)]
        lines = [(x, y, low[2]) for x in ticks[0] for y in (low[1], high[1])]
        lines += [(x, y, low[2]) for y in ticks[1] for x in (low[0], high[0])]
        lines += [(low[0], low[1], z) for z in (low[2], high[2])]
        grid = gl.GLLinePlotItem(pos=np.array(lines), color=QColor(theme.GRID), mode="lines")
        grid.setGLOptions("opaque")
        self.addItem(grid)
        corners = [low, np.array([high[0], *low[1:]]), low]
        outwards = np.array([[0, -1, 0], [1, 0, 0], [-1, -1, 0]]) * 0.035 * skeleton.size
        self._captions.axes = []
        for axis, (corner, outward) in enumerate(zip(corners, outwards, strict=True)):
            along = np.arange(3) == axis
            inner, every = ticks[axis][1:-1], _round_step(high[axis] - low[axis], 7)
            numbered = inner[np.isclose(inner / every, np.round(inner / every))]
            captions = [
                (f"{tick * skeleton.signs[axis] + 0:g}", np.where(along, tick, corner + outward))
                for tick in numbered
            ]
            if captions:  # the middle one names the axis, since its ends may be out of view
                number, place = captions.pop(len(captions) // 2)
                text = f"{skeleton.axis_names[axis]} = {number} {skeleton.unit}".strip()
                captions.insert(0, (text, place + outward))
            self._captions.axes.append(captions)


class _Captions(QWidget):
    """Text on a transparent widget over the scene. Text that OpenGL draws is lost in pictures."""

    def __init__(self, view: gl.GLViewWidget) -> None:
        super().__init__(view)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.axes: list[list[tuple[str, Array]]] = []  # each axis's name, then its numbers
        self.joints: list[tuple[str, Array]] = []
        self.body, self.joint_radius = np.empty((0, 3)), 0.0  # the points that no text may cover
        self._view = view

    def paintEvent(self, event: QPaintEvent) -> None:
        viewport = self._view.getViewport()
        to_screen = self._view.projectionMatrix(viewport, viewport) * self._view.viewMatrix()
        painter, font = QPainter(self), self.font()

        def on_screen(position: Array) -> QPoint:
            point = to_screen.map(QVector3D(*position))
            x, y = np.clip([1 + point.x(), 1 - point.y()], -1, 3) / 2 if point.z() < 1 else (-1, -1)
            return QPoint(round(x * self.width()), round(y * self.height()))

        span = 2 * self._view.opts["distance"] * np.tan(np.radians(self._view.opts["fov"] / 2))
        radius = round(self.joint_radius * self.width() / span)
        corner = QPoint(radius, radius)
        taken = [QRect(point - corner, point + corner) for point in map(on_screen, self.body)]
        # Skip an axis that points at the camera: its numbers would seem to label another axis.
        sight = (self._view.cameraPosition() - self._view.opts["center"]).normalized()
        axes = [axis for i, axis in enumerate(self.axes) if axis and abs(sight[i]) < _END_ON]
        names, numbers = [axis[0] for axis in axes], [c for axis in axes for c in axis[1:]]
        is_small = min(self.width(), self.height()) < _SMALL_VIEW
        for captions, colour, pixels in (
            (self.joints, theme.TEXT, 11 if is_small else 15),
            ([] if is_small else names + numbers, theme.MUTED, 12),
        ):
            font.setPixelSize(pixels)
            painter.setFont(font)
            painter.setPen(QColor(colour))
            for text, position in captions:
                box = painter.fontMetrics().boundingRect(text).adjusted(-2, 0, 2, 0)
                box.moveCenter(centre := on_screen(position))
                if -0.05 < centre.x() / self.width() < 1.05:
                    box.moveLeft(int(np.clip(box.left(), 0, self.width() - box.width())))
                across, up = box.width() // 2 + radius + 2, box.height() // 2 + radius + 2
                sides = _AROUND_A_JOINT if captions is self.joints else [(0, 0)]
                for place in (box.translated(x * across, y * up) for x, y in sides):
                    if self.rect().contains(place) and not any(map(place.intersects, taken)):
                        painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)
                        taken.append(place)
                        break


class _Body:
    """A ball for each joint, and a cylinder for each bone."""

    def __init__(
        self, view: gl.GLViewWidget, skeleton: Skeleton, thickness: float, blending: str
    ) -> None:
        scale = thickness * skeleton.size
        ball = gl.MeshData.sphere(10, 16, _JOINT_RADIUS * scale)
        rod = gl.MeshData.cylinder(1, 16, [_BONE_RADIUS * scale, 0.8 * _BONE_RADIUS * scale])
        self._joints = [_mesh(view, ball, blending) for _ in skeleton.names]
        self._bones = {bone: _mesh(view, rod, blending) for bone in skeleton.bones}

    def place(self, joints: Array, colour: QColor) -> None:
        for i, item in enumerate(self._joints):
            _place(item, joints[i], joints[i] + (0, 0, 1), colour)
        for (a, b), item in self._bones.items():
            _place(item, joints[a], joints[b], colour)


class _Hand:
    """Fingers around the arm's last joint, in line with the bone that leads to it."""

    def __init__(self, view: gl.GLViewWidget, skeleton: Skeleton) -> None:
        rod = gl.MeshData.cylinder(1, 10, [0.5 * _BONE_RADIUS * skeleton.size] * 2)
        self._fingers = [[_mesh(view, rod, "opaque") for _ in range(2)] for _ in range(_N_FINGERS)]
        self._skeleton = skeleton

    def place(self, pose: Pose) -> None:
        if pose.is_grasping is None:
            return
        tip, way, length = self._skeleton.tip, (0, 0, 1), _FINGER_LENGTH * self._skeleton.size
        for a, b in self._skeleton.bones:
            if tip in (a, b):
                tip, way = b, pose.decoded[b] - pose.decoded[a]
        turn = QQuaternion.rotationTo(QVector3D(0, 0, 1), QVector3D(*way))
        angles = np.radians(_CLOSED_DEGREES if pose.is_grasping else _OPEN_DEGREES)
        colour = theme.dimmed(theme.GOOD if pose.is_grasping else pose.colour, pose.opacity)
        for number, bones in enumerate(self._fingers):
            start, around = pose.decoded[tip], 2 * np.pi * number / _N_FINGERS
            for item, angle in zip(bones, angles, strict=True):
                across = np.sin(angle) * np.array([np.cos(around), np.sin(around)])
                along = turn.rotatedVector(QVector3D(*across, np.cos(angle)))
                end = start + length * np.array([along.x(), along.y(), along.z()])
                _place(item, start, end, colour)
                start = end


def _mesh(view: gl.GLViewWidget, data: gl.MeshData, blending: str) -> gl.GLMeshItem:
    item = gl.GLMeshItem(meshdata=data, smooth=True, shader=_HEADLIGHT, glOptions=blending)
    item.setVisible(False)
    view.addItem(item)
    return item


def _place(item: gl.GLMeshItem, start: Array, end: Array, colour: QColor) -> None:
    """Carry the mesh's unit z axis onto the line from `start` to `end`."""
    length = float(np.linalg.norm(end - start))
    item.setVisible(length > 0)
    if length > 0:
        transform = QMatrix4x4()
        transform.translate(QVector3D(*start))
        transform.rotate(QQuaternion.rotationTo(QVector3D(0, 0, 1), QVector3D(*(end - start))))
        transform.scale(1, 1, length)
        item.setTransform(transform)
        item.setColor(colour)


def _round_step(span: float, most: int) -> float:
    """The least of 1, 2, 5, 10, 20, ... that covers `span` in at most `most` steps."""
    steps = 10 ** np.floor(np.log10(span / most)) * np.array([1, 2, 5, 10])
    return float(steps[span / steps <= most][0])
