import os
import shutil
import subprocess
import sys

from helpers import ROOT

from parlour.scripts.checks.kills import kill_and_resume


def test_training_resumes_after_kill_and_ctrl_c(tmp_path):
    assert kill_and_resume(tmp_path, 2) > 0


def test_the_cache_notices_an_edited_callee_and_never_writes_to_the_install(tmp_path):
    kernels = shutil.copytree(
        ROOT / "envs" / "engine",
        tmp_path / "install" / "kernels",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    (kernels / "callee.py").write_text("from .jit import jit\n@jit\ndef rule():\n    return 1\n")
    (kernels / "caller.py").write_text(
        "from .jit import kernel\nfrom .callee import rule\n@kernel\ndef call():\n    return "
        "rule()\n"
    )
    files = sorted(kernels.rglob("*"))

    def call():
        code, settings = (
            "from kernels.caller import call; print(call())",
            os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
        )
        result = subprocess.run(
            [sys.executable, "-Bc", code],
            cwd=kernels.parent,
            env=settings,
            capture_output=True,
            text=True,
        )
        return result.stdout.strip(), "compiling" in result.stderr

    assert [call(), call()] == [("1", True), ("1", False)]
    (kernels / "callee.py").write_text((kernels / "callee.py").read_text().replace("1", "2"))
    assert call() == ("2", True)
    assert sorted(kernels.rglob("*")) == files
