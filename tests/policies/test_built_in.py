import pickle
import shlex

import numpy as np
import pytest
from helpers import SAMPLES, TABLES, after, variants

from parlour import envs, evaluation, policies
from parlour.scripts.commands.options import parse_rules

SAMPLE = SAMPLES / "policy_v1.onnx"


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_expert_plays_every_variant_and_beats_random_there(game, players):
    """On a tiny deck no choice matters, so a lead is asked only of the variants together."""
    scores = [
        evaluation.evaluate(game, "expert", "random", players, deals=400, **rules.changed)
        for rules in variants(game, players, 4)
    ]
    assert [score.games for score in scores] == [round(400 / score.par) for score in scores]
    assert scores[0].interval[0] > scores[0].par
    assert sum(score.win_rate - score.par for score in scores[1:]) > 0


@pytest.mark.parametrize(
    ("game", "players", "options"),
    [
        ("happy_families", 2, {"hand_size": 4, "next_turn": "asked"}),
        ("happy_families", 6, {"teams": True, "tiebreak": "replay"}),
        ("happy_families", 7, {"fishing_penalty": True, "hand_size": 3, "open_memory": True}),
        ("sept_familles", 3, {"lucky_draw": True, "roles": list("abcdef")}),
        ("sept_familles", 6, {"hand_size": 2, "families": list("ABCDEFG"), "stall_limit": 500}),
        ("sevens", 3, {"start": "7D"}),
        ("sevens", 6, {"start": "domino", "hands": 3}),
    ],
)
def test_the_champion_beats_random_under_the_options_of_its_day(game, players, options):
    score = evaluation.evaluate(game, "champion", "random", players, deals=30, **options)
    assert score.interval[0] > score.par


@pytest.mark.parametrize(
    ("game", "players", "options"),
    [
        ("happy_families", 8, {}),
        ("happy_families", 4, {"teams": True}),
        ("happy_families", 3, {"fishing_penalty": True, "replacements": True}),
        ("sept_familles", 4, {"hand_size": "all"}),
        ("happy_families", 2, {"replacements": False}),
        ("happy_families", 4, {"lucky_draw": True, "fishing_penalty": True}),
        ("happy_families", 4, {"families": ["O'Neil, Jr", "$(reboot)", "パン", "7"], "roles": 3}),
        ("sept_familles", 4, {"open_memory": False}),
        ("sevens", 4, {"ranks": [*"23456789", "10", *"JQKA"]}),
        ("sevens", 4, {"start": "any_seven", "scoring": "pips"}),
        ("sevens", 4, {"start": "5D"}),
        ("sevens", 4, {"suits": 2}),
    ],
)
def test_elsewhere_its_refusal_gives_the_command_that_trains_a_policy(game, players, options):
    with pytest.raises(envs.ParlourError, match="parlour train") as refusal:
        policies.load("champion", game, players, **options)
    words = shlex.split("parlour" + str(refusal.value).partition(": parlour")[2])
    assert words[:5] == ["parlour", "train", game, "--players", str(players)]
    assert set(words[5::2]) <= {"--rule"}
    assert envs.Rules.of(game, players, **parse_rules(words[6::2])) == envs.Rules.of(
        game, players, **options
    )


@pytest.mark.parametrize(
    ("game", "floor"), [("happy_families", 0.55), ("sept_familles", 0.45), ("sevens", 0.265)]
)
def test_the_champion_beats_the_card_counter(game, floor):
    assert (
        evaluation.evaluate(game, "champion", deals=4000 if game == "sevens" else 500).win_rate
        > floor
    )


def test_temperature_varies_and_weakens_play():
    game = envs.new_game("happy_families", seed=0)
    position = game.position(game.seat)
    cold, hot = (policies.load("champion", "happy_families", seed=0, temperature=t) for t in (0, 5))
    assert len({str(cold.move(position)) for _ in range(20)}) == 1
    assert len({str(hot.move(position)) for _ in range(20)}) > 5
    assert evaluation.evaluate("happy_families", hot, cold, deals=500).interval[1] < 0.25


def test_sampling_follows_the_probabilities():
    bot, game = (
        policies.load("champion", "happy_families", seed=0, temperature=2),
        after(5, "happy_families"),
    )
    seen = game.observe(game.seat, envs.layout_of(game.rules))
    actions = bot.act(*(np.tile(part, (4000, 1)) for part in seen.values()))
    chances = [
        option["probability"] for option in bot.advise(game.position(game.seat))["probabilities"]
    ]
    np.testing.assert_allclose(
        np.bincount(actions, minlength=132)[seen["action_mask"] == 1] / 4000, chances, atol=0.025
    )


@pytest.mark.parametrize("name", ["expert", "champion", "search", SAMPLE])
def test_bots_survive_pickling(name):
    bot, game = policies.load(name, "sevens", seed=0), after(9, "sevens")
    assert pickle.loads(pickle.dumps(bot)).advise(game.position(game.seat)) == bot.advise(
        game.position(game.seat)
    )
