import contextlib
import shutil

import numpy as np
import pytest
import torch
from helpers import SAMPLES
from torch import nn

from parlour import envs, policies, training
from parlour.training.checkpoint import load_checkpoint
from parlour.training.networks.base import Outputs
from parlour.training.networks.factory import network_for
from parlour.training.ppo.ppo import PPO
from parlour.training.recipe import Recipe

HAND = envs.layout_of(envs.Rules.of("sevens"), "hand")
SMALL = {"games": 64, "rollout_steps": 8, "checks": 1, "check_deals": 1, "quiet": True}


def learner_of(game, module=None, **settings):
    torch.manual_seed(0)
    small = {"game": game, "games": 64, "threads": 1, "width": 16, "rollout_steps": 8}
    recipe = Recipe.model_validate(small | settings)
    learner = PPO(recipe, network_for(recipe, module), 0)
    learner.take_snapshot()
    return contextlib.closing(learner)


def test_many_tables_are_met_as_often_as_their_weights_ask():
    tables = [{"players": 4, "weight": 15}, {"players": [3, 5, 6, 7, 8], "weight": 5}]
    with learner_of("sevens", tables=tables, games=160, threads=2) as learner:
        assert learner.iterate(0)[0] == 160 * 8
        steps = {a.collector.rules.players: a.collector.moves for a in learner.actors[1]}
    moves = 8 + 16  # The rollout, and the moves that its advantages look ahead to.
    assert steps == {4: 60 * moves, **dict.fromkeys([3, 5, 6, 7, 8], 4 * moves)}


def test_the_log_tells_how_far_the_policy_moved_and_how_much_the_value_explains():
    with learner_of("happy_families", learning_rate=1e-9, rollout_steps=40) as learner:
        still = learner.iterate(0)[1]
    with learner_of("happy_families", learning_rate=1e-2, rollout_steps=40) as learner:
        moving = [learner.iterate(0)[1] for _ in range(8)]
    assert abs(still["approx_kl"]) < 1e-6 < 1e-4 < moving[-1]["approx_kl"]
    assert max(still["explained_variance"], 0.3) < moving[-1]["explained_variance"] < 1


def test_a_corrupted_history_is_learnt_from_as_it_was_played():
    settings = {"encoding": "events", "damaged_histories": 1, "learning_rate": 1e-9}
    with learner_of("happy_families", rollout_steps=30, **settings) as learner:
        assert abs(learner.iterate(0)[1]["approx_kl"]) < 1e-6


def test_past_selves_play_the_weights_of_a_snapshot():
    def moves(sign):
        with learner_of("sevens", opponents={"past": 1}, learning_rate=1e-9) as learner:
            learner.past_weights()["half_out.weight"] *= sign * 100
            learner.iterate(0)
            return learner.actors[0][0].collector.batch.hands().tolist()

    assert moves(1) == moves(1) != moves(-1)


@pytest.mark.parametrize(("teacher", "encoding"), [("champion", "hand"), ("expert", "knowledge")])
def test_a_student_draws_near_its_teacher_in_any_encoding(teacher, encoding):
    settings = {"teacher": teacher, "teacher_fade": (0.5, 0.5), "learning_rate": 1e-2}
    with learner_of("sevens", encoding=encoding, games=256, **settings) as learner:
        losses = [learner.iterate(0)[1]["teacher_loss"] for _ in range(40)]
        late = learner.iterate(0.6)[1]
    assert np.mean(losses[-6:]) < 0.8 * np.mean(losses[:6])
    assert "teacher_loss" not in late


def test_a_teacher_teaches_only_where_it_fits():
    tables = [{"vary": {"scoring": ["cards", "pips"], "suits": [4, 3]}}]
    with learner_of("sevens", teacher="champion", tables=tables) as learner:
        learner.iterate(0)
        samples = {a.collector.rules.actions: a.rollout.extras for a in learner.actors[0]}
    assert set(samples[52]["teacher_probs"].sum(1).round(4)) == {0, 1}
    assert "teacher_probs" not in samples[39]


def seating_of(actor):
    """Games x seats: a bot's number, or less than 0 for the learner."""
    return actor.collector._lineup.seated


def test_an_opponent_sits_only_at_the_tables_that_it_fits():
    tables = [{}, {"rules": {"scoring": "pips"}}, {"rules": {"suits": 3}, "weight": 2}]
    with learner_of("sevens", opponents={"champion": 1}, tables=tables) as learner:
        mixed, other_deck = (seating_of(actor) for actor in learner.actors[0])
    assert (mixed[:16] >= 0).any(1).all()
    assert (mixed[16:] < 0).all()
    assert (other_deck < 0).all()


