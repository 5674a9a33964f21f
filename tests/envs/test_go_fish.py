"""The example plug-in, and its agreement with OpenSpiel's `go_fish`."""

import ast
import random

import own_games
import pyspiel
import pytest
from helpers import after, stacked

from parlour import envs, policies
from parlour.envs import kit


@pytest.fixture(scope="module", autouse=True)
def go_fish():
    with own_games.registered("go_fish") as module:
        yield module


def play_both(players, seed):
    """Play one random game in both libraries. Returns its moves, or None for a dealt book."""
    game, chance = envs.new_game("go_fish", players, seed, dealer=players - 1), random.Random(seed)
    if any(game.scores):  # OpenSpiel then deals four more cards, which no published rules do.
        return None
    rules, state = (
        game.rules,
        pyspiel.load_game("go_fish", {"players": players}).new_initial_state(),
    )
    ranks, dealt = [rules.deck.card(name) // 4 for name in game.first_deal[0]], rules.hand_size
    # OpenSpiel deals each hand in one block. Its chance outcomes are ranks.
    hands = [rank for seat in range(players) for rank in ranks[seat : dealt * players : players]]
    outcomes, layout = iter(hands + ranks[dealt * players :]), envs.layout_of(rules, "hand")
    every_hand = envs.state_layout(rules)
    while True:
        while state.is_chance_node():
            state.apply_action(next(outcomes))
        held = every_hand.split(game.state())["cards"].reshape(players, 13, 4).sum(2)
        assert held.tolist() == state.player_cards()
        assert (game.scores, game.over) == (state.player_books(), state.is_terminal())
        if game.over:
            returns = state.returns()
            assert game.winners == [seat for seat in range(players) if returns[seat] >= 0]
            return len(game.moves)
        theirs = {
            action: (game.seat + action // 52 + 1) % players * 13 + action % 52 // 4
            for action in game.observe(game.seat, layout)["action_mask"].nonzero()[0].tolist()
        }
        assert game.seat == state.current_player()
        assert sorted(set(theirs.values())) == state.legal_actions()
        game.step(action := chance.choice(list(theirs)))
        state.apply_action(theirs[action])


@pytest.mark.parametrize("games", [50, pytest.param(10_000, marks=pytest.mark.slow)])
def test_it_agrees_with_openspiel_move_for_move(games):
    played, left_out, seed = [], 0, 0
    while len(played) < games:
        moves, seed = play_both(2 + seed % 5, seed), seed + 1
        left_out += moves is None
        played += [moves] * (moves is not None)
    print(f"{len(played):,} games, {sum(played):,} moves, and {left_out} deals left out")
    assert left_out <= games / 50


def test_it_passes_the_checks():
    for players in (2, 3, 8):
        kit.check_game("go_fish", players, games=4)
    kit.check_game("go_fish", 3, games=8, stall_limit=4)


def test_it_is_short_and_imports_only_the_kit():
    source = (own_games.GO_FISH / "go_fish.py").read_text()
    nodes = list(ast.walk(ast.parse(source)))
    imports = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    attributes = (node for node in nodes if isinstance(node, ast.Attribute))
    used = {node.attr for node in attributes if getattr(node.value, "id", None) == "kit"}
    assert imports == {"typing", "parlour.envs", "parlour.envs.kit"}
    assert used <= set(kit.__all__)
    assert len(source.splitlines()) < 300


def test_an_ask_shows_the_rank_and_not_the_card():
    games = [stacked("go_fish", [["7H", "7D"], ["7C", "7S"], []]) for _ in range(2)]
    for game, card in zip(games, ["7H", "7D"], strict=True):
        game.play({"type": "ask", "target": 1, "card": card})
    take = {"type": "take", "seat": 0, "target": 1, "family": "7"}
    assert games[0].events(2)[1:] == [take, take, {"type": "family", "seat": 0, "family": "7"}]
    assert games[0].information_state(2) == games[1].information_state(2)


def test_a_book_in_the_deal_is_laid_down_and_not_replaced():
    game = stacked("go_fish", [[], ["7H", "7D", "7C", "7S"], []])
    assert (game.scores, len(game.position(1)["hand"])) == ([0, 1, 0], 1)


def test_a_bot_moves_from_a_position_and_an_impossible_one_is_refused():
    game = after(20, "go_fish")
    position = game.position(game.seat)
    assert policies.load("random", "go_fish").move(position) in game.legal_moves()
    with pytest.raises(envs.PositionError, match=r"events\[0\]: seat \d is out of turn"):
        envs.read_position(position | {"dealer": (position["dealer"] + 1) % 4})
    with pytest.raises(envs.PositionError, match="no `constrain_deck` hook"):
        envs.read_position(position).sample_deals(1)


def test_a_record_replays(tmp_path):
    game = after(500, "go_fish")
    envs.save_record(game, tmp_path / "game.json")
    assert envs.load_record(tmp_path / "game.json").render() == game.render()
