from contextlib import contextmanager

import pytest


def _contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def read_only(monkeypatch):
    """`with read_only(folder)`: no lock can be taken, and no file in the folder may change.

    File modes alone would not do, since they do not bind root, who often runs the tests.
    """

    def forbidden(*_, **__):
        raise PermissionError(30, "Read-only file system")

    @contextmanager
    def guarding(folder):
        before = _contents(folder)
        with monkeypatch.context() as patch:
            patch.setattr("filelock.FileLock.acquire", forbidden)
            yield
        assert _contents(folder) == before

    return guarding
