"""The guide's command for several workers."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys

import httpx
import psutil
import pytest
from helpers import ROOT


def one_client_for_each_worker(server, port):
    """A connection stays with the worker that accepted it."""
    clients = {}
    for _ in range(200):
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300)
        own = client.get("health").extensions["network_stream"].get_extra_info("client_addr")
        for worker in server.children():
            if own in [connection.raddr for connection in worker.net_connections()]:
                clients[worker.pid] = client
        if len(clients) == 2:
            return list(clients.values())
    raise AssertionError("one worker accepted every connection")


@pytest.mark.slow
def test_two_workers_share_a_web_table(tmp_path):
    guide = (ROOT / "docs/guides/frontends.md").read_text(encoding="utf-8")
    tables, command = re.search(r"PARLOUR_TABLES=(\S+) (uvicorn .*)", guide).groups()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [sys.executable, "-m", *shlex.split(command), "--workers=2", f"--port={port}"]
    options = {"cwd": tmp_path, "env": os.environ | {"PARLOUR_TABLES": tables}, "text": True}
    with subprocess.Popen(
        [*arguments, "--no-access-log", "--timeout-keep-alive=300"],
        stderr=subprocess.PIPE,
        **options,
    ) as run:
        try:
            ready = (line for line in run.stderr if "startup complete" in line)
            assert next(ready) and next(ready)
            clients = one_client_for_each_worker(psutil.Process(run.pid), port)
            table = {"game": "sevens", "opponents": ["expert"] * 4}
            path = (
                "table-api/tables/" + clients[0].post("table-api/tables", json=table).json()["id"]
            )
            turns = [client.post(path + "/turn", json={}).json()["turn"] for client in clients * 2]
            assert turns == [1, 2, 3, 4]
        finally:
            run.send_signal(signal.SIGINT)
