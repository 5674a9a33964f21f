"""The belief networks: what they deduce, what they may see, and where their files play."""

import numpy as np
import pytest
import torch

from parlour import envs, evaluation, policies, training
from parlour.training.networks.base import parts_of
from parlour.training.networks.bot import TorchBot
from parlour.training.networks.events import HIT, KNOCK, PLAY, events_of
from parlour.training.ppo.histories import corrupt

ASKING = [
    envs.Rules.of("happy_families"),
    envs.Rules.of("happy_families", 2),
    envs.Rules.of("happy_families", 8, families=15, teams=True),
    envs.Rules.of("happy_families", 3, families=3, roles=2, hand_size=1),
    envs.Rules.of("sept_familles", 5, families=10, lucky_draw=True, next_turn="asked"),
]
SEVENS = [
    envs.Rules.of("sevens"),
    envs.Rules.of("sevens", 2, suits=1, ranks=["6", "7", "8"]),
    envs.Rules.of("sevens", 8, start="domino", hands=2),
    envs.Rules.of("sevens", 3, suits=2, start="any_seven"),
]


def played(rules, size=64):
    """Games of `expert` at every stage."""
    batch = envs.Batch(rules, size, 0, "events")
    expert = policies.loading.load_for("expert", rules, seed=0)
    batch.reset()
    for move in range(2 * size):
        rows = np.arange(move // 2, size)
        batch.step(expert.choose(batch, rows)[0], rows)
    return batch


def network_for(rules, encoding="events", length=None):
    torch.manual_seed(0)
    return training.network_of(envs.layout_of(rules, encoding, length), 16)


def as_graph(network, observations):
    """Its outputs as its policy file works them out."""
    twin = network.for_layout(network.layout)
    twin.is_graph = True
    with torch.no_grad():
        return twin(torch.as_tensor(observations))


@pytest.mark.parametrize("rules", ASKING + SEVENS, ids=str)
@pytest.mark.parametrize("encoding", ["events", "history", "hand"])
def test_compiled_features_give_the_outputs_of_the_graphs(rules, encoding):
    network = network_for(rules, encoding)
    observations, masks = played(rules).observe(None, network.layout)
    if encoding == "events":
        generator = torch.Generator().manual_seed(0)
        corrupt(torch.from_numpy(observations), network.layout, 0.6, generator)
    graph = as_graph(network, observations)
    in_torch, frozen = TorchBot(network), TorchBot(network)
    frozen.freeze()
    for bot in (in_torch, frozen):
        logits, values, _ = bot.predict(observations, masks)
        np.testing.assert_allclose(logits[masks > 0], graph.logits[masks > 0], atol=1e-3)
        np.testing.assert_allclose(values, graph.value, atol=1e-3)
    belief = graph.belief
    assert belief.min() >= 0
    assert belief.sum(1).max() < 1.001


@pytest.mark.parametrize("rules", [ASKING[-1], SEVENS[0]], ids=str)
def test_history_is_read_as_the_same_events(rules):
    batch, found = played(rules), []
    kinds = range(HIT, PLAY) if rules in ASKING else range(PLAY, KNOCK + 1)
    for encoding in ("history", "events"):
        network = network_for(rules, encoding, 32)
        observations = torch.from_numpy(batch.observe(None, network.layout)[0])
        found.append(events_of(parts_of(observations, network.layout), network.shape, kinds))
    assert found[0].any()
    assert torch.equal(*found)


@pytest.mark.parametrize("rules", ASKING + SEVENS, ids=str)
@pytest.mark.parametrize("length", [6, 128])
def test_an_untrained_belief_is_sure_only_of_what_is_true(rules, length):
    batch, network = played(rules), network_for(rules, "events", length)
    observations = torch.from_numpy(batch.observe(None, network.layout)[0])
    belief, hands = as_graph(network, observations).belief.numpy(), batch.hands()
    assert (belief[:, 0] == hands[:, 0]).all()
    assert hands[belief > 0.999].all()
    assert not hands[belief < 0.001].any()
    assert np.abs(belief.sum(2) - hands.sum(2)).mean() < 0.1


def test_counting_finds_the_cards_that_the_engine_is_sure_of():
    rules = ASKING[0]
    batch, network = played(rules, 128), network_for(rules)
    knowledge = envs.layout_of(rules, "knowledge")
    sure = knowledge.split(batch.observe(None, knowledge)[0])["chance"] == 1
    belief = as_graph(network, batch.last.observation).belief.numpy()
    assert sure.sum() > 50
    assert (belief[sure] > 0.95).mean() > 0.97


@pytest.mark.parametrize("rules", [ASKING[0], ASKING[-1], SEVENS[0]], ids=str)
def test_unseen_cards_change_the_loss_alone(rules):
    game, network = envs.Game(rules, seed=1), network_for(rules)
    novice = policies.loading.load_for("novice", rules, 0)
    for _ in range(14):
        game.play(novice.move(game.position(game.seat)))
    deals = envs.read_position(game.position(game.seat)).sample_deals(40, seed=0)
    results = []
    for index in (0, 39):
        seen = deals.game(index).observe(game.seat, network.layout)["observation"][None]
        hands = torch.from_numpy(np.roll(deals.hands[index], -game.seat, 0)[None] > 0)
        outputs, graph = network(torch.from_numpy(seen)), as_graph(network, seen)
        results.append(([*outputs, *graph, graph.belief], outputs.belief_loss(hands)))
    (first, first_loss), (second, second_loss) = results
    assert all(map(torch.equal, first, second))
    assert first_loss != second_loss


@pytest.mark.parametrize("tables", [ASKING[:4], SEVENS], ids=["asking", "sevens"])
def test_one_file_plays_any_deck_and_table(tables, tmp_path):
    main = tables[0]
    run = training.train(
        main.game, out=tmp_path, encoding="events", steps=1000, games=64, threads=1, checks=1,
        check_deals=1, tables=[{"players": "2-8"}], fits_any_rules=True, quiet=True,
    )  # fmt: skip
    for rules in tables:
        result = evaluation.evaluate(
            rules.game, run, "random", rules.players, deals=2, **rules.changed
        )
        assert result.games >= 4
        assert result.stalled == 0


@pytest.mark.parametrize("length", [1, 4])
def test_a_short_memory_does_not_ask_in_circles(length):
    rules = envs.Rules.of("happy_families", families=5)
    bot = TorchBot(network_for(rules, "events", length))
    assert evaluation.evaluate(rules.game, bot, bot, deals=8, families=5).stalled == 0
