"""What every loaded bot offers."""

import bots
import numpy as np
import pytest
from helpers import SAMPLES, after

from parlour import envs, policies

REMEMBERS = SAMPLES / "policy_v2.onnx"


@pytest.mark.parametrize(
    ("policy", "own"),
    [("champion", "knowledge"), ("easy", "events"), (bots.LowestInBatches, "history")],
)
def test_act_names_the_encoding_that_it_needs(policy, own):
    bot = policies.load(policy, "sevens")
    for encoding in envs.ENCODINGS:
        step = envs.batch("sevens", 3, seed=0, encoding=encoding).reset()
        if encoding == own:
            assert step.action_mask[range(3), bot.act(step.observation, step.action_mask)].all()
        else:
            with pytest.raises(envs.ParlourError, match=f"encoding='{own}'"):
                bot.act(step.observation, step.action_mask)


@pytest.mark.parametrize(
    ("policy", "state", "reason"),
    [
        ("expert", None, "reads no observations"),
        ("search", None, "reads no observations"),
        (bots.Lowest, None, "reads no observations"),
        ("champion", np.zeros((2, 1)), "takes no state"),
        (REMEMBERS, None, "takes a state"),
    ],
)
def test_act_says_what_kind_of_bot_it_is(policy, state, reason):
    bot = policies.load(policy, "sevens")
    step = envs.batch("sevens", 2, seed=0, encoding=bot.encoding).reset()
    with pytest.raises(envs.ParlourError, match=reason):
        bot.act(step.observation, step.action_mask, state)


def test_a_seed_for_a_loaded_bot_seeds_a_copy():
    def moves(bot):
        return [bot.move(game.position(game.seat)) for _ in range(10)]

    game = after(3, "happy_families")
    loaded, one, two = (policies.load("random", "happy_families", seed=seed) for seed in (1, 1, 2))
    assert moves(policies.load(loaded, "happy_families", seed=2)) == moves(two)
    assert moves(loaded) == moves(one)


def test_a_temperature_is_kept_as_given_and_only_when_a_network_is_loaded():
    level = policies.load("easy", "sevens", temperature=0.5)
    assert (level.temperature, policies.load("expert", "sevens").temperature) == (0.5, 0)
    with pytest.raises(envs.ParlourError, match="'easy' is already loaded"):
        policies.load(level, "sevens", temperature=1)


@pytest.mark.parametrize("policy", ["expert", "champion", REMEMBERS, bots.Remembering, bots.Lowest])
def test_a_teacher_gives_a_batch_the_probabilities_that_it_advises(policy):
    bot, batch = policies.load(policy, "sevens"), envs.batch("sevens", 4, seed=0, keep_events=True)
    batch.reset()
    for _ in range(20):
        masks = batch.step(batch.random_actions()).action_mask != 0
    taught = bot.probabilities(batch, np.arange(4))
    for row, position in enumerate(batch.positions()):
        advised = [option["probability"] for option in bot.advise(position)["probabilities"]]
        assert taught[row, masks[row]] == pytest.approx(advised, abs=1e-4)
    assert not taught[~masks].any()
