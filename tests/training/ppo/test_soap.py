import numpy as np
import pytest
import torch
from small_runs import resume, train

from parlour.training.checkpoint import load_checkpoint
from parlour.training.ppo.soap import Soap


def error_after_fitting(optimizer_type):
    """A linear map from inputs that are nearly all alike."""
    torch.manual_seed(0)
    mixing = torch.linalg.qr(torch.randn(12, 12)).Q * torch.logspace(0, -2.5, 12)
    truth, weight = torch.randn(12, 5), torch.zeros(12, 5, requires_grad=True)
    optimizer = optimizer_type([weight], lr=0.05)
    for _ in range(300):
        optimizer.zero_grad()
        (torch.randn(256, 12) @ mixing.T @ (weight - truth)).square().mean().backward()
        optimizer.step()
    return (weight - truth).norm().item()


def test_it_learns_from_what_sets_like_inputs_apart_far_sooner_than_adam():
    assert error_after_fitting(Soap) < error_after_fitting(torch.optim.Adam) / 3


@pytest.mark.parametrize("shape", [(), (7,), (2, 300), (2, 3, 4)])
def test_it_is_adam_for_all_but_small_matrices(shape):
    torch.manual_seed(0)
    ours, theirs = (torch.zeros(shape, requires_grad=True) for _ in range(2))
    optimizers = Soap([ours], 0.1), torch.optim.Adam([theirs], 0.1, (0.9, 0.99), 1e-6)
    for _ in range(12):
        ours.grad = theirs.grad = torch.randn(shape)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs)


def test_a_resumed_run_goes_on_from_its_moments(tmp_path):
    def steps_taken():
        arrays = load_checkpoint(tmp_path / "checkpoint.npz")[1]
        assert np.abs(arrays["adam0/left_products"]).sum() > 0
        return int(arrays["adam0/step"])

    train(tmp_path, optimizer="soap", steps=1024)
    before = steps_taken()
    resume(tmp_path, steps=1536)
    assert steps_taken() == before + 8
