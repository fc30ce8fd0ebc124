"""What the window's tests look at."""

from pixels import blue


def state(app):
    return app.status.values["state"].text()


def arm(app):
    app.dashboard.redraw(everything=True)
    return blue(app.dashboard.arm.view)


def logged(panel, text):
    return any(text in line for line in panel.list.lines)


def close_as_the_user(app):
    app.windowHandle().close()  # as the window manager does
