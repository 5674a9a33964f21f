import collections
import itertools
import json

import graphs
import pytest
from open_spiel.python.algorithms import cfr

from parlour import envs, evaluation, policies
from parlour.evaluation import exact

SEVENS = {"suits": 2, "ranks": ["6", "7", "8"]}
FAMILIES = {"families": 2, "roles": 2, "hand_size": 1, "stall_limit": 3}


def best_share(worlds, me):
    """What the best play wins against random players, over games that it cannot yet tell apart."""
    total, known = 0.0, collections.defaultdict(list)
    for game, chance in worlds:
        if game.over:
            total += chance * (me in game.winners) / len(game.winners)
        else:
            known[game.information_state(me), game.seat].append((game, chance))
    for (_, mover), alike in known.items():
        moves = alike[0][0].legal_moves()
        if mover == me:
            total += max(best_share([(played(g, m), c) for g, c in alike], me) for m in moves)
        else:
            options = [(g, g.legal_moves(), c) for g, c in alike]
            total += best_share(
                [(played(g, m), c / len(ms)) for g, ms, c in options for m in ms], me
            )
    return total


def played(game, move):
    game = game.copy()
    game.play(move)
    return game


@pytest.mark.parametrize(
    ("name", "players", "options"), [("sevens", 2, SEVENS), ("sept_familles", 3, FAMILIES)]
)
def test_nash_conv_equals_a_best_response_over_every_deck_and_dealer(name, players, options):
    rules = envs.Rules.of(name, players, **options)
    deals = list(itertools.product(itertools.permutations(rules.deck.cards), range(players)))
    worlds = [(envs.Game(rules, 0, *deal), 1 / len(deals)) for deal in deals]
    expected = players * best_share(worlds, 0) - 1
    assert evaluation.nash_conv(name, "random", players, **options) == pytest.approx(expected)
    assert expected > 0.01


def test_cfr_runs_on_our_games_and_nears_an_equilibrium():
    solver = cfr.CFRPlusSolver(envs.make_openspiel("sevens", 2, **SEVENS))
    for _ in range(15):
        solver.evaluate_and_update_policy()
    uniform = evaluation.nash_conv("sevens", "random", **SEVENS)
    assert evaluation.nash_conv("sevens", solver.average_policy(), **SEVENS) < uniform / 10


def test_a_network_is_judged_by_the_moves_that_it_makes(tmp_path):
    path = graphs.remembering(tmp_path / "bot.onnx", envs.Rules.of("sevens", 2, **SEVENS))

    class MovesOnly:
        move = policies.load(path, **SEVENS).move

    cold, hot, moves, uniform = (
        evaluation.nash_conv("sevens", policy, temperature=temperature, **SEVENS)
        for policy, temperature in [(path, 0), (path, 1e12), (MovesOnly, 0), ("random", 0)]
    )
    assert cold == moves != pytest.approx(hot)
    assert hot == pytest.approx(uniform)


@pytest.mark.parametrize(
    ("name", "options"),
    [("sevens", {}), ("sept_familles", {}), ("happy_families", {"families": 3, "roles": 2})],
)
def test_a_large_table_is_refused_without_walking_it(monkeypatch, name, options):
    child, made = exact.Node.child, []
    monkeypatch.setattr(exact.Node, "child", lambda *given: made.append(0) or child(*given))
    with pytest.raises(envs.ParlourError, match="too large to solve exactly"):
        evaluation.nash_conv(name, "expert", 3, **options)
    assert len(made) < 10_000


def test_a_tree_that_the_estimate_misjudges_is_still_refused(monkeypatch):
    rules = envs.Rules.of("sevens", 2, **SEVENS)
    monkeypatch.setattr(exact, "MOST_HISTORIES", exact.count_histories(rules) - 1)
    with pytest.raises(envs.ParlourError, match="too large"):
        exact.count_histories(rules)


def test_exploit_exact(cli):
    table = ["sevens", "random", "--players", 2, "--rule", "suits=2", "--rule", "ranks=6,7,8"]
    result = json.loads(cli("exploit", *table, "--exact", "--json").out)
    assert result["nash_conv"] == evaluation.nash_conv("sevens", "random", **SEVENS)
    assert f"NashConv {result['nash_conv']:.6f}" in cli("exploit", *table, "--exact").out
    assert "too large" in cli("exploit", "sevens", "expert", "--exact").err
    assert "trains nothing" in cli("exploit", *table, "--exact", "--minutes", 1).err
