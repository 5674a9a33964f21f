import numpy as np
import pytest
import torch
from helpers import variants

from parlour import envs, policies, training
from parlour.training.networks.base import parts_of

DECKS = {
    "happy_families": [(2, 2), (2, 6), (15, 2), (15, 4), (10, 6)],
    "sept_familles": [(3, 3), (12, 5)],
    "sevens": [(1, 3), (4, 3), (1, 13), (3, 10), (4, 13)],
}


def table_with_deck(game, players, deck):
    if game != "sevens":
        return envs.Rules.of(game, players, families=deck[0], roles=deck[1])
    ranks = list(envs.Rules.of(game).deck.roles[: deck[1]])
    return envs.Rules.of(game, players, suits=deck[0], ranks=ranks, start="domino")


def tables_of(game):
    """The corners of the range, then random options."""
    corners = [
        table_with_deck(game, players, deck)
        for deck in DECKS[game]
        for players in (2, min(8, deck[0] * deck[1]))
    ]
    return corners + [rules for players in (3, 4, 8) for rules in variants(game, players, 4)]


def positions(rules, games=16):
    batch, seen = envs.Batch(rules, games, 0), []
    step = batch.reset()
    for move in range(70):
        if move % 13 == 0:
            seen.append((step.observation.copy(), step.action_mask.copy()))
        step = batch.step(batch.random_actions())
    return map(np.concatenate, zip(*seen, strict=True))


@pytest.mark.parametrize("game", DECKS)
def test_compiled_features_equal_those_in_the_policy_file(game):
    for rules in tables_of(game):
        seen, layout = torch.tensor(next(positions(rules))), envs.layout_of(rules)
        network = training.network_of(layout)
        torch.testing.assert_close(
            network.features(seen), network.torch_features(parts_of(seen, layout)), msg=str(rules)
        )


@pytest.mark.parametrize("encoding", ["knowledge", "events"])
def test_outputs_have_names_and_are_a_pair_too(encoding):
    batch = envs.batch("sevens", 3, seed=0, encoding=encoding)
    network = training.network_of(batch.layout)
    observations = torch.tensor(batch.reset().observation, requires_grad=True)
    outputs = network(observations)
    logits, value = outputs
    assert logits is outputs[0] is outputs.logits
    assert value is outputs[1] is outputs.value
    assert network.has_belief == (outputs.belief_loss is not None) == (encoding == "events")
    assert torch.autograd.grad(value.sum(), observations)[0].any()


@pytest.mark.parametrize("game", DECKS)
def test_observations_of_another_width_are_refused(game):
    layout = envs.layout_of(envs.Rules.of(game))
    for width in (0, layout.width - 1, layout.width + 5 * layout.seat_width):
        with pytest.raises(envs.ParlourError, match=f"batch x {layout.width}"):
            training.network_of(layout)(torch.zeros(2, width))


@pytest.mark.parametrize("game", DECKS)
def test_one_run_trains_at_every_corner_and_its_file_plays_decks_it_never_met(game, tmp_path):
    tables = tables_of(game)
    met = [{"players": rules.players, "rules": rules.changed} for rules in tables[::2]]
    small = {"games": 64, "threads": 1, "width": 8, "checks": 1, "check_deals": 2, "quiet": True}
    run = training.train(game, out=tmp_path, tables=met, steps=1000, fits_any_rules=True, **small)
    file = policies.load(run).file
    assert file.metadata.decks is None
    network = training.network_of(envs.layout_of(tables[0]), 8)
    network.load_state_dict(
        {key: torch.tensor(file.weights()[f"network.{key}"]) for key in network.state_dict()}
    )
    for rules in tables:
        if rules.players in file.metadata.players:
            seen, _ = positions(rules, 2)
            bot = policies.load(run, players=rules.players, **rules.changed)
            wanted = network.for_layout(envs.layout_of(rules))(torch.tensor(seen))[0].detach()
            np.testing.assert_allclose(bot.outputs(["logits"], seen)[0], wanted, atol=1e-3)
