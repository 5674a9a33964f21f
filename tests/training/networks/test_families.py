"""The networks that learn to remember, and what users' modules get alike."""

import contextlib

import numpy as np
import own_games
import pytest
import torch
from small_runs import TINY, resume, train
from torch import nn

from parlour import envs, policies, training
from parlour.training.layers import with_defaults
from parlour.training.networks.factory import MODULES, network_for
from parlour.training.ppo.ppo import PPO
from parlour.training.ppo.sequences import packed


def played(game, moves=40, size=32, **options):
    batch = envs.batch(game, size, seed=0, encoding="events", **options)
    step = batch.reset()
    for _ in range(moves):
        step = batch.step(batch.random_actions())
    return batch, torch.tensor(step.observation)


def learner_of(game, module=None, **settings):
    torch.manual_seed(0)
    recipe = with_defaults({"game": game, "games": 64, "threads": 1} | settings)
    learner = PPO(recipe, network_for(recipe, module), 0)
    learner.take_snapshot()
    return contextlib.closing(learner)


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_familys_sequence_is_its_latest_events_oldest_first(game):
    batch, seen = played(game)
    layer, roles = training.FamilyEvents(batch.layout, 1, length=5), batch.rules.deck.shape[1]
    nn.init.zeros_(layer.tokens.weight), nn.init.ones_(layer.ages.weight)
    ages = ((layer(seen)[:, :, 0].detach() + 1) * 2).exp().round() - 1
    parts, wanted = batch.layout.split(seen.numpy()), []
    for row, family in np.argwhere(parts["hand"].reshape(len(seen), -1, roles).any(2)):
        own = [
            age
            for age, (kind, _, _, card) in enumerate(parts["events"][row].reshape(-1, 4))
            if kind == 8 or (kind != 5 and card and (card - 1) // roles == family)
        ]
        wanted.append([*own, *[128] * 5][4::-1])
    assert ages.tolist() == wanted


def test_an_event_that_names_a_family_is_in_that_familys_sequence():
    with own_games.registered("go_fish"):
        batch, seen = played("go_fish")
        layer = training.FamilyEvents(batch.layout, 1, length=1)
        nn.init.zeros_(layer.tokens.weight), nn.init.ones_(layer.ages.weight)
        newest = (((layer(seen)[:, 0, 0].detach() + 1) * 2).exp().round() - 1).view(-1, 13)
    events = batch.layout.split(seen)["events"].unflatten(1, (-1, 4))
    asks = [(row, int(card) - 1) for row, (kind, *_, card) in enumerate(events[:, 0]) if kind > 9]
    assert asks
    for row, family in asks:
        assert (newest[row] == 0).nonzero().tolist() == [[family]]


@pytest.mark.parametrize("game", ["go_fish", pytest.param("tricks", marks=pytest.mark.slow)])
def test_a_users_game_trains_a_gru_that_rates_every_family(game):
    with own_games.registered(game), learner_of(game, network="gru", rollout_steps=2) as learner:
        assert np.isfinite(list(learner.iterate(0)[1].values())).all()
        assert learner.network(played(game, moves=3)[1]).logits.all()


@pytest.mark.parametrize("name", ["gru", "transformer"])
def test_renaming_the_families_renames_the_outputs(name):
    batch, seen = played("sept_familles", players=3)
    network, turned = MODULES[name](batch.layout, 16), seen.clone()
    parts = batch.layout.split(turned)
    parts["hand"][:] = parts["hand"].roll(6, 1)
    for part in ("laid", "face_up"):
        parts[part][:] = parts[part].roll(1, 2)
    kind, card = parts["events"][:, ::4], parts["events"][:, 3::4]
    card[:] = torch.where(kind == 5, card % 7 + 1, ((card + 5) % 42 + 1) * card.sign())
    before, after = network(seen), network(turned)
    torch.testing.assert_close(after["value"], before["value"])
    torch.testing.assert_close(after["belief"], before["belief"].roll(6, 2))
    logits = before["logits"].unflatten(1, (2, 42))
    torch.testing.assert_close(after["logits"], logits.roll(6, 2).flatten(1))


def test_the_gru_knows_nothing_at_first_and_learns_who_took_a_card():
    table = {"players": 3, "rules": {"families": 3}, "network": "gru", "games": 256}
    batch, seen = played("happy_families", 5, 256, players=3, families=3)
    kind, taker, _, card = (
        seen[:, batch.layout.table["events"]].long().unflatten(1, (-1, 4))[:, 1].T
    )
    holders = batch.hands()[np.arange(len(seen)), taker - 1, card - 1]
    rows = ((kind == 1) & (taker > 1) & torch.tensor(holders)).nonzero()[:, 0]

    def certainty(network):
        return network(seen).belief[rows, taker[rows] - 1, card[rows] - 1].mean()

    with learner_of("happy_families", **table) as learner:
        assert len(rows) > 2 and certainty(learner.network) < 0.7
        for _ in range(8):
            learner.iterate(0)
        assert certainty(learner.network) > 0.8


def test_a_gru_is_saved_and_fine_tuned(tmp_path):
    run = train(tmp_path, network=" GRU ", width=8)
    assert (run.recipe["network"], policies.load(run.policy).encoding) == ("gru", "events")
    recipe = with_defaults({"game": "sevens", "init": str(run.policy)})
    _, seen = played("sevens", 10)
    logits = policies.load(run.policy).outputs(["logits"], seen.numpy())[0]
    np.testing.assert_allclose(network_for(recipe, None)(seen).logits.detach(), logits, atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"network": "gur"}, "did you mean 'gru'"),
        ({"network": "gru", "encoding": "hand"}, "needs events"),
        ({"network": "gru", "canonical": True}, "plain order"),
        ({"network": "transformer", "width": 6}, "multiple of"),
        ({"network": "gru", "init": "grandmaster"}, "has the network counting"),
        ({"network": "no_such_module:Reader"}, "cannot make the network"),
        ({"network": "builtins:object"}, "must be a torch module"),
    ],
)
def test_a_network_that_cannot_be_made_is_refused_before_training(tmp_path, settings, words):
    with pytest.raises(envs.ParlourError, match=words):
        train(tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


class Believer(nn.Module):
    def __init__(self, layout, squash=torch.sigmoid):
        super().__init__()
        self.logits, self.belief = nn.Linear(layout.width, 52), nn.Linear(layout.width, 4 * 52)
        self.squash = squash

    def forward(self, seen):
        belief = self.squash(self.belief(seen)).unflatten(1, (4, 52))
        return {"logits": self.logits(seen), "belief": belief}


HAND = envs.layout_of(envs.Rules.of("sevens"), "hand")


def test_a_users_belief_learns_from_the_true_hands():
    def loss(weight):
        with learner_of("sevens", Believer(HAND), encoding="hand", belief_weight=weight) as learner:
            return [learner.iterate(0)[1]["belief_loss"] for _ in range(4)][-1]

    assert loss(3) < 0.8 * loss(0)


def test_a_belief_of_logits_is_refused_before_training(tmp_path):
    with pytest.raises(envs.ParlourError, match="chances from 0 to 1"):
        train(tmp_path / "run", network=Believer(HAND, nn.Identity()), encoding="hand")
    assert not (tmp_path / "run").exists()


class Counter(nn.Module):
    """The state is its number of moves so far, and a memory that only later moves read."""

    state_shape = (2,)

    def __init__(self, layout):
        super().__init__()
        self.write, self.read = nn.Linear(layout.width, 1), nn.Linear(2, 52)

    def forward(self, seen, state):
        return self.read(state), torch.cat([state[:, :1] + 1, self.write(seen)], 1)


def test_a_state_follows_its_seat_and_starts_afresh_with_each_hand():
    settings = {"encoding": "hand", "rules": {"hands": 2}, "rollout_steps": 130}
    with learner_of("sevens", Counter(HAND), **settings) as learner:
        (actor,) = learner.actors[0]
        actor.collect(0)
    held = HAND.split(actor.rollout.observations)["hand"].sum(1)
    assert (actor.rollout.extras["memory"][:, 0] == 13 - held).all()


def test_a_state_is_learnt_from_as_it_was_played_and_through_time():
    module = Counter(HAND)
    before = module.write.weight.clone()
    with learner_of("sevens", module, encoding="hand", learning_rate=1e-6) as learner:
        assert abs(learner.iterate(0)[1]["approx_kl"]) < 1e-6
    assert not torch.equal(module.write.weight, before)


def test_sequences_are_packed_longest_first():
    rows, sizes = packed(np.array([7, 1, 2, 3, 4, 5]), np.array([9, 2, 2, 2, 5, 5]))
    assert (rows.tolist(), sizes.tolist()) == ([1, 4, 7, 2, 5, 3], [3, 2, 1])


def test_a_network_named_by_its_module_is_trained_saved_with_its_state_and_resumed(tmp_path):
    run = train(tmp_path, network=f"{__name__}:Counter", encoding="hand", opponents={"past": 1})
    assert policies.load(run.policy).has_memory
    assert resume(tmp_path).steps == run.steps >= TINY["steps"]


def test_a_collector_tells_act_each_rows_game_and_seat():
    def act(observations, masks):
        told = {"games": collector.games, "seats": collector.seats, "starts": collector.starts}
        return masks.argmax(1), None, told

    collector = training.Collector("sevens", 8, "hand", seed=0)
    rollout = collector.collect(act, 120)
    assert (rollout.extras["games"] == rollout.games).all() and rollout.games.max() > 8
    assert (rollout.extras["seats"] == rollout.seats).all()
    assert (
        rollout.extras["starts"] == (HAND.split(rollout.observations)["hand"].sum(1) == 13)
    ).all()
