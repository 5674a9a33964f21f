"""The scoring commands replace only their own whole results, and say what they kept."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from helpers import SAMPLES

from parlour import envs, evaluation
from parlour.evaluation import matches

TOURNAMENT = ("tournament", "sevens", "expert", "random", "--deals", 2, "--out", "report")
RELEASED_RESULTS = (
    "deal,seed,win_rate,stalled,seat_0,seat_1,parlour\n0,1,0.5,0,expert,expert,0.3.0\n"
)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def ctrl_c_after(monkeypatch):
    """Lets some pieces of a match be played, and interrupts the next."""

    def arrange(pieces):
        play, turns = matches.Piece.__call__, iter(range(10**6))

        def interrupted(piece):
            if next(turns) >= pieces:
                raise KeyboardInterrupt
            return play(piece)

        monkeypatch.setattr(matches.Piece, "__call__", interrupted)

    return arrange


@pytest.mark.parametrize("name", ["mine.onnx", "mine.csv"])
@pytest.mark.parametrize("seat", [[], ["expert", "--against"]], ids=["scored", "opponent"])
def test_results_never_replace_a_policy(cli, tmp_path, name, seat):
    shutil.copy(SAMPLES / "policy_v1.onnx", tmp_path / name)
    result = cli("evaluate", "sevens", *seat, name, "--deals", 2, "--results", name)
    assert (result.code, "also an input" in result.err) == (2, True)
    assert (tmp_path / name).read_bytes() == (SAMPLES / "policy_v1.onnx").read_bytes()


def test_results_replace_earlier_results_but_no_other_csv(tmp_path):
    (contacts := tmp_path / "contacts.csv").write_text("name,phone\n")
    with pytest.raises(envs.ParlourError, match="is not a results file"):
        evaluation.evaluate("sevens", "expert", deals=2, results=contacts)
    assert contacts.read_text() == "name,phone\n"
    (earlier := tmp_path / "earlier.csv").write_text(RELEASED_RESULTS)
    evaluation.evaluate("sevens", "expert", deals=2, results=earlier)
    assert len(earlier.read_text().splitlines()) == 1 + 2


def test_an_earlier_report_is_replaced_only_when_asked(cli, tmp_path):
    assert not cli(*TOURNAMENT).code
    earlier = files_in(tmp_path / "report")
    assert "--overwrite" in cli(*TOURNAMENT, "--seed", 1).err
    assert files_in(tmp_path / "report") == earlier
    assert not cli(*TOURNAMENT, "--seed", 1, "--overwrite").code
    assert json.loads((tmp_path / "report/results.json").read_bytes())["seed"] == 1


@pytest.mark.parametrize("name", ["results.json", "results.csv", "report.html"])
def test_a_users_file_is_not_taken_for_a_report(cli, tmp_path, name):
    (tmp_path / "report").mkdir()
    (tmp_path / "report" / name).write_text("mine")
    assert "is not part of" in cli(*TOURNAMENT, "--overwrite").err
    assert files_in(tmp_path / "report") == {name: b"mine"}


@pytest.mark.parametrize("finished", [0, 1])
def test_an_unfinished_tournament_never_replaces_a_report(cli, tmp_path, ctrl_c_after, finished):
    cli(*TOURNAMENT)
    earlier = files_in(tmp_path / "report")
    ctrl_c_after(finished)
    result = cli(*TOURNAMENT, "--overwrite")
    assert (result.code, files_in(tmp_path / "report")) == (1, earlier)
    beside = tmp_path / "report/unfinished/results.json"
    assert beside.exists() == ("report/unfinished" in result.err) == bool(finished)


@pytest.mark.parametrize("earlier", [False, True])
def test_ctrl_c_in_a_match_says_what_was_kept(cli, tmp_path, monkeypatch, ctrl_c_after, earlier):
    monkeypatch.setattr(matches, "DEALS_A_PIECE", 2)
    part = "deals-unfinished1.csv" if earlier else "deals.csv"
    if earlier:
        (tmp_path / "deals.csv").write_text(RELEASED_RESULTS)
    score = evaluation.evaluate("sevens", "expert", deals=2)
    ctrl_c_after(1)
    result = cli("evaluate", "sevens", "expert", "--records", "games", "--results", "deals.csv")
    assert result.code == 130
    assert result.err == (
        f"parlour: the 2 deals that were finished gave {score}; 8 records are kept in 'games'; "
        f"their results are in '{part}'"
    )
    assert len((tmp_path / part).read_text().splitlines()) == 1 + 2
    assert not earlier or (tmp_path / "deals.csv").read_text() == RELEASED_RESULTS


def test_a_score_holds_all_that_remakes_it(cli):
    flags = "--temperature", 1, "--seed", 5, "--deals", 5, "--split", "--json"
    first = json.loads(cli("evaluate", "sevens", "champion", *flags).out)
    keys = "game", "policy", "against", "players", "deals", "seed", "temperature"
    again = evaluation.evaluate(**{key: first[key] for key in keys}, split=first["seats"] > 1)
    assert (again.seed, again.temperature, again.win_rate) == (5, 1, first["win_rate"])
    pooled = evaluation.evaluate("sevens", "expert", envs.Pool(["random", "novice"], [1, 2]), 4, 2)
    assert pooled.pool_weights == [[1 / 3, 2 / 3]]


_CTRL_C_IN_AN_IMPORT = f"""
import os, sys
def press(event, arguments):
    if event == "import" and arguments[0] == sys.argv[-1]:
        os.kill(os.getpid(), {signal.SIGINT.value})
sys.addaudithook(press)
from parlour.scripts.__main__ import main
main()
"""


@pytest.mark.parametrize("module", ["numba", "onnxruntime"])
def test_ctrl_c_during_imports_is_quiet(module):
    command = [sys.executable, "-c", _CTRL_C_IN_AN_IMPORT, "evaluate", "sevens", module]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "")
