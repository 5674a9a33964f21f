"""Slow requests, through a real server in this process, so that clients can hang up."""

import contextlib
import json
import logging
import socket
import threading
import time
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from helpers import SAMPLES

from parlour import frontends
from parlour.frontends import app
from parlour.frontends.service import requests
from parlour.policies.search import SearchBot

POSITION = json.loads((SAMPLES / "position_v1.json").read_bytes())
SEARCH = {"position": POSITION, "policy": "search", "id": "mine"}


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def busy(monkeypatch, tmp_path, caplog):
    """A server whose first search goes on until `release` is set, with a full line behind it."""
    searched, release, advise, made = [], threading.Event(), SearchBot.advise, []
    monkeypatch.setattr(
        SearchBot,
        "advise",
        lambda *given: (searched.append(1), release.wait(60), advise(*given))[-1],
    )
    monkeypatch.setattr(app, "WorkQueue", lambda: made.append(requests.WorkQueue()) or made[-1])
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(
        uvicorn.Config(frontends.create_app(tables=tmp_path / "tables"), log_config=None)
    )
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()

    def send(body, length=None):
        connection = stack.enter_context(socket.create_connection(listener.getsockname()))
        head = (
            f"POST /v1/move HTTP/1.1\r\nhost: here\r\ncontent-length: {length or len(body)}\r\n\r\n"
        )
        connection.sendall((head + body).encode())
        return connection

    def waiting():
        return sum(queue.waiting for queue in made)

    with contextlib.ExitStack() as stack:
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        stack.callback(release.set)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        client = stack.enter_context(httpx.Client(base_url=address, timeout=60))
        line = [send(json.dumps(SEARCH)) for _ in range(1 + requests.MOST_WAITING)]
        until(lambda: searched and waiting() == requests.MOST_WAITING)
        yield SimpleNamespace(
            client=client, send=send, line=line, waiting=waiting, searched=searched, release=release
        )
    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == []


def test_only_searches_wait_for_searches(busy):
    refused = busy.client.post("/v1/move", json=SEARCH)
    assert (refused.status_code, refused.json()["id"]) == (429, "mine")
    quick = json.dumps({"position": POSITION}).encode()
    holders = json.dumps({"position": POSITION, "holders": True})
    for content in (quick, iter([quick[:9], quick[9:]]), holders, quick + b" " * 200_000):
        assert "move" in busy.client.post("/v1/move", content=content).json()
    for connection in busy.line:
        connection.close()


def test_work_whose_client_hung_up_is_dropped_and_nothing_is_logged(busy):
    for connection in [*busy.line, busy.send("{", length=1000)]:
        connection.close()
    until(lambda: busy.waiting() == 0)
    busy.release.set()
    assert "move" in busy.client.post("/v1/move", json=SEARCH).json()
    assert len(busy.searched) == 2
