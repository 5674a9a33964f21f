import runpy
import sys

import pytest
from helpers import ROOT

BUDGETS = {
    "own_loop": 2,
    "stable_baselines": 8192,
    "own_encoding": 1,
    "own_sequence_model": 1,
    "cleanrl_ppo": 4096,
    "deep_monte_carlo": 20_000,
}


QUICK = ("stable_baselines", "own_sequence_model")


@pytest.mark.parametrize(
    "example",
    [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in BUDGETS],
)
def test_an_example_trains_and_scores_a_policy(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [example, str(BUDGETS[example])])
    runpy.run_path(f"{ROOT}/examples/{example}.py", run_name="__main__")
    assert "95% interval" in capsys.readouterr().out


@pytest.mark.slow
def test_the_network_that_sees_every_hand_learns_sevens():
    example = runpy.run_path(f"{ROOT}/examples/sevens_ceiling.py")
    untrained, trained = (example["wins"](example["trained"](n), "expert", 500) for n in (0, 12))
    assert trained.mean() > untrained.mean() + 0.03
