"""The graph defines a network, and the compiled code must agree with it or stand aside."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper

from parlour import envs, policies
from parlour.policies import networks
from parlour.policies.loading import load_for, shipped_file
from parlour.policies.policy_file import Metadata, write_policy
from parlour.training.export import export
from parlour.training.networks.factory import network_of

Rules = envs.Rules.of
ASKING_OPTIONS = {
    "next_turn": ["asked", "left"],
    "lucky_draw": [False, True],
    "fishing_penalty": [False, True],
    "open_memory": [False, True],
    "hand_size": [1, 3, 6, "all"],
    "teams": [False, False, True],
    "stall_limit": [30, 300],
    "families": range(1, 16),
    "roles": range(2, 7),
}
SEVENS_OPTIONS = {
    "start": ["7D", "domino", "any_seven"],
    "hands": [1, 3],
    "suits": [1, 2, 3, 4],
    "ranks": [None, ["6", "7", "8"], ["7", "8", "9", "10", "J"], ["2", "3", "4", "5", "6", "7"]],
}


def random_table(game, random, fits=lambda rules: True):
    options = SEVENS_OPTIONS if game == "sevens" else ASKING_OPTIONS
    while True:
        given = {
            name: values[random.integers(len(values))]
            for name, values in options.items()
            if name in Rules(game).spec.options and random.random() < 0.6
        }
        try:
            rules = Rules(game, int(random.integers(2, 9)), **given)
        except envs.ParlourError:
            continue
        if fits(rules):
            return rules


def positions(layout, random):
    """From every stage of games that mix good moves with random ones, which go on for long."""
    rules, seen = layout.rules, []
    batch = envs.Batch(rules, 6, int(random.integers(2**32)), None, layout.history_length)
    expert = load_for("expert", rules, 0)
    batch.reset()
    for move in range(200):
        if move % 25 == 0 or move < 3:
            seen.append(batch.observe(None, layout))
        actions = batch.random_actions()
        actions[:3] = expert.choose(batch, np.arange(3))[0]
        batch.step(actions)
    return map(np.concatenate, zip(*seen, strict=True))


def corrupted(observations, layout, random):
    """Histories that are cut, have gaps, or tell true events at other times and of other seats."""
    rows = observations.copy()
    for events in rows[:, layout.table["events"]].reshape(len(rows), -1, 4):
        harmed = random.random(len(events)) < random.random() / 2
        if random.random() < 0.5:
            events[harmed] = 0
        else:
            events[harmed] = events[random.integers(len(events), size=harmed.sum())]
            seats = events[harmed, 1:3]
            events[harmed, 1:3] = np.sign(seats) * random.integers(
                1, layout.players + 1, seats.shape
            )
        events[random.integers(2 * len(events)) :] = 0
    return rows


def assert_agrees(network, graph, observations, masks):
    found = network.outputs(observations, masks)
    names = sorted({"logits", "seat_value", "win_chance"} & graph.outputs)
    deck = network.layout.rules.deck.shape
    logits, *estimates = graph.run(names, deck, observation=observations)
    assert np.abs(found.logits - logits)[masks != 0].max() < 1e-4, network.layout.rules
    for ours, theirs in zip(found[1:], estimates, strict=False):
        assert np.abs(ours - theirs).max() < 1e-4, network.layout.rules


@pytest.mark.parametrize("game", ["happy_families", "sept_familles", "sevens"])
@pytest.mark.parametrize("name", ["champion", "grandmaster"])
def test_the_shipped_networks_agree_at_any_table_on_any_history(name, game):
    random, file = np.random.default_rng(0), shipped_file(name, game)
    for _ in range(12):
        rules = random_table(game, random, lambda rules: not file.metadata.misfit(rules))
        bot = load_for(name, rules)
        observations, masks = positions(bot.layout, random)
        assert_agrees(bot.network, bot.graph, observations, masks)
        if bot.encoding == "events":
            assert_agrees(
                bot.network, bot.graph, corrupted(observations, bot.layout, random), masks
            )


@pytest.mark.parametrize("game", ["sept_familles", "sevens"])
@pytest.mark.parametrize("encoding", ["knowledge", "events", "history", "hand"])
@pytest.mark.parametrize("width", [5, 150])
def test_what_training_exports_agrees_at_any_width(game, encoding, width, tmp_path):
    random, layout = np.random.default_rng(width), envs.layout_of(Rules(game), encoding, 7)
    torch.manual_seed(0)
    network = network_of(layout, width).eval()
    for weight in network.parameters():  # Some start too small to matter.
        weight.data += 0.2 * torch.randn_like(weight) / weight.shape[-1] ** 0.5
    if network.has_summary:
        network.add_win_head()
    tables = [Rules(game, players) for players in range(2, 7)]
    metadata = Metadata.of(tables, layout, any_rules=True, network=network.sizes)
    export(network, tmp_path / "policy.onnx", layout, metadata)
    for _ in range(3):
        rules = random_table(game, random, lambda rules: rules.players in metadata.players)
        bot = load_for(tmp_path / "policy.onnx", rules)
        assert_agrees(bot.network, bot.graph, *positions(bot.layout, random))


def test_an_app_may_allow_asks_outside_the_families_in_hand():
    bot = policies.load("grandmaster", "happy_families")
    observations, masks = positions(bot.layout, np.random.default_rng(0))
    assert_agrees(bot.network, bot.graph, observations, np.ones_like(masks))


def test_a_file_of_the_first_release_is_compiled_unless_it_holds_a_perceptron():
    samples = Path(__file__).parents[2] / "samples"
    bot = policies.load(samples / "policy_v1.onnx", "sevens")
    assert_agrees(bot.network, bot.graph, *positions(bot.layout, np.random.default_rng(0)))
    assert policies.load(samples / "policy_v1_perceptron.onnx", "sevens").network is None


@pytest.mark.parametrize("game", ["happy_families", "sevens"])
@pytest.mark.parametrize("name", ["champion", "grandmaster", "easy"])
def test_no_observation_takes_a_kernel_out_of_range(name, game):
    """The suite runs with bounds checks on, which would raise `IndexError`."""
    random, bot = np.random.default_rng(0), policies.load(name, game, 8 if game == "sevens" else 6)
    weights = {name.removeprefix("network."): weight for name, weight in bot.file.weights().items()}
    odd = [0, 1, 1, 2, 3, 5, 7, 8, 9, 59, 60, 61, 255, 256, -1, 0.5, 1e30, -np.inf, np.nan]
    for encoding in ["knowledge"] if name == "champion" else ["events", "history", "hand"]:
        layout = envs.layout_of(bot.rules, encoding, bot.history_length)
        network = networks.CompiledNetwork(layout, weights)
        for numbers in (odd, odd[:9], odd[:2], [1], [0], [np.nan]):
            observations = random.choice(np.float32(numbers), (16, layout.width))
            masks = random.integers(2, size=(16, bot.rules.actions))
            assert network.outputs(observations, masks).logits.shape == masks.shape
            assert len(networks.features(layout, observations)["table"]) == 16
            if layout == bot.layout and np.isfinite(numbers).all():
                assert masks[np.arange(16), bot.act(observations, masks)].all()


def saved(model, metadata, path):
    write_policy(path, model, metadata)
    return policies.load(path, "sevens")


@pytest.mark.parametrize("noted", [False, True], ids=["older file", "fingerprint noted"])
def test_a_graph_edited_for_one_rare_position_plays_as_edited(noted, tmp_path):
    file = shipped_file("grandmaster", "sevens")
    model = onnx.load_model_from_string(file.data)
    fingerprint = networks.fingerprint(model.graph) if noted else None
    metadata = file.metadata.model_copy(update={"fingerprint": fingerprint})
    unedited = saved(model, metadata, tmp_path / "unedited.onnx")
    assert unedited.network is not None

    observations, masks = positions(unedited.layout, np.random.default_rng(0))
    rare = np.flatnonzero(masks.sum(1) > 1)[-1]
    next(node for node in model.graph.node if "logits" in node.output).output[0] = "usual"
    model.graph.initializer.append(numpy_helper.from_array(observations[rare], "rare"))
    model.graph.initializer.append(numpy_helper.from_array(np.array([1]), "across"))
    model.graph.node.extend([
        helper.make_node("Sub", ["observation", "rare"], ["difference"]),
        helper.make_node("ReduceL1", ["difference", "across"], ["distance"]),
        helper.make_node("Cast", ["distance"], ["is_usual"], to=onnx.TensorProto.BOOL),
        helper.make_node("Neg", ["usual"], ["worst"]),
        helper.make_node("Where", ["is_usual", "usual", "worst"], ["logits"]),
    ])  # fmt: skip
    edited = saved(model, metadata, tmp_path / "edited.onnx")
    changed = edited.act(observations, masks) != unedited.act(observations, masks)
    assert np.flatnonzero(changed).tolist() == [rare]


def test_a_graph_that_differs_on_real_positions_plays_whatever_its_fingerprint(tmp_path):
    file = shipped_file("grandmaster", "sevens")
    model = onnx.load_model_from_string(file.data)
    next(node for node in model.graph.node if node.op_type == "Relu").op_type = "Abs"
    metadata = file.metadata.model_copy(update={"fingerprint": networks.fingerprint(model.graph)})
    assert saved(model, metadata, tmp_path / "edited.onnx").network is None
