import runpy
import sys

import pytest
from helpers import ROOT

from parlour import evaluation

BUDGETS = {
    "own_loop": 2,
    "stable_baselines": 8192,
    "own_encoding": 1,
    "own_sequence_model": 1,
    "cleanrl_ppo": 4096,
    "deep_monte_carlo": 20_000,
    "gpu_ppo": 8192,
    "pettingzoo_self_play": 1,
    "supersuit_self_play": 1,
    "torchrl_mappo": 1024,
}
SELF_PLAY = ("pettingzoo_self_play", "supersuit_self_play", "torchrl_mappo")
QUICK = ("stable_baselines", "own_sequence_model", *SELF_PLAY)


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(example, *arguments):
        if example.startswith(("supersuit_", "torchrl_")):  # `make lower-bounds` has neither.
            pytest.importorskip(example.partition("_")[0])
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [example, *map(str, arguments)])
        return runpy.run_path(f"{ROOT}/examples/{example}.py", run_name="__main__")

    return run


@pytest.mark.parametrize(
    "example",
    [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in BUDGETS],
)
def test_an_example_trains_and_scores_a_policy(example, run, monkeypatch, capsys):
    evaluate = evaluation.evaluate  # An untrained policy asks in circles, so its games are long.
    monkeypatch.setattr(evaluation, "evaluate", lambda *a, **k: evaluate(*a, **k | {"deals": 10}))
    run(example, BUDGETS[example])
    assert "95% interval" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("example", SELF_PLAY)
def test_self_play_learns_to_beat_expert(example, run):
    assert run(example)["score"].win_rate > 0.4


@pytest.mark.slow
def test_the_network_that_sees_every_hand_learns_sevens():
    example = runpy.run_path(f"{ROOT}/examples/sevens_ceiling.py")
    untrained, trained = (example["wins"](example["trained"](n), "expert", 500) for n in (0, 12))
    assert trained.mean() > untrained.mean() + 0.03
