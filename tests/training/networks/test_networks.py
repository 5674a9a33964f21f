import pytest
import torch
from helpers import variants

from parlour import envs, training


@pytest.mark.parametrize("game", envs.GAMES)
def test_compiled_features_equal_those_in_the_policy_file(game):
    for rules in variants(game, 3, 4) + variants(game, 6, 4):
        batch = envs.Batch(rules, 32, 0, redeal=False)
        step, network = batch.reset(), training.network_of(batch.layout)
        for move in range(120):
            if move % 17 == 0:
                for quick, exact in zip(
                    network.prepare_quickly(step.observation),
                    network.prepare(torch.tensor(step.observation)),
                    strict=True,
                ):
                    torch.testing.assert_close(quick, exact)
            step = batch.step(batch.random_actions())