@pytest.mark.parametrize("players", [4, 6, 8])
def test_the_learner_plays_one_whole_team(players):
    settings = {"players": players, "rules": {"teams": True}, "opponents": {"expert": 1}}
    with learner_of("sept_familles", **settings) as learner:
        assert np.isfinite(learner.iterate(0)[1]["value_loss"])
        learning = seating_of(learner.actors[0][0]) < 0
    teams = {(True, False) * (players // 2), (False, True) * (players // 2)}
    assert set(map(tuple, learning.tolist())) == teams


class OwnHand(nn.Linear):
    """It believes only in its own cards, which the true hands must bear out."""

    def forward(self, observations):
        def loss(hands):
            assert torch.equal(hands[:, 0].float(), HAND.split(observations)["hand"])
            return (self.guess - hands.sum((1, 2)).float().mean()).square()

        return Outputs(super().forward(observations), belief_loss=loss)


@pytest.mark.parametrize("weight", [0, 3])
def test_true_hands_reach_a_networks_belief_loss(weight):
    module = OwnHand(HAND.width, 52)
    module.guess = nn.Parameter(torch.tensor(0.0))
    with learner_of("sevens", module, encoding="hand", belief_weight=weight) as learner:
        assert learner.iterate(0)[1]["belief_loss"] > 0
    assert (module.guess > 0) == (weight > 0)


def test_the_order_of_a_parameters_memory_does_not_change_its_update():
    def trained(arrange):
        torch.manual_seed(0)
        module = nn.Linear(HAND.width, 52)
        module.weight = nn.Parameter(arrange(module.weight.detach()))
        with learner_of("sevens", module, encoding="hand") as learner:
            learner.iterate(0)
        return module.weight

    transposed = trained(lambda weight: weight.T.contiguous().T)
    torch.testing.assert_close(transposed, trained(torch.clone), atol=1e-5, rtol=0)


class Unusual(nn.Module):
    def __init__(self):
        super().__init__()
        self.normed = nn.utils.weight_norm(nn.Linear(HAND.width, 52))
        self.frozen = nn.Linear(52, 52).requires_grad_(False)
        self.first, self.second = nn.Linear(52, 52), nn.Linear(52, 52)
        self.second.weight = self.first.weight
        self.pretrained, self.running = nn.BatchNorm1d(52).eval(), nn.BatchNorm1d(52)
        self.sparse = nn.Embedding(2, 52, sparse=True)
        self.precise = nn.Parameter(torch.ones(52, dtype=torch.float64))
        self.unused = nn.Parameter(torch.ones(3, dtype=torch.bfloat16))
        self.count = nn.Parameter(torch.tensor(2), requires_grad=False)

    def forward(self, observations):
        hidden = self.normed(observations) + self.sparse(observations[:, 0].long())
        hidden = self.running(self.pretrained(self.frozen(hidden)))
        if self.training:
            self.kept = hidden
        logits = self.second(self.first(hidden)) * self.precise / self.count
        return {"logits": logits, "value": hidden[:, :1]}


@pytest.mark.filterwarnings("ignore:.*weight_norm")
def test_a_module_is_trained_and_saved_as_it_is_written(tmp_path):
    module = Unusual()
    before = {name: weight.clone() for name, weight in module.state_dict().items()}
    settings = SMALL | {"network": module, "out": tmp_path, "threads": 2, "encoding": "hand"}
    training.train("sevens", steps=4000, opponents={"self": 1, "past": 1}, **settings)
    run = training.train("sevens", steps=6000, resume=True, **settings)
    same = {name for name, weight in module.state_dict().items() if weight.equal(before[name])}
    statistics = ("running_mean", "running_var", "num_batches_tracked")
    assert same == {"frozen.weight", "frozen.bias", "unused", "count"} | {
        f"pretrained.{name}" for name in statistics
    }
    assert module.second.weight is module.first.weight
    assert [name for name, layer in module.named_modules() if not layer.training] == ["pretrained"]
    seen = envs.Batch(HAND.rules, 5, 0, "hand").reset().observation
    logits = module.eval()(torch.tensor(seen))["logits"].detach()
    np.testing.assert_allclose(policies.load(run).outputs(["logits"], seen)[0], logits, atol=1e-4)


def test_a_module_with_nothing_to_train_is_refused():
    with pytest.raises(envs.ParlourError, match="no parameter that can be trained"):
        learner_of("sevens", nn.Linear(HAND.width, 52).requires_grad_(False), encoding="hand")


@pytest.mark.parametrize(
    ("sample", "game", "module"),
    [("belief", "happy_families", None), ("module", "sevens", nn.Linear(HAND.width, 52))],
)
def test_a_checkpoint_of_release_0_2_resumes(sample, game, module, tmp_path):
    shutil.copy(SAMPLES / f"checkpoint_v1_{sample}.npz", tmp_path / "checkpoint.npz")
    progress, before = load_checkpoint(tmp_path / "checkpoint.npz")
    training.train(
        game, out=tmp_path, network=module, resume=True, steps=progress.steps + 1000, quiet=True
    )
    after = load_checkpoint(tmp_path / "checkpoint.npz")[1]
    assert {name for name in after if not name.startswith("best/")} == before.keys()
    assert after["adam0/step"] > before["adam0/step"]
    for name in (name for name in before if name.startswith(("weights", "past"))):
        np.testing.assert_allclose(after[name], before[name], atol=0.05)


@pytest.mark.slow
def test_training_against_a_strong_policy_from_its_own_weights_does_not_wear_it_down():
    result = training.exploit("sept_familles", "grandmaster-v1", deals=3000, steps=2_500_000)
    assert result.gain > -0.005
