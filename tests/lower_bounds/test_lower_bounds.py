"""Run by `make lower-bounds`, in a venv of its own, for what its other tests do not reach."""

import importlib.metadata
import json
import tomllib

import pytest
import typer
from helpers import ROOT
from packaging.requirements import Requirement

from parlour.scripts.checks.lower_bounds import pins
from parlour.scripts.cli import app


@pytest.mark.parametrize("pin", pins(tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))))
def test_the_lower_bound_is_installed(pin):
    requirement = Requirement(pin)
    assert importlib.metadata.version(requirement.name) in requirement.specifier


@pytest.mark.parametrize("command", typer.main.get_command(app).commands)
def test_every_command_has_help(cli, command):
    assert "Usage" in cli(command, "--help").out


@pytest.mark.parametrize(
    "flags", [(), ("--encoding", "events"), ("--algo", "maskable-ppo", "--opponent", "expert")]
)
def test_a_run_trains_resumes_and_plays(cli, tmp_path, flags):
    for more in (("--steps", 1), ("--steps", 20_000, "--resume")):
        done = cli("train", "sevens", "--threads", 1, "--out", "run", *flags, *more)
        assert not done.code, done.err
    assert list(tmp_path.glob("run/**/events.out.tfevents.*"))
    assert not cli("evaluate", "sevens", "run/policy.onnx", "--deals", 10).code


def test_ray_scores_as_one_process_does(cli):
    match = ("evaluate", "sevens", "champion", "--deals", 50, "--json")
    here, there = (json.loads(cli(*match, *flags).out) for flags in ((), ("--ray", "local")))
    assert here["win_rate"] == there["win_rate"]
