import contextlib
import io
import os
import signal
import subprocess
import sys
import threading
import urllib.request
from types import SimpleNamespace

# Numba reads this as it is imported. Every test, and every process that one starts, then has it.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
# The tests already run on every core, so a test uses more than one worker only if it asks.
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")

import pytest
from helpers import PARLOUR, SAMPLES
from hypothesis import settings

from parlour.scripts import cli as command

# A shell's background job ignores Ctrl-C, and the commands that tests start would too.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=300)
settings.load_profile("quick")


@pytest.fixture
def cli(monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)  # The command replaces it.

    def call(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["parlour", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin), encoding="utf-8"))
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            pytest.raises(SystemExit) as ending,
        ):
            command.main()
        errors = [
            line for line in err.getvalue().splitlines() if "compiling the engine" not in line
        ]
        return SimpleNamespace(code=ending.value.code, out=out.getvalue(), err="\n".join(errors))

    return call


@pytest.fixture(scope="session", autouse=True)
def temporary_web_tables(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PARLOUR_TABLES", str(tmp_path_factory.mktemp("web") / "tables.sqlite"))
        yield


@pytest.fixture(scope="session")
def server():
    """The address of `parlour serve`, offering a policy whose name is markup."""
    policy = f"<img src onerror>={SAMPLES / 'policy_v1.onnx'}"
    arguments = [PARLOUR, "serve", "--port", "0", "--policy", policy]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[3]
            urllib.request.urlopen(address + "health").close()
            yield address
        finally:
            process.terminate()
