import http.client

import pytest

from pages.state import access


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8501", 200),
        ("127.0.0.1", 200),
        ("[::1]:80", 200),
        ("example.test", 403),
        ("localhost.example.test", 403),
    ],
)
def test_on_loopback_only_its_own_names_are_answered(address, host, status):
    connection = http.client.HTTPConnection(address.removeprefix("http://"))
    connection.request("GET", "/", headers={"Host": host})
    assert connection.getresponse().status == status
    connection.close()


@pytest.mark.parametrize(("host", "status"), [("localhost", 101), ("example.test", 403)])
def test_so_are_websockets(address, host, status):
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "a" * 22 + "==",
    }
    connection = http.client.HTTPConnection(address.removeprefix("http://"))
    connection.request("GET", "/_stcore/stream", headers={"Host": host, **upgrade})
    assert connection.getresponse().status == status
    connection.close()


@pytest.mark.parametrize(
    ("listening", "variable", "expected"),
    [
        ("127.0.0.1", "", False),
        ("localhost", "", False),
        ("0.0.0.0", "", True),
        (None, "", True),
        ("0.0.0.0", "0", False),
        ("::1", "1", True),
    ],
)
def test_read_only_is_the_default_beyond_loopback(monkeypatch, listening, variable, expected):
    monkeypatch.setattr(access.st, "get_option", {"server.address": listening}.get)
    monkeypatch.setenv("EXPLAINER_READ_ONLY", variable)
    assert access.read_only() is expected
