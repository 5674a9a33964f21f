"""Run by `make real-model`, which downloads the model."""

import runpy
import sys

from helpers import ROOT

MODEL, TABLE = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    '{"players": 2, "suits": 2, "ranks": ["6", "7", "8"]}',
)


def test_a_real_model_plays_a_match(monkeypatch, capsys):
    flags = ["--deals", "1", "--tokens", "16", "--table", TABLE, "--opening", '{"card": "']
    monkeypatch.setattr(sys, "argv", ["local_model", MODEL, "sevens", *flags])
    names = runpy.run_path(f"{ROOT}/examples/local_model.py", run_name="__main__")
    score, used = names["score"], names["used"]
    assert (score.policy, score.games) == (MODEL, 2)
    assert used["calls"] >= max(3 * score.illegal, 1)
    assert used["tokens read"] > 200 * used["calls"]
    assert used["calls"] <= used["tokens written"] <= 16 * used["calls"]
    assert "tokens read" in capsys.readouterr().out
