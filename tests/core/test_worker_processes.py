import functools
import os

import pytest

from parlour.core.workers import in_processes

MODULE = """
import os, pathlib, time
from parlour.envs.engine.jit import kernel

@kernel
def double(number):
    return 2 * number

def run(folder):
    pathlib.Path(folder, f"{os.getpid()}.pid").touch()
    while len([*pathlib.Path(folder).glob("*.pid")]) < 2:  # Both then miss the cache together.
        time.sleep(0.001)
    return double(21), len(double.stats.cache_misses)
"""


@pytest.mark.slow
def test_only_one_worker_compiles_a_kernel(tmp_path, monkeypatch):
    (tmp_path / "doubling.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", os.fspath(tmp_path))
    from doubling import run as job

    with in_processes(2) as run:
        assert sorted(run([functools.partial(job, tmp_path)] * 2)) == [(42, 0), (42, 1)]
