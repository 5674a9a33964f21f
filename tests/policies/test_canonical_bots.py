"""Bots that read and act in the canonical order play the same moves by every route."""

from dataclasses import replace

import graphs
import numpy as np
import pytest

from parlour import envs, policies
from parlour.policies.policy_file import PolicyFile


def assert_plays_as_in_its_env(bot, act, moves=40):
    """`act` plays every seat of a canonical env, and the bot the same game without the order."""
    game = bot.rules.game
    env = envs.make(game, encoding=bot.encoding, canonical=True)
    batch = envs.batch(game, 1, encoding=None, keep_events=True)
    env.reset(seed=3)
    batch.reset(deals=[3])
    for _ in range(moves):
        seat, seen = env.game.seat, env.last()[0]
        position, (action,) = env.game.position(seat), bot.choose(batch, np.array([0]))[0]
        env.step(act(seat, seen["observation"][None], seen["action_mask"][None])[0])
        assert bot.move(position) == env.game.moves[-1] == bot.rules.move_of(action, seat)
        advised = [one["probability"] for one in bot.advise(position)["probabilities"]]
        weighed = bot.probabilities(batch, np.array([0]))[0]
        assert weighed[batch.last.action_mask[0] > 0] == pytest.approx(advised)
        batch.step([action])


@pytest.mark.parametrize("encoding", envs.ENCODINGS)
@pytest.mark.parametrize("game", envs.GAMES)
def test_a_file_plays_as_it_does_in_its_env(tmp_path, game, encoding):
    layout = envs.layout_of(envs.Rules.of(game), encoding, canonical=True)
    bot = policies.load(graphs.linear(tmp_path / "mine.onnx", layout))
    assert bot.canonical and bot.layout == layout
    assert_plays_as_in_its_env(bot, lambda _, *seen: bot.act(*seen), moves=25)


class Digesting:
    encoding, canonical = "events", True

    def initial_state(self, count):
        return np.zeros(count, int)

    def act(self, observations, masks, state):
        state = (state + observations.astype(int) @ np.arange(observations.shape[1])) % 101
        return (masks * (1 + state[:, None] * np.arange(masks.shape[1]) % 101)).argmax(1), state


@pytest.mark.parametrize("game", envs.GAMES)
def test_so_does_a_users_bot_with_memory(game):
    def act(seat, observations, masks):
        actions, states[seat] = Digesting().act(observations, masks, states[seat])
        return actions

    states = np.zeros((4, 1), int)
    assert_plays_as_in_its_env(policies.load(Digesting, game), act, moves=20)


def test_a_file_says_its_order_so_that_no_release_misplays_it(tmp_path):
    layout = envs.layout_of(envs.Rules.of("sevens"), canonical=True)
    plain, canonical = (
        PolicyFile.read(graphs.linear(tmp_path / "a.onnx", one)).metadata
        for one in (replace(layout, canonical=False), layout)
    )
    assert (plain.version, canonical.version) == (2, 3)
    with pytest.raises(envs.ParlourError, match="version 2 of the canonical order"):
        policies.load(graphs.linear(tmp_path / "later.onnx", layout, canonical=2))


@pytest.mark.parametrize("policy", ["expert", "champion", "search", Digesting])
def test_no_bot_gives_plain_actions_to_a_canonical_batch(policy):
    batch = envs.batch("sevens", 2, canonical=True, keep_events=True)
    batch.reset()
    with pytest.raises(envs.ParlourError, match="canonical=True"):
        policies.load(policy, "sevens").choose(batch, np.arange(2))
