"""Evaluating policies in a user's game, which has no expert, networks or suite."""

import json
import os

import bots
import own_games
import pytest

from parlour import envs, evaluation, policies


@pytest.fixture(params=["go_fish", "tricks"])
def game(request):
    with own_games.registered(request.param):
        yield request.param


def test_a_match_is_against_random_and_can_be_recorded(cli, tmp_path, game):
    flags = "--deals", 3, "--records", "games", "--results", "deals.csv", "--json"
    score = json.loads(cli("evaluate", game, "bots:LowestInBatches", *flags).out)
    assert (score["against"], score["games"], score["sure_misses"]) == ("random", 12, None)
    assert envs.load_record(tmp_path / "games/deal2-seat3.json").over


def test_a_tournament_is_complete(cli, game):
    entrants = "random", "bots:LowestInBatches", "bots:Remembering"
    result = cli("tournament", game, *entrants, "--deals", 3, "--out", "report", "--json")
    assert (result.code, json.loads(result.out)["complete"]) == (0, True)


def test_workers_change_nothing_though_only_this_process_knows_the_game(game):
    caller = os.getpid()

    class Here(bots.LowestInBatches):
        def act(self, observations, masks):
            assert os.getpid() == caller
            return super().act(observations, masks)

    for bot in ("random", Here):
        one, two = (evaluation.evaluate(game, bot, deals=501, workers=n) for n in (1, 2))
        assert one == two


def test_what_the_game_lacks_is_named_in_one_line(cli, game):
    assert f"{game} has no benchmark suite" in cli("suite", game, "random").err
    for name in policies.BUILT_IN.keys() - {"random"}:
        result = cli("evaluate", game, name)
        assert (result.code, len(result.err.splitlines())) == (2, 1)
        assert f"{game} has no {name}" in result.err


def test_a_memory_is_not_guessed_from_a_position():
    with own_games.registered("go_fish"):
        game, bot = envs.new_game("go_fish", seed=0), policies.load(bots.Remembering, "go_fish")
        with pytest.raises(envs.PositionError, match="cannot rebuild its memory"):
            bot.move(game.position(game.seat))
