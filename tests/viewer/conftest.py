import pytest


@pytest.fixture(scope="session")
def qapp(display):
    from rtdecode_viewer import theme

    return theme.application()
