"""A command that is cut short ends with its status, and without a traceback."""

import errno
import signal

import pytest


def test_ctrl_c_is_quiet_whatever_a_library_turns_it_into(cli, monkeypatch):
    def interrupted():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError("initialization failed") from None

    monkeypatch.setattr("explainer.runs.workspace.folders", interrupted)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell has its background jobs ignore it
    try:
        outcome = cli("runs")
    finally:
        signal.signal(signal.SIGINT, usual)
    assert (outcome.status, outcome.err) == (130, "")


@pytest.mark.parametrize(("code", "cure"), [(errno.ENOSPC, "Make room"), (errno.EACCES, "permissions")])
def test_a_full_disk_or_a_forbidden_file_anywhere_gives_one_message(cli, monkeypatch, code, cure):
    def refused():
        raise OSError(code, "Refused", "some file")

    monkeypatch.setattr("explainer.runs.workspace.folders", refused)
    outcome = cli("runs")
    assert outcome.status == 2
    assert outcome.err.startswith("Error: Refused: some file.")
    assert cure in outcome.err
