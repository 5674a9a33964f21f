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


HOOKED = """
import numpy as np
from parlour.envs.engine import hooks
from parlour.envs.engine.jit import kernel
from parlour.envs.engine.rule_set import RuleSet
SNAP, SNAP_TWO = RuleSet("snap"), RuleSet("snap_two")
@SNAP.implements(hooks.score)
def other(public, seat, hand):
    return 5
@SNAP_TWO.implements(hooks.score)
def own(public, seat, hand):
    return 7
@kernel
def score(games):
    return hooks.score(games[0].public, 0, 0)
call, another = lambda: score(np.zeros(1, SNAP_TWO.record)), int
"""


def test_it_compiles_again_after_a_change_to_its_own_games_hook_and_no_other(call):
    assert call({"kernels/caller.py": HOOKED}) == ("7", "kept")
    assert call({"kernels/caller.py": HOOKED.replace("5", "6")}) == ("7",)
    assert call({"kernels/caller.py": HOOKED.replace("7", "8")}) == ("8", "kept")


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


TWO_GAMES = """
import numba, numpy as np, sys
from parlour.envs.engine.jit import jit, kernel
records = {"narrow": np.dtype([("size", "i1")]), "wide": np.dtype([("pad", "i1"), ("size", "i1")])}
@jit
def size_of(record):
    return record.size
@kernel
def read(rows):
    return size_of(rows[0])
for name in sys.argv[1:]:
    rows = np.zeros(1, records[name])
    rows["size"] = len(name)
    print(read(rows), end=" ")
print(len({result.fndesc.mangled_name for result in read.overloads.values()}))
"""


def test_kernels_that_two_processes_cached_for_different_records_do_not_collide(tmp_path):
    """Numba alone gives both one name, since each process numbers its record types afresh."""
    (tmp_path / "games.py").write_text(TWO_GAMES)
    settings = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "cwd": tmp_path}
    results = [
        subprocess.run([sys.executable, "games.py", *names], capture_output=True, **settings)
        for names in (["narrow"], ["wide"], ["narrow", "wide"])
    ]
    assert [result.stdout.split() for result in results[:2]] == [[b"6", b"1"], [b"4", b"1"]]
    assert (results[2].stdout.split(), results[2].stderr) == ([b"6", b"4", b"2"], b"")


NUMBA_AS_IT_WAS = """
import sys, numba
numba.njit(lambda: 0)()  # Numba finishes its own imports.
modules = [module for name, module in sys.modules.items() if name.startswith(("numba", "llvmlite"))]
owners = [*modules, *(v for m in modules for v in vars(m).values() if isinstance(v, type))]
def functions():
    kinds = type(functions), property, classmethod, staticmethod, type
    return {(id(o), k): v for o in owners for k, v in vars(o).items() if isinstance(v, kinds)}
def settings():
    return {name: value for name, value in vars(numba.config).items() if name.isupper()}
before = functions(), settings()
import parlour.envs, parlour.policies
parlour.envs.new_game("sevens")
print([key[1] for key, value in functions().items() if before[0].get(key) is not value])
print(settings() == before[1])
"""


def test_importing_parlour_replaces_nothing_in_numba():
    printed = subprocess.check_output([sys.executable, "-c", NUMBA_AS_IT_WAS], text=True)
    assert printed.splitlines() == ["[]", "True"]
