import pickle

import numpy as np
import pytest
from helpers import ROOT, SAMPLES, TABLES, after, variants

from parlour import envs, evaluation, policies

SAMPLE = SAMPLES / "policy_v1.onnx"


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_every_built_in_bot_plays_every_variant(game, players):
    for rules in variants(game, players, 4):
        for bot, against in (("champion", "novice"), ("expert", "random")):
            score = evaluation.evaluate(game, bot, against, players, deals=20, **rules.changed)
            assert (
                score.win_rate > score.par or rules.option("stall_limit") in (1, 5) or rules.sevens
            )
            assert score.games == 20 * (2 if rules.option("teams") else players)


@pytest.mark.parametrize(
    ("game", "floor"), [("happy_families", 0.55), ("sept_familles", 0.45), ("sevens", 0.265)]
)
def test_the_champion_beats_the_card_counter(game, floor):
    assert (
        evaluation.evaluate(game, "champion", deals=4000 if game == "sevens" else 500).win_rate
        > floor
    )


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_champion_was_made_by_its_recipe(game):
    from parlour.training.recipe import Recipe, asked_settings, with_defaults

    made = policies.load("champion", game).file.metadata.recipe
    recipe = with_defaults(asked_settings(game, ROOT / "configs" / f"champion_{game}.toml", {}))
    assert recipe == Recipe(**{key: made[key] for key in made.keys() - {"steps_trained"}})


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
