"""Training on a user's game, or with a user's reward."""

import numpy as np
import own_games
import pytest
from small_runs import TINY, assert_same_weights, resume, train
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from parlour import envs, evaluation, training
from parlour.training.layers import asked_settings, with_defaults
from parlour.training.preflight import check_recipe


@pytest.mark.parametrize(("game", "canonical"), [("go_fish", True), ("tricks", False)])
def test_the_defaults_use_only_what_the_game_has(tmp_path, game, canonical):
    with own_games.registered(game):
        for flags in ({"network": "gru"}, {"algo": "maskable-ppo"}, {"population": {"seeds": 1}}):
            assert "expert" not in with_defaults(asked_settings(game, None, flags)).opponents
        done = training.train(game, out=tmp_path, quiet=True, **TINY)
        assert evaluation.evaluate(game, done, "random", deals=2).games == 8
    assert (done.recipe["network"], done.recipe["canonical"]) == ("mlp", canonical)
    assert (
        EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("strength/against_random")
    )


@pytest.mark.parametrize("algo", ["ppo", "maskable-ppo"])
def test_a_reward_function_is_what_a_run_learns_from(tmp_path, algo):
    def twice_the_win(step):
        return 2 * np.asarray(step.rewards)

    done = train(tmp_path / "function", reward=twice_the_win, algo=algo, steps=3000)
    train(tmp_path / "pair", reward=(2, 0), algo=algo, steps=3000)
    assert_same_weights(tmp_path / "function", tmp_path / "pair")
    assert done.recipe["reward_function"] == "<twice_the_win>"
    assert "win_reward" not in done.recipe
    with pytest.raises(envs.ParlourError, match="pass the function"):
        resume(tmp_path / "function", steps=3500)
    assert resume(tmp_path / "function", steps=3500, reward=twice_the_win).steps >= 3500


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"reward": "wn"}, "did you mean 'win'"),
        ({"reward": "win", "win_reward": 2}, "either reward"),
        ({"reward_function": len, "win_reward": 2}, "replaced by the reward function"),
    ],
)
def test_a_faulty_reward_is_refused(settings, reason):
    with pytest.raises(envs.ParlourError, match=reason):
        check_recipe(with_defaults(asked_settings("sevens", None, settings)))
