import logging

import numpy as np
import pytest
import torch
from torch import nn

from parlour import envs, policies, training
from parlour.training.export import any_table

RULES = envs.Rules.of("sevens")
LAYOUT = envs.layout_of(RULES, "hand")


def saved(module, path):
    return policies.load(training.save_policy(module, path, LAYOUT))


def opening(size):
    return envs.Batch(RULES, size, 0, "hand").reset()


class Changed(nn.Linear):
    def __init__(self, change):
        super().__init__(LAYOUT.width, 52)
        self.change = change

    def forward(self, observations):
        return self.change(super().forward(observations))


@pytest.mark.parametrize(
    "change",
    [
        lambda logits: (-logits if logits.shape[1] % 2 else logits, logits.sum(1, keepdim=True)),
        lambda logits: {"value": logits.sum(1).double(), "logits": logits},
        lambda logits: (logits, logits.sum(1, keepdim=True).squeeze()),
    ],
    ids=["a value of batch x 1", "a dict", "a bare squeeze"],
)
def test_outputs_are_saved_in_the_documented_form(tmp_path, change):
    module, seen = Changed(change), opening(5).observation
    logits, values = saved(module, tmp_path / "p.onnx").outputs(["logits", "seat_value"], seen)
    wanted = nn.Linear.forward(module, torch.tensor(seen)).detach()
    np.testing.assert_allclose(logits, wanted, atol=1e-5)
    np.testing.assert_allclose(values, wanted.sum(1), atol=1e-4, strict=True)


def test_saving_leaves_the_modes_and_the_logging_level_alone(tmp_path):
    module = nn.Sequential(Changed(lambda logits: logits.round().bfloat16()), nn.Dropout().eval())
    logging.disable(logging.INFO)
    try:
        saved(module, tmp_path / "p.onnx")
        assert logging.root.manager.disable == logging.INFO
    finally:
        logging.disable(logging.NOTSET)
    assert [layer.training for layer in module.modules()] == [True, True, False]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda logits: logits + torch.rand_like(logits), "differ in their logits"),
        (lambda logits: logits[:, :, None].squeeze(), r"not \(52,\) for 1"),
        (lambda logits: -logits if logits.shape[0] > 99 else logits, "differ in their logits"),
        (lambda logits: {"policy": logits}, "a dict with 'logits'"),
        (lambda logits: (logits, logits), "its seat_value must be"),
        (lambda logits: -logits if logits.max() > 99 else logits, "branches on a tensor"),
        (lambda logits: logits - logits.mean(0), "logits would depend on the other rows"),
        (lambda logits: (logits, logits[:, 0].cumsum(0)), "seat_value would depend on the other"),
        (lambda logits: logits * torch.nan, "not numbers"),
        (lambda logits: logits[:, :5], "must give 52 logits a row"),
    ],
)
def test_a_file_that_would_not_play_as_its_module_is_never_written(tmp_path, change, reason):
    with pytest.raises(envs.ParlourError, match=reason):
        saved(Changed(change), tmp_path / "p.onnx")
    assert not list(tmp_path.iterdir())


def test_a_compiled_module_is_saved_without_compiling_it(tmp_path):
    def never(*_):
        pytest.fail("it was compiled")

    first, last = nn.Linear(LAYOUT.width, 8), nn.Sequential(nn.Dropout(), nn.Linear(8, 52))
    seen = opening(5).observation
    wanted = last[1](first(torch.tensor(seen))).detach()
    first.compile(backend=never)
    module = torch.compile(nn.Sequential(first, torch.compile(last, backend=never)), backend=never)
    (logits,) = saved(module, tmp_path / "p.onnx").outputs(["logits"], seen)
    np.testing.assert_allclose(logits, wanted, atol=1e-5)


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


@pytest.mark.parametrize("encoding", envs.ENCODINGS)
@pytest.mark.parametrize(
    ("game", "players", "rules", "width", "history_length"),
    [
        ("happy_families", 2, {"families": 2, "roles": 2}, 4, 1),
        ("sept_familles", 8, {"families": 10}, 50, 70),
        ("sevens", 2, {"suits": 1, "ranks": ["6", "7", "8"]}, 4, 1),
        ("sevens", 8, {"start": "domino", "hands": 2}, 50, 70),
    ],
)
def test_the_kept_graphs_are_those_of_our_networks_at_any_size(
    game, players, rules, width, history_length, encoding, monkeypatch, tmp_path
):
    """If one fails after a change to a network: python -m parlour.training.export.any_table"""
    monkeypatch.setattr(torch.onnx, "export", lambda *_, **__: pytest.fail("no graph is kept"))
    torch.manual_seed(0)
    layout = envs.layout_of(envs.Rules.of(game, players, **rules), encoding, history_length)
    network = training.network_of(layout, width)
    if has_head := network.has_summary and players == 8:
        network.add_win_head()
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    path = training.save_policy(network, tmp_path / "p.onnx")
    bot = policies.load(path, game, players, **rules)
    outputs = bot.graph.outputs
    assert ("win_chance" in outputs, "belief" in outputs) == (has_head, network.has_belief)
    assert bot.network is not None  # It plays in compiled code.


def test_a_graph_for_any_table_is_exported_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(any_table, "GRAPHS", tmp_path)
    path = training.save_policy(training.network_of(envs.layout_of(RULES), 8), tmp_path / "p.onnx")
    batch = envs.batch("sevens", 3, seed=0, suits=2)
    bot = policies.load(path, suits=2)
    assert bot.outputs(["logits"], batch.reset().observation)[0].shape == (3, 26)
