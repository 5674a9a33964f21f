"""`ParlourVecEnv`, beside a `DummyVecEnv` of our lone envs."""

import copy
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common import vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from parlour import envs, training

DEALERS = [{"dealer": 0}, {"dealer": 1}, {}]


class FirstMove:
    encoding = "hand"

    def act(self, observations, masks):
        return masks.argmax(1)


def pair(**options):
    options = {"opponents": FirstMove(), "reward": "score"} | options
    lone = [lambda: Monitor(gymnasium.make("parlour/Sevens-v0", **options))] * 3
    return training.ParlourVecEnv("sevens", 3, **options), vec_env.DummyVecEnv(lone)


def both(pair, call):
    ours, theirs = map(call, pair)
    np.testing.assert_equal(ours, theirs)
    return ours


def start(env):
    env.seed(4)
    env.set_options(DEALERS)
    return env.reset()


@pytest.mark.parametrize(
    ("wrap", "options"),
    [
        (lambda env: env, {}),
        (lambda env: env, {"max_episode_steps": 3}),
        (lambda env: vec_env.VecFrameStack(env, 2), {"flat": True}),
        (lambda env: vec_env.VecExtractDictObs(env, "observation"), {}),
        (vec_env.VecCheckNan, {}),
    ],
)
def test_listed_options_give_the_same_games_to_their_end(wrap, options):
    twins = [wrap(env) for env in pair(**options)]
    both(twins, start)
    both(twins, lambda env: env.unwrapped.reset_infos)
    while True:
        actions = both(twins, get_action_masks).argmax(1)
        ours, theirs = (env.step(actions) for env in twins)
        if ours[2].any():
            break
        np.testing.assert_equal(ours, theirs)
    for row in np.flatnonzero(ours[2]):
        assert ours[3][row]["episode"].pop("t") > 0 < theirs[3][row]["episode"].pop("t")
        fresh = twins[0].unwrapped.reset_infos[row]
        assert fresh.keys() == twins[1].unwrapped.reset_infos[row].keys()
        np.testing.assert_equal(fresh["action_mask"], get_action_masks(twins[0])[row])
    np.testing.assert_equal(ours[1:], theirs[1:])


def test_a_seed_repeats_and_options_last_for_one_reset():
    env = training.ParlourVecEnv("sevens", 3, flat=True, seat=0)
    cards = list(env.rules.deck.cards)
    env.set_options({"deck": cards, "dealer": 3})
    assert (env.layout.split(env.reset())["hand"] == (np.arange(52) % 4 == 0)).all()
    firsts = []
    for seed in (0, 0, 1):
        env.seed(seed)
        firsts.append(env.reset().tobytes())
    assert firsts[0] == firsts[1] != firsts[2]


def test_copies_of_a_new_env_deal_different_games():
    env = training.ParlourVecEnv("sevens", 2, flat=True)
    assert len({copy.deepcopy(env).reset().tobytes() for _ in range(4)}) == 4


@pytest.mark.filterwarnings("error")
def test_evaluation_reports_true_returns_under_vec_normalize():
    env = vec_env.VecNormalize(training.ParlourVecEnv("sevens", 4))
    model = SimpleNamespace(predict=lambda *_, **__: (get_action_masks(env).argmax(1), None))
    env.seed(0)
    returns, lengths = evaluate_policy(model, env, 40, return_episode_rewards=True)
    assert set(returns) == {-0.25, 0.75}
    assert max(lengths) == 13


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("mode", [None, "ansi", "human", "rgb_array"])
def test_rendering_is_the_same(mode, capsys):
    def shown(env):
        start(env)
        return env.render(), env.get_images(), capsys.readouterr().out

    twins = pair(render_mode=mode)
    assert bool(both(twins, shown)[2]) == (mode == "human")
    if mode == "ansi":
        assert len(set(both(twins, lambda env: env.env_method("render")))) == 3


@pytest.mark.parametrize("indices", [None, 1, [2, 0]])
def test_methods_and_attributes_reach_the_games_named(indices):
    twins = pair()
    both(twins, start)
    both(twins, lambda env: env.env_method("reset", seed=3, indices=indices))
    both(twins, lambda env: env.env_method("action_masks", indices=indices))
    both(twins, get_action_masks)
    both(twins, lambda env: (env.set_attr("level", 1), env.set_attr("level", 2, indices)))
    both(twins, lambda env: (env.get_attr("level"), env.get_attr("rules", indices)))
    both(twins, lambda env: [env.has_attr(name) for name in ("action_masks", "num_envs")])
    for wrapper in (Monitor, gymnasium.wrappers.ClipReward):
        both(twins, lambda env, wrapper=wrapper: env.env_is_wrapped(wrapper, indices))


def test_what_cannot_work_is_refused_by_name():
    env = training.ParlourVecEnv("sevens", 2)
    with pytest.raises(envs.ParlourError, match="render_mode"):
        env.set_attr("render_mode", "ansi")
    env.set_options(DEALERS)
    with pytest.raises(envs.ParlourError, match="set_options"):
        env.reset()
    with pytest.raises(envs.ParlourError, match="autoreset_mode"):
        training.ParlourVecEnv("sevens", autoreset_mode="NextStep")


@pytest.mark.parametrize("name", ["parlour/Sevens-v1", "parlour.envs:parlour/Sevens-v1"])
def test_an_id_brings_its_defaults(name):
    spelt_out = {"flat": True, "canonical": True, "reward": "score"}
    twins = [
        training.ParlourVecEnv(name, 3, players=5),
        training.ParlourVecEnv("sevens", 3, players=5, **spelt_out),
    ]
    both(twins, start)
    assert both(twins, lambda env: env.step(env.action_masks().argmax(1)))[1].any()
    assert not training.ParlourVecEnv(name, 1, canonical=False).layout.canonical
    with pytest.raises(envs.ParlourError, match="unknown env id"):
        training.ParlourVecEnv("parlour/Sevens-v7")
