"""No process of ours loads ONNX Runtime with its telemetry on, unless the user asks for that."""

import os
import subprocess
import sys

import pytest
from helpers import PARLOUR

# Python runs this as it starts, in child processes too. It ends a process that is about to load
# ONNX Runtime with telemetry on, so a failing test sends nothing either.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        setting = os.environ.get("ORT_DISABLE_TELEMETRY")
        with open(os.environ["LOADS"], "a") as loads:
            print(setting, file=loads)
        if setting != "1":
            os._exit(1)

sys.addaudithook(watch)
"""
IN_A_CHILD = """
import subprocess, sys
import parlour.envs
subprocess.run([sys.executable, "-c", "import onnxruntime"], check=True)
"""
PROGRAMS = {
    "an env": "import gymnasium; gymnasium.make('parlour.envs:parlour/Sevens-v1')",
    "a child process": IN_A_CHILD,
    **{
        name: f"import parlour.{name}; import onnxruntime"
        for name in ("envs", "policies", "evaluation", "training", "frontends")
    },
}


def settings_at_each_load(folder, command, **variables):
    (folder / "sitecustomize.py").write_text(WATCHER)
    loads = folder / "loads"
    environment = {**os.environ, "PYTHONPATH": str(folder), "LOADS": str(loads)}
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    subprocess.run(command, env=environment | variables, cwd=folder, capture_output=True)
    return set(loads.read_text().split())


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_loads_it_with_telemetry_off(program, tmp_path):
    assert settings_at_each_load(tmp_path, [sys.executable, "-c", PROGRAMS[program]]) == {"1"}


def test_the_command_loads_it_with_telemetry_off(tmp_path):
    command = [PARLOUR, "evaluate", "sevens", "champion", "--deals", "1"]
    assert settings_at_each_load(tmp_path, command) == {"1"}


def test_the_users_own_setting_is_kept(tmp_path):
    command = [sys.executable, "-c", "import parlour.policies; import onnxruntime"]
    assert settings_at_each_load(tmp_path, command, ORT_DISABLE_TELEMETRY="0") == {"0"}
