import numpy as np
import pytest
import torch
from torchrl.envs import StepCounter, TransformedEnv, check_env_specs, check_marl_grouping

from parlour import envs, training


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("game", envs.GAMES)
def test_it_meets_torchrls_own_checks(game, device):
    env = training.TorchRLEnv(game, 3, device, players=3, encoding="events", canonical=True)
    check_env_specs(env)
    check_marl_grouping(env.group_map, ["player_0", "player_1", "player_2"])


def test_a_rollout_has_the_games_of_a_batch_as_each_seat_sees_them():
    env = training.TorchRLEnv("sevens", 5, reward="score")
    env.set_seed(3)
    rollout = env.rollout(120, break_when_any_done=False)
    batch = envs.batch("sevens", 5, seed=3, reward="score")
    step, rows = batch.reset(), np.arange(5)
    for now in rollout.unbind(1):
        seats, after, mover = now["player"], now["next"], step.seat.copy()
        assert np.array_equal(seats["mask"], np.eye(4)[mover])
        assert np.array_equal(seats["action_mask"][rows, mover], step.action_mask)
        assert seats["action_mask"][~seats["mask"]].nonzero()[:, 1].tolist() == [0] * 15
        assert np.array_equal(now["state"], batch.state())
        for seat in range(4):
            wanted = batch.observe(None, batch.layout, seat)[0]
            assert np.array_equal(seats["observation"][:, seat], wanted)
        step = batch.step(seats["action"][rows, mover].numpy())
        assert np.array_equal(after["player", "reward"][:, :, 0], step.rewards)
        for done in (after["done"], after["terminated"], after["player", "terminated"][:, 2]):
            assert np.array_equal(done[:, 0], step.done)
    assert rollout["next", "done"].sum() >= 10


def test_a_game_that_a_transform_truncates_is_dealt_again():
    env = TransformedEnv(training.TorchRLEnv("sevens", 2, seed=0), StepCounter(max_steps=7))
    rollout = env.rollout(20, break_when_any_done=False)
    down = env.base_env.layout.split(rollout["player", "observation"])["down"][:, :, 0].sum(-1)
    assert not rollout["next", "illegal"].any()
    assert (down[:, [0, 7, 14]] <= 1).all()
    assert (down[:, [6, 13]] >= 6).all()


def test_only_the_movers_action_counts_and_an_illegal_one_is_flagged():
    env = training.TorchRLEnv("happy_families", 2, seed=0)
    now = env.rand_action(env.reset())
    now["player", "action"][~now["player", "mask"]] = 10**6
    now["player", "action"][1] = -1
    assert torch.equal(env.step(now)["next", "illegal"], torch.tensor([[False], [True]]))
