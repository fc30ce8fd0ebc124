"""What the panels draw of a session."""

from dataclasses import replace

import numpy as np
import pytest
from PyQt5.QtCore import QSettings
from PyQt5.QtWidgets import QApplication

import rtdecode
from pixels import blue, pixels
from rtdecode._core.targets import Target
from rtdecode.evaluation.review import review
from rtdecode.recordings.operator_log import Kind
from rtdecode.streaming.session.log import Entry
from rtdecode_viewer.panels.log import LogPanel
from rtdecode_viewer.shell import Shell
from window import arm

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(scope="module")
def reviewed(model, unseen):
    return review(model, unseen.crop(stop=8))


@pytest.fixture
def window(qapp, qtbot):
    QSettings().clear()
    with Shell() as shell:
        shell.resize(1366, 700)
        with qtbot.waitExposed(shell):
            shell.show()
        yield shell


def show(window, scene, update):
    window.receive(scene)
    window.receive(update)
    QApplication.processEvents()
    window.dashboard.redraw(everything=True)


def as_singles(reviewed, names):
    """The last coordinates alone, as single channels."""
    last, update = slice(-len(names), None), reviewed.update(0, 299)
    targets = tuple(Target(name, False, "mm") for name in names)
    return (
        replace(reviewed.scene, targets=targets, pose_range=reviewed.scene.pose_range[:, last]),
        replace(update, position=update.position[:, last], recorded=update.recorded[:, last]),
    )


def test_a_single_channel_gets_traces_alone(window, reviewed):
    show(window, *as_singles(reviewed, ["grip"]))
    assert not window.dashboard.stage.isVisible()
    assert blue(window.dashboard.traces).sum() > 300


def test_frames_are_drawn_before_any_samples_have_come(window, reviewed):
    update = reviewed.update(0, 299)
    show(window, reviewed.scene, replace(update, ecog=update.ecog[:0]))
    assert blue(window.dashboard.traces).sum() > 100


def test_two_coordinates_are_drawn_as_a_cursor(window, reviewed):
    scene, update = as_singles(reviewed, ["across", "up"])
    places = []
    for corner in scene.pose_range:
        show(window, scene, replace(update, position=np.tile(corner, (300, 1))))
        assert window.dashboard.cursor_view.isVisible()
        dot = np.argwhere(blue(window.dashboard.cursor_view)[40:])
        assert 300 < len(dot) < 1000
        places.append(dot.mean(axis=0))
    (y_low, x_low), (y_high, x_high) = places
    assert x_high > x_low + 100
    assert y_high < y_low - 100


def test_the_arm_fills_the_view_and_never_leaves_it(window, reviewed):
    show(window, reviewed.scene, reviewed.update(0, 99))
    for camera in window.dashboard.arm.cameras:
        camera.click()
        reached = arm(window)
        for corner in reviewed.scene.pose_range:
            window.receive(replace(reviewed.update(100, 100), position=corner[None]))
            reached |= arm(window)
        rows, columns = np.flatnonzero(reached.any(axis=1)), np.flatnonzero(reached.any(axis=0))
        assert max(np.ptp(rows) / reached.shape[0], np.ptp(columns) / reached.shape[1]) > 0.6
        assert not reached[[0, -1]].any()
        assert not reached[:, [0, -1]].any()


@pytest.mark.parametrize(
    ("up", "order", "signs"), [("y", [1, 2, 0], 1), ("-x", [2, 0, 1], [-1, 1, -1])]
)
def test_an_arm_with_another_up_axis_is_drawn_upright(window, reviewed, up, order, signs):
    def turned(positions):
        return (positions.reshape(len(positions), -1, 3)[..., order] * signs).reshape(
            positions.shape
        )

    scene, update = reviewed.scene, reviewed.update(0, 299)
    show(window, scene, update)
    upright = arm(window)
    scene = replace(scene, pose_range=np.sort(turned(scene.pose_range), axis=0))
    update = replace(update, position=turned(update.position), recorded=turned(update.recorded))
    overlaps = []
    for own, chosen in (("", ""), (up, ""), ("z", up)):
        show(window, replace(scene, up=own), update)
        window.set_up(chosen)
        overlaps.append((arm(window) & upright).sum() / upright.sum())
    assert overlaps[0] < 0.5 < 0.9 < min(overlaps[1:])


def test_masked_channels_are_named_in_full_with_their_remedy(window, reviewed):
    faults = {"ch2": "flat or clipped", "ch5": "jumping"}
    faults |= {f"ch{n}": "unplugged" for n in range(9, 17)}
    show(window, reviewed.scene, replace(reviewed.update(0, 299), faults=faults))
    masked = window.dashboard.reason.masked
    assert "Flat or clipped: ch2. Check the leads" in masked.text()
    assert "Unplugged: ch9–ch16." in masked.text()
    assert masked.heightForWidth(masked.width()) <= masked.height()
    plot = pixels(window.dashboard.ecog)[40:]
    assert (plot[..., 0] - plot[..., 2] > 100).sum() > 100


def test_every_status_is_shown_with_its_reason(window, reviewed):
    update = reviewed.update(0, 5)
    show(window, reviewed.scene, update)
    for status in rtdecode.Status:
        window.receive(replace(update, status=np.full(6, status.value)))
        shown = window.status.values["state"]
        assert status.replace("_", " ") in shown.text().lower()
        assert shown.fontMetrics().horizontalAdvance(shown.text()) <= shown.width()
    assert "first window is filling" in window.dashboard.reason.message.text()
    assert not window.dashboard.reason.hold_button.isVisible()


def test_the_log_follows_its_newest_line_unless_it_was_scrolled_back(qapp, qtbot):
    qtbot.addWidget(log := LogPanel(list))
    log.show()
    bar = log.list.verticalScrollBar()

    def add_notes():
        for n in range(50):
            log.add(Entry(0.0, 0.0, Kind.NOTE, f"<b>{n}\nmore"))
        qapp.processEvents()

    add_notes()
    log.resize(300, 150)  # as when a banner appears
    add_notes()
    assert bar.value() == bar.maximum() > 0
    assert log.list.lines[-1].endswith("<b>49 more")
    bar.triggerAction(bar.SliderToMinimum)
    add_notes()
    assert bar.value() == 0


def test_a_banner_moves_no_button(window, reviewed):
    show(window, replace(reviewed.scene, can_hold=True), reviewed.update(0, 299))
    buttons = window.dashboard.reason.hold_button, window.dashboard.arm.cameras[0]
    before = [each.mapTo(window, each.rect().center()) for each in buttons]
    window.banner.tell("Saved.", problem=False)
    QApplication.processEvents()
    assert window.banner.isVisible()
    assert [each.mapTo(window, each.rect().center()) for each in buttons] == before
    window.clear()
    assert not buttons[0].isVisible()


def test_faults_take_one_line_each_and_do_not_bury_a_note(qapp, qtbot):
    qtbot.addWidget(log := LogPanel(list))
    log.resize(300, 300)
    log.show()
    log.add(Entry(0.0, 0.0, Kind.NOTE, "sneezed"))
    for _ in range(50):
        log.add(Entry(0.0, 0.0, Kind.FAULT, "A long account of a fault. " * 10))
    qapp.processEvents()
    assert log.list.document().lineCount() == 51
    assert (log.notes.isVisible(), len(log.notes.lines)) == (True, 1)
