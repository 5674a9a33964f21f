import contextlib

import numpy as np
import pytest
import torch

from parlour import envs, training
from parlour.training.networks.base import PlainNetwork
from parlour.training.networks.factory import network_for
from parlour.training.ppo.self_play import SelfPlay
from parlour.training.recipe import checked


def learner_of(game, network=None, **settings):
    torch.manual_seed(0)
    small = {"game": game, "games": 64, "threads": 1, "width": 16, "rollout_steps": 8}
    recipe = checked(small | settings)
    learner = SelfPlay(recipe, network or network_for(recipe, None), 0)
    learner.take_snapshot()
    learner.copying = recipe.copying(0)
    return contextlib.closing(learner)


def test_many_tables_are_met_as_often_as_their_weights_ask():
    tables = [{"players": 4, "weight": 15}, {"players": [3, 5, 6, 7, 8], "weight": 5}]
    with learner_of("sevens", tables=tables, rollout_steps=2) as learner:
        for _ in range(20):
            learner.iterate(1e-3, 0)
        steps = {a.collector.rules.players: a.collector.moves // 64 for a in learner._actors[0]}
    assert {players: count - 16 for players, count in steps.items()} == {
        4: 30,
        **dict.fromkeys([3, 5, 6, 7, 8], 2),
    }


@pytest.mark.parametrize(("teacher", "encoding"), [("champion", "hand"), ("expert", "knowledge")])
def test_a_student_draws_near_its_teacher_in_any_encoding(teacher, encoding):
    with learner_of("sevens", teacher=teacher, encoding=encoding, games=256) as learner:
        losses = [learner.iterate(1e-2, 0)[1]["teacher_loss"] for _ in range(40)]
        learner.copying = 0
        late = [learner.iterate(1e-2, 0)[1] for _ in range(3)][-1]
    assert np.mean(losses[-6:]) < 0.8 * np.mean(losses[:6])
    assert "teacher_loss" not in late


def test_a_teacher_teaches_only_where_it_fits(tmp_path):
    layout = envs.layout_of(envs.Rules.of("sevens"), "history", 64)
    module = torch.nn.Linear(layout.width, 52)
    path = str(training.save_policy(module, tmp_path / "p.onnx", "sevens", 4, "history", 64))
    tables = [{"players": "4-5", "vary": {"start": ["7H", "domino"]}}]
    with learner_of("sevens", teacher=path, tables=tables) as learner:
        four, five = (actor.collect(8, copying=True) for actor in learner._actors[0])
    taught = np.concatenate([minibatch.lessons.sum(1).round(4) for minibatch in four[4:]])
    assert set(taught) == {0, 1}
    assert all(minibatch.lessons is None for minibatch in five)
    with pytest.raises(envs.ParlourError, match="is for 4 players, not 5"):
        learner_of("sevens", teacher=path, players=5)


def test_an_opponent_sits_only_at_the_tables_that_it_fits():
    tables = [{"vary": {"scoring": ["cards", "pips"], "suits": [3, 4]}}]
    with learner_of("sevens", opponents={"champion": 1}, tables=tables) as learner:
        learner.iterate(1e-3, 0)
        met = {
            table
            for collector in (actor.collector for actor in learner._actors[0])
            for index, table in enumerate(collector._seating.tables)
            if (collector._lineup.seated[collector.tables == index] >= 0).any()
        }
    assert met == {envs.Rules.of("sevens")}
    with pytest.raises(envs.ParlourError, match="is for a deck of"):
        learner_of("sevens", opponents={"self": 1, "champion": 1}, rules={"suits": 3})


@pytest.mark.parametrize("players", [4, 6, 8])
def test_the_learner_plays_one_whole_team(players):
    settings = {"players": players, "rules": {"teams": True}, "opponents": {"expert": 1}}
    with learner_of("sept_familles", **settings) as learner:
        assert np.isfinite(learner.iterate(1e-3, 0)[1]["value_loss"])
        learning = learner._actors[0][0].collector._lineup.seated < 0
    teams = {(True, False) * (players // 2), (False, True) * (players // 2)}
    assert set(map(tuple, learning.tolist())) == teams


class OwnHand(PlainNetwork):
    """It believes only in its own cards, which the true hands must bear out."""

    def learn(self, features, hands):
        assert torch.equal(hands[:, 0].float(), self.parts(features)["hand"])
        return *self.think(features), (self.guess - hands.sum((1, 2)).float().mean()).square()


@pytest.mark.parametrize("weight", [0, 3])
def test_true_hands_reach_a_networks_belief_loss(weight):
    layout = envs.layout_of(envs.Rules.of("sevens"))
    network = OwnHand(layout, torch.nn.Linear(layout.width, 52), 8)
    network.guess = torch.nn.Parameter(torch.tensor(0.0))
    with learner_of("sevens", network, belief_weight=weight) as learner:
        assert learner.iterate(1e-2, 0)[1]["belief_loss"] > 0
    assert (network.guess > 0) == (weight > 0)
