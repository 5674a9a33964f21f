"""Training runs that take a moment."""

import numpy as np
from helpers import SAMPLES

from parlour import training
from parlour.training.checkpoint import load_checkpoint

TINY = {"games": 64, "rollout_steps": 8, "steps": 1000, "threads": 1, "checks": 1, "check_deals": 1}
SAMPLE = SAMPLES / "policy_v1.onnx"


def train(out, **settings):
    return training.train("sevens", out=out, quiet=True, **TINY | settings)


def resume(out, **settings):
    return training.train("sevens", out=out, quiet=True, resume=True, **settings)


def weights_in(folder):
    arrays = load_checkpoint(folder / "checkpoint.npz")[1]
    return {key: value for key, value in arrays.items() if key.startswith("weights")}


def assert_same_weights(first, second):
    assert weights_in(first)
    np.testing.assert_equal(weights_in(first), weights_in(second))
