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


@pytest.mark.slow
def test_two_workers_share_a_web_table(tmp_path):
    guide = (ROOT / "docs/guides/frontends.md").read_text(encoding="utf-8")
    tables, command = re.search(r"PARLOUR_TABLES=(\S+) (uvicorn .*)", guide).groups()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [sys.executable, "-m", *shlex.split(command), "--workers=2", f"--port={port}"]
    options = {"cwd": tmp_path, "env": os.environ | {"PARLOUR_TABLES": tables}, "text": True}
    with subprocess.Popen(
        [*arguments, "--no-access-log"], stderr=subprocess.PIPE, **options
    ) as run:
        try:
            ready = (line for line in run.stderr if "startup complete" in line)
            assert next(ready) and next(ready)
            workers = [one for one in psutil.Process(run.pid).children() if one.net_connections()]
            assert len(workers) == 2
            address = f"http://127.0.0.1:{port}/table-api/tables"
            key = httpx.post(address, json={"game": "sevens", "opponents": ["easy"] * 4}).json()[
                "id"
            ]
            for turn, stopped in enumerate(workers * 2, 1):
                stopped.suspend()  # So that the other worker must answer.
                try:
                    answer = httpx.post(f"{address}/{key}/turn", json={}, timeout=60)
                finally:
                    stopped.resume()
                assert answer.json()["turn"] == turn
        finally:
            run.send_signal(signal.SIGINT)
