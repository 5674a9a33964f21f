import os
import subprocess
import sys
import zipfile

import pytest

from parlour.envs.engine import cache

CALLEE = """
from parlour.envs.engine.jit import jit
from limits.sizes import SIZE
@jit
def rule():
    return 1 * SIZE
"""
CALLER = """
from parlour.envs.engine.jit import kernel
from far import callee
@kernel
def call():
    return callee.rule()
@kernel
def another():
    return 0
"""
FILES = {"kernels/caller.py": CALLER, "far/callee.py": CALLEE, "limits/sizes.py": "SIZE = 1"}
NO_HOME = """
import os, pwd
for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
    os.environ.pop(name, None)
pwd.getpwuid = {}.__getitem__
"""


@pytest.fixture
def call(tmp_path):
    """Runs two kernels from a zip in a new process: the result, and what it said of compiling."""

    def run(edits=(), first="", **settings):
        with zipfile.ZipFile(tmp_path / "code.zip", "w") as archive:
            for name, text in (FILES | dict(edits)).items():
                archive.writestr(name, text)
                archive.writestr(name.split("/")[0] + "/__init__.py", "")
        code = f"{first}\nimport sys; sys.path.append('code.zip'); from kernels.caller import *"
        result = subprocess.run(
            [sys.executable, "-c", code + "; print(call() + another())"],
            cwd=tmp_path,
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | settings,
            capture_output=True,
            text=True,
        )
        said = [line for line in result.stderr.splitlines() if "compiling the engine" in line]
        kept = ["kept" if "are kept" in line else "not kept" for line in said]
        return result.stdout.strip() or result.stderr.splitlines()[-1], *kept

    return run


def test_it_compiles_again_after_a_change_to_what_it_can_reach_and_no_other(call):
    assert call() == ("1", "kept")
    assert call({"far/callee.py": CALLEE + "def unused(): ..."}) == ("1",)
    assert call({"far/callee.py": CALLEE.replace("1", "2")}) == ("2", "kept")
    assert call({"limits/sizes.py": "SIZE = 3"}) == ("3", "kept")
    assert call(NUMBA_CPU_NAME="generic") == ("1", "kept")


def test_it_compiles_again_when_a_file_is_damaged(call, tmp_path):
    call()
    zeroed, cut = (tmp_path / "cache").rglob("*.nbc")
    code = zeroed.read_bytes()
    zeroed.write_bytes(code[:300] + bytes(4096) + code[4396:])
    cut.write_bytes(cut.read_bytes()[:500])
    assert [call(), call()] == [("1", "kept"), ("1",)]


def test_it_goes_on_with_nowhere_to_write_and_says_that_it_needs_the_compiler(call, tmp_path):
    (tmp_path / "cache").write_text("a file, where the folder would be")
    assert call() == call(first=NO_HOME) == ("1", "not kept")
    assert "ParlourError: the engine cannot run uncompiled" in call(NUMBA_DISABLE_JIT="1")[0]


def test_the_least_used_files_go_once_the_cache_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 25)
    (tmp_path / "old").mkdir()
    for age, name in enumerate(
        ["new.nbc", "used.nbc", "old/stale.nbc", "old/index.nbi", "mine.txt"]
    ):
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (0, 100 - age))
    cache._drop_least_used(tmp_path)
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
