import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import variants

from parlour import envs, policies, training
from parlour.training.networks.factory import table_with_deck

DECKS = {
    "happy_families": [(2, 2), (2, 6), (15, 2), (15, 4), (10, 6)],
    "sept_familles": [(3, 3), (12, 5)],
    "sevens": [(1, 3), (4, 3), (1, 13), (3, 10), (4, 13)],
}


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
        seen, _ = positions(rules)
        network = training.network_of(envs.layout_of(rules))
        torch.testing.assert_close(
            network.prepare_quickly(seen), network.prepare(torch.tensor(seen)), msg=str(rules)
        )


IN_BOUNDS = """
import numba, numpy as np, pytest
from parlour import envs, training
from parlour.training.networks import asking_features
for key, seen in np.load("seen.npz").items():
    training.network_of(envs.layout_of(envs.Rules(*eval(key)))).prepare_quickly(seen)
with pytest.raises(IndexError):
    asking_features.held_families(np.zeros((1, 3), np.float32), 0, 2, np.zeros((1, 2), bool))
"""


def test_compiled_features_stay_in_bounds(tmp_path):
    tables = [rules for game in DECKS for rules in tables_of(game)]
    seen = {repr((r.game, r.players, r.changed)): next(positions(r, 4)) for r in tables}
    np.savez(tmp_path / "seen.npz", **seen)
    checking = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    subprocess.run([sys.executable, "-c", IN_BOUNDS], cwd=tmp_path, env=checking, check=True)


@pytest.mark.parametrize("game", DECKS)
def test_observations_of_another_width_are_refused(game):
    layout = envs.layout_of(envs.Rules.of(game))
    for width in (0, layout.width - 1, layout.width + 5 * layout.seat_width):
        with pytest.raises(envs.ParlourError, match=f"batch x {layout.width}"):
            training.network_of(layout).prepare_quickly(np.zeros((2, width), np.float32))


@pytest.mark.parametrize("game", DECKS)
def test_one_run_trains_at_every_corner_and_its_file_plays_decks_it_never_met(game, tmp_path):
    tables = tables_of(game)
    met = [{"players": rules.players, "rules": rules.changed} for rules in tables[::2]]
    small = {"games": 64, "threads": 1, "width": 8, "checks": 1, "check_deals": 2, "quiet": True}
    run = training.train(game, out=tmp_path, tables=met, steps=1, fits_any_rules=True, **small)
    file = policies.load(run).file
    assert file.metadata.decks is None
    network = training.network_of(envs.layout_of(tables[0]), 8)
    network.load_state_dict(
        {key: torch.tensor(file.weights()[f"network.{key}"]) for key in network.state_dict()}
    )
    for rules in tables:
        if rules.players in file.metadata.players:
            seen, masks = positions(rules, 2)
            np.testing.assert_allclose(
                policies.load(run, players=rules.players, **rules.changed).scores(seen, masks),
                network.at(envs.layout_of(rules))(torch.tensor(seen))[0].detach(),
                atol=1e-3,
            )
