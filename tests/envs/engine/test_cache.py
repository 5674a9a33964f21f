import os
import subprocess
import sys

import pytest

from parlour.envs.engine import cache

CALLEE = "from parlour.envs.engine.jit import jit\n@jit\ndef rule():\n    return 1\n"
CALLER = """
from parlour.envs.engine.jit import kernel
from .callee import rule
@kernel
def call():
    return rule()
@kernel
def another():
    return 0
"""


@pytest.fixture
def call(tmp_path):
    """Runs two kernels in a new process: the result, and how often it said that it compiled."""
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels" / "callee.py").write_text(CALLEE)
    (tmp_path / "kernels" / "caller.py").write_text(CALLER)

    def run(**settings):
        result = subprocess.run(
            [sys.executable, "-Bc", "from kernels.caller import *; print(call() + another())"],
            cwd=tmp_path,
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | settings,
            capture_output=True,
            text=True,
        )
        return result.stdout.strip() or result.stderr.splitlines()[-1], result.stderr.count(
            "compiling"
        )

    return run


def test_it_compiles_again_after_an_edit_to_a_callee_a_cut_file_or_a_new_processor(call, tmp_path):
    assert [call(), call()] == [("1", 1), ("1", 0)]
    (tmp_path / "kernels" / "callee.py").write_text(CALLEE.replace("1", "2"))
    assert call() == ("2", 1)
    for path in (tmp_path / "cache").rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:500])
    assert [call(), call(), call(NUMBA_CPU_NAME="generic")] == [("2", 1), ("2", 0), ("2", 1)]
    assert len(list((tmp_path / "kernels").iterdir())) == 2


def test_it_goes_on_with_nowhere_to_write_and_says_that_it_needs_the_compiler(call, tmp_path):
    (tmp_path / "cache").write_text("a file, where the folder would be")
    assert call() == ("1", 1)
    assert "ParlourError: the engine cannot run uncompiled" in call(NUMBA_DISABLE_JIT="1")[0]


def test_the_least_used_files_go_once_the_cache_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path)
    monkeypatch.setattr(cache, "MOST_BYTES", 25)
    (tmp_path / "old").mkdir()
    for age, name in enumerate(
        ["new.nbc", "used.nbc", "old/stale.nbc", "old/index.nbi", "mine.txt"]
    ):
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (0, 100 - age))
    cache._drop_least_used()
    assert {path.name for path in tmp_path.rglob("*.*")} == {"new.nbc", "used.nbc", "mine.txt"}


def test_two_rule_sets_never_share_a_name_for_their_machine_code():
    code = (
        "import numba, sys; from parlour import envs; "
        "print(numba.from_dtype(envs.Rules.of(sys.argv[1]).spec.compiled.record).mangling_args)"
    )
    names = {
        subprocess.check_output([sys.executable, "-c", code, game])
        for game in ("sevens", "sept_familles")
    }
    assert len(names) == 2
