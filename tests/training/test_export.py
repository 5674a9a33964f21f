import numpy as np
import pytest
import torch
from torch import nn

from parlour import envs, policies
from parlour.policies.policy_file import Metadata
from parlour.training.export import export

RULES = envs.Rules.of("sevens")
LAYOUT = envs.layout_of(RULES, "hand")


def saved(module, path):
    export(module, path, RULES, LAYOUT, Metadata.of([RULES], LAYOUT))
    return policies.load(path)


def opening(size):
    return envs.Batch(RULES, size, 0, "hand").reset()


class Changed(nn.Linear):
    def __init__(self, change):
        super().__init__(LAYOUT.width, 52)
        self.change = change

    def forward(self, observations):
        return self.change(super().forward(observations))


def test_a_module_that_branches_on_a_size_goes_to_the_other_exporter(tmp_path):
    module = Changed(lambda logits: -logits if logits.shape[1] % 2 else logits)
    step = opening(5)
    np.testing.assert_allclose(
        saved(module, tmp_path / "p.onnx").scores(step.observation, step.action_mask),
        module(torch.tensor(step.observation)).detach(),
        atol=1e-5,
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda logits: logits + torch.rand_like(logits), "differ in their logits"),
        (lambda logits: logits[:, :, None].squeeze(), "differ in their logits"),  # For one row.
        (lambda logits: -logits if logits.max() > 99 else logits, "branches on a tensor"),
        (lambda logits: logits * torch.nan, "not numbers"),
        (lambda logits: logits[:, :5], "52 logits a row"),
    ],
)
def test_a_file_that_would_not_play_as_its_module_is_never_written(tmp_path, change, reason):
    with pytest.raises(envs.ParlourError, match=reason):
        saved(Changed(change), tmp_path / "p.onnx")
    assert not list(tmp_path.iterdir())


class Remembering(nn.GRUCell):
    state_shape = (52,)

    def forward(self, observations, state):
        state = super().forward(observations, state)
        return 2 * state, state


def test_a_module_with_a_state_becomes_a_bot_with_memory(tmp_path):
    module, step = Remembering(LAYOUT.width, 52), opening(5)
    bot, expected = saved(module, tmp_path / "p.onnx"), torch.zeros(5, 52)
    state = bot.initial_state(5)
    for _ in range(3):
        _, state = bot.act(step.observation, step.action_mask, state)
        _, expected = module(torch.tensor(step.observation), expected)
    np.testing.assert_allclose(state, expected.detach(), atol=1e-5)
