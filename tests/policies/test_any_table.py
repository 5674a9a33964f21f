"""`any_table`: a policy file sits wherever its graph can run."""

import json

import graphs
import pytest
from helpers import after

from parlour import envs, evaluation, policies


@pytest.fixture
def anywhere(tmp_path):
    """Made for four at Sevens, with a graph that takes any table and deck."""
    return str(graphs.remembering(tmp_path / "mine.onnx", envs.Rules.of("sevens")))


@pytest.mark.parametrize("table", [{"players": 3}, {"suits": 2}, {"start": "domino"}])
def test_it_lifts_the_limits_that_a_file_states(anywhere, table):
    with pytest.raises(envs.ParlourError, match="for"):
        policies.load(anywhere, **table)
    bot, game = policies.load(anywhere, any_table=True, **table), after(5, "sevens", **table)
    assert bot.move(game.position(game.seat)) in game.legal_moves()
    score = evaluation.evaluate("sevens", anywhere, anywhere, deals=2, any_table=True, **table)
    assert score.win_rate == pytest.approx(score.par)


def test_the_commands_take_it(cli, anywhere, tmp_path):
    game = after(5, "sevens", players=3)
    (tmp_path / "position.json").write_text(json.dumps(game.position(game.seat)))
    table = "sevens", anywhere, "--players", 3, "--deals", 2
    move = "move", tmp_path / "position.json", "--policy", anywhere
    for command in (("evaluate", *table), ("tournament", *table, "expert"), move):
        assert cli(*command).code != 0
        assert cli(*command, "--any-table").code == 0


def test_a_graph_that_cannot_run_there_is_refused_before_any_move(tmp_path, anywhere):
    path = graphs.linear(tmp_path / "four.onnx", envs.layout_of(envs.Rules.of("sevens")))
    bot = policies.load(path, any_table=True, start="7D")
    for refused in (
        lambda: policies.load(path, players=3, any_table=True),
        lambda: bot.check_fits(envs.Rules.of("sevens", 3)),
        lambda: policies.load("champion", "sevens", any_table=True, suits=3),
    ):
        with pytest.raises(envs.ParlourError, match="cannot run"):
            refused()
    with pytest.raises(envs.ParlourError, match="is for 'sevens'"):
        policies.load(anywhere, "happy_families", any_table=True)
