import functools

import gymnasium
import pytest
from helpers import SAMPLES
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack

from parlour import envs, training


def test_masks_and_labels_come_from_subprocesses():
    make = functools.partial(
        gymnasium.make,
        "parlour.envs:parlour/Sevens-v0",
        opponents=SAMPLES / "policy_v1.onnx",
        encoding="hand",
        illegal="raise",
    )
    workers = SubprocVecEnv([make] * 2)
    try:
        model = MaskablePPO(training.SharedPolicy, workers, n_steps=32, n_epochs=1).learn(64)
    finally:
        workers.close()
    assert model.num_timesteps == 64
    assert model.policy.features_extractor.network.layout.encoding == "hand"


def test_the_shared_policy_names_what_it_cannot_use():
    env = training.ParlourVecEnv("sevens", 2, flat=True)
    with pytest.warns(UserWarning, match="net_arch"):
        MaskablePPO(training.SharedPolicy, env, policy_kwargs={"net_arch": [8]})
    with pytest.raises(envs.ParlourError, match="reshapes"):
        MaskablePPO(training.SharedPolicy, VecFrameStack(env, 2))


@pytest.mark.parametrize("algorithm", [PPO, A2C, DQN])
def test_the_shared_policy_names_the_algorithm_that_it_needs(algorithm):
    env, small = training.ParlourVecEnv("sevens", 2), {"buffer_size": 8} if algorithm is DQN else {}
    with pytest.raises(envs.ParlourError, match=r"use it with sb3_contrib\.MaskablePPO"):
        algorithm(training.SharedPolicy, env, **small)


@pytest.mark.filterwarnings("error")
def test_the_shared_policy_is_saved_and_loaded_by_itself(tmp_path):
    env = training.ParlourVecEnv("sevens", 2, players=5)
    policy = MaskablePPO(training.SharedPolicy, env).policy
    policy.save(tmp_path / "policy.pt")
    loaded = training.SharedPolicy.load(tmp_path / "policy.pt")
    assert (loaded.parameters_to_vector() == policy.parameters_to_vector()).all()
