import functools

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import SubprocVecEnv

from parlour import envs, policies, training


def logits_of(model, seen):
    tensor = model.policy.obs_to_tensor(seen)[0]
    with torch.no_grad():
        if isinstance(model, DQN):
            return model.q_net(tensor).log_softmax(1)
        return model.policy.get_distribution(tensor).distribution.logits


@pytest.mark.parametrize(
    ("algorithm", "policy", "game", "flat"),
    [
        (MaskablePPO, "MultiInputPolicy", "happy_families", False),
        (PPO, "MlpPolicy", "sept_familles", True),
        (DQN, "MultiInputPolicy", "sevens", False),
    ],
)
def test_a_users_model_learns_and_its_file_agrees_with_it(tmp_path, algorithm, policy, game, flat):
    env = training.ParlourVecEnv(game, 8, flat=flat)
    settings = {"buffer_size": 500} if algorithm is DQN else {"n_steps": 16}
    model = algorithm(policy, env, seed=0, **settings).learn(250)
    bot = policies.load(training.save_policy(model, tmp_path / "model.onnx", game))
    for _ in range(15):
        seen = env.step(env.action_masks().argmax(1))[0]
        ours = bot.scores(seen if flat else seen["observation"], env.action_masks())
        np.testing.assert_allclose(
            torch.tensor(ours).log_softmax(1), logits_of(model, seen), atol=1e-4
        )


def test_the_shared_policy_exports_and_plays_in_subprocesses(tmp_path):
    env = training.ParlourVecEnv("sevens", 16)
    model = MaskablePPO(training.SharedPolicy, env, n_steps=8, seed=0).learn(128)
    model.save(tmp_path / "model")
    path, seen = training.save_policy(model, tmp_path / "model.onnx", "sevens"), env.reset()
    ours = policies.load(path).scores(seen["observation"], seen["action_mask"])
    np.testing.assert_allclose(
        torch.tensor(ours).log_softmax(1),
        logits_of(MaskablePPO.load(tmp_path / "model"), seen),
        atol=1e-4,
    )

    workers = SubprocVecEnv(
        [
            functools.partial(
                gymnasium.make, "parlour.envs:parlour/Sevens-v0", opponents=path, illegal="raise"
            )
        ]
        * 2
    )
    try:
        assert MaskablePPO("MultiInputPolicy", workers, n_steps=32).learn(64).num_timesteps == 64
    finally:
        workers.close()


def test_the_vec_env_resets_within_the_step():
    env = training.ParlourVecEnv("sevens", 4)
    env.seed(0)
    first = env.reset()
    while not (result := env.step(env.action_masks().argmax(1)))[2].any():
        assert not any("terminal_observation" in info for info in result[3])
    row = result[2].argmax()
    assert not result[3][row]["terminal_observation"]["action_mask"].any()
    assert result[0]["action_mask"][row].any()
    assert result[3][row]["episode"]["r"] == result[1][row]
    env.seed(0)
    np.testing.assert_equal(env.reset(), first)


def test_a_module_of_the_wrong_shape_is_not_saved(tmp_path):
    with pytest.raises(envs.ParlourError, match="must give 52 logits"):
        training.save_policy(torch.nn.Linear(809, 5), tmp_path / "no.onnx", "sevens")
