"""What the commands print, and where they write."""

import json
import os
import tomllib

import pytest
from helpers import ROOT, SAMPLES, after, run

from parlour import envs

VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def test_the_version_is_printed_and_goes_into_every_result(cli, tmp_path):
    assert cli("--version").out == f"parlour {VERSION}\n"
    score = cli("evaluate", "sevens", "expert", "--deals", 2, "--json", "--results", "deals.csv")
    assert json.loads(score.out)["parlour"] == VERSION
    cli("tournament", "sevens", "expert", "random", "--deals", 2, "--out", ".")
    for name in ("deals.csv", "results.csv", "results.json", "report.html"):
        assert VERSION in (tmp_path / name).read_text(encoding="utf-8")


def test_a_bot_that_prints_leaves_the_json_whole():
    result = run("evaluate", "sevens", "bots:Noisy", "--deals", 1, "--json", cwd=ROOT / "tests")
    assert json.loads(result.stdout)["games"] == 4
    assert {"made", "thinking", "from a compiled library"} <= set(result.stderr.splitlines())


def test_a_bot_that_prints_leaves_a_tournaments_json_whole(cli):
    result = cli("tournament", "sevens", "bots:Noisy", "random", "--deals", 1, "--json")
    assert json.loads(result.out)["complete"]


def test_suit_signs_become_letters_where_the_console_lacks_them(tmp_path):
    envs.save_record(after(5, "sevens"), tmp_path / "game.json")
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = run("replay", tmp_path / "game.json", env=narrow, encoding="cp1252")
    assert (result.returncode, "7H" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    "arguments",
    [
        ["tournament", "sevens", "expert", "bots:Crash", "--out"],
        ["evaluate", "sevens", "bots:Crash", "--results"],
        ["evaluate", "sevens", "bots:Crash", "--records"],
        ["replay", SAMPLES / "record_v1.json", "--gif"],
        ["train", "sevens", "--seed", 1, "--seed", 2, "--out"],
        ["exploit", "sevens", "expert", "--out"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_command_checks_where_it_will_write_before_it_works(cli, tmp_path, arguments):
    (tmp_path / "file").touch()
    result = cli(*arguments, "file/under")
    assert (result.code, result.out) == (2, "")
    assert "cannot write" in result.err


@pytest.mark.parametrize(
    ("flags", "against"),
    [([], "expert, random, random"), (["--pool"], "pool(expert 33%, random 33%, random 33%)")],
)
def test_evaluate_seats_several_opponents(cli, flags, against):
    names = ["--against", "expert", "--against", "random", "--against", "random"]
    result = cli("evaluate", "sevens", "champion", *names, *flags, "--deals", 2, "--temperature", 1)
    assert result.out.startswith(f"champion against {against}: ")
