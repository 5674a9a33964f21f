"""A saved policy plays as its model did, or saving is refused."""

import contextlib
import functools
from unittest import mock

import gymnasium
import numpy as np
import pytest
import torch
from helpers import SAMPLES
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common import vec_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.policies import ActorCriticPolicy

from parlour import envs, policies, training
from parlour.policies.graph import trial_positions

pytestmark = pytest.mark.filterwarnings("ignore:You have specified a mini-batch")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "policy.onnx"


def trained(env, algorithm=MaskablePPO, policy=None, **settings):
    flat = isinstance(env.observation_space, gymnasium.spaces.Box)
    settings |= {"buffer_size": 500} if algorithm is DQN else {"n_steps": 16}
    policy = policy or ("MlpPolicy" if flat else "MultiInputPolicy")
    return algorithm(policy, env, seed=0, **settings).learn(128)


def reloaded(model, path):
    model.save(path.with_suffix(".zip"))
    return type(model).load(path.with_suffix(".zip"))


def without_labels(model):
    """As release 0.1 saved it."""
    del model.observation_space.parlour, model.action_space.parlour
    return model


def assert_plays_alike(path, model, rules, shown=lambda seen: seen):
    bot = policies.load(path, rules.game, rules.players, **rules.changed)
    batch = envs.Batch(rules, 8, 1, bot.encoding, bot.history_length)
    step = batch.reset()
    for _ in range(30):
        seen = {"observation": step.observation, "action_mask": step.action_mask}
        flat = isinstance(model.observation_space, gymnasium.spaces.Box)
        tensor = model.policy.obs_to_tensor(shown(step.observation if flat else seen))[0]
        with torch.no_grad():
            if isinstance(model, DQN):
                theirs = model.q_net(tensor)
            else:
                theirs = model.policy.get_distribution(tensor).distribution.logits
        ours = torch.tensor(bot.outputs(["logits"], step.observation)[0])
        legal = torch.tensor(step.action_mask, dtype=bool)
        ours, theirs = (logits.where(legal, -np.inf).log_softmax(1) for logits in (ours, theirs))
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
        step = batch.step(batch.random_actions())
    return bot


def assert_would_save_the_same(path, model, **options):
    """It stops short of the exporter, which takes seconds."""
    with mock.patch("parlour.training.sb3.saving.export") as export:
        training.save_policy(model, path, **options)
    module, _, layout, _ = export.call_args.args
    seen = trial_positions(layout, 45)[0]
    (logits,) = policies.load(path).outputs(["logits"], seen)
    np.testing.assert_allclose(module(torch.tensor(seen)).detach(), logits, atol=1e-4)


@pytest.mark.parametrize(
    ("algorithm", "game", "options"),
    [
        (MaskablePPO, "happy_families", {"encoding": "history"}),
        (PPO, "sept_familles", {"flat": True, "players": 3, "lucky_draw": True}),
        (A2C, "happy_families", {"flat": True, "encoding": "history", "history_length": 5}),
        (DQN, "sevens", {"start": "domino", "encoding": "hand"}),
        (PPO, "sept_familles", {"players": 8, "families": 8, "roles": 3, "encoding": "events"}),
        (PPO, "sevens", {"players": 2, "suits": 3, "scoring": "pips", "start": "any_seven"}),
    ],
)
def test_a_model_loaded_without_its_env_knows_its_table(path, algorithm, game, options):
    env = training.ParlourVecEnv(game, 8, **options)
    model = reloaded(trained(env, algorithm), path)
    bot = assert_plays_alike(training.save_policy(model, path), model, env.rules)
    assert (bot.encoding, bot.history_length) == (env.layout.encoding, env.layout.history_length)


@pytest.mark.parametrize("encoding", envs.ENCODINGS)
@pytest.mark.parametrize(
    ("game", "table"), [("happy_families", {}), ("sevens", {"players": 2, "suits": 2})]
)
def test_the_shared_policy_reads_its_envs_encoding_and_deck(path, game, table, encoding):
    env = training.ParlourVecEnv(game, 8, encoding=encoding, **table)
    model = reloaded(trained(env, policy=training.SharedPolicy, n_epochs=1), path)
    assert model.policy.features_extractor.network.layout == env.layout
    training.save_policy(model, path, game)
    assert assert_plays_alike(path, model, env.rules).encoding == encoding


def test_a_wrapper_that_makes_its_own_space_keeps_the_encoding(path):
    env = gymnasium.make("parlour/HappyFamilies-v0", encoding="history")
    box = gymnasium.spaces.Box(0, 1, (1043,))
    env = gymnasium.wrappers.TransformObservation(env, lambda seen: seen["observation"], box)
    model = MaskablePPO(training.SharedPolicy, env)
    assert model.policy.features_extractor.network.layout.encoding == "history"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"game": "sevens"}, "not sevens"),
        ({"players": 5}, "5 players"),
        ({"encoding": "knowledge"}, "encoding knowledge"),
        ({"history_length": 8}, "history_length 8"),
        ({"next_turn": "left"}, "next_turn"),
        ({"vec_normalize": "scaling.pkl"}, "must be a VecNormalize"),
    ],
)
def test_arguments_must_agree_with_the_env(path, arguments, named):
    env = training.ParlourVecEnv("happy_families", 2, encoding="history", next_turn="asked")
    with pytest.raises(envs.ParlourError, match=named):
        training.save_policy(PPO("MultiInputPolicy", env), path, **arguments)
    assert not path.exists()


@pytest.mark.parametrize(
    ("flat", "settings"),
    [(True, {"clip_obs": 3}), (False, {}), (False, {"norm_obs_keys": ["observation"]})],
)
def test_observation_scaling_goes_into_the_graph(path, flat, settings):
    env = vec_env.VecNormalize(training.ParlourVecEnv("sept_familles", 8, flat=flat), **settings)
    model = trained(env, PPO)
    assert_plays_alike(training.save_policy(model, path), model, env.rules, env.normalize_obs)
    model = reloaded(model, path)
    for bare in (model, PPO.load(path.with_suffix(".zip"), env.venv)):
        with pytest.raises(envs.ParlourError, match="vec_normalize="):
            training.save_policy(bare, path)
    assert_would_save_the_same(path, model, vec_normalize=env)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_scaled_rewards_change_nothing(path, algorithm):
    env = vec_env.VecNormalize(training.ParlourVecEnv("sevens", 8), norm_obs=False)
    model = trained(env, algorithm)
    assert_plays_alike(training.save_policy(model, path), model, env.rules)
    assert_would_save_the_same(path, reloaded(model, path))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: vec_env.VecFrameStack(vec_env.DummyVecEnv([lambda: env]), 2),
        gymnasium.wrappers.NormalizeObservation,
        lambda env: gymnasium.wrappers.TransformObservation(env, lambda seen: seen / 2, None),
        lambda env: gymnasium.wrappers.TransformObservation(
            env, lambda seen: np.roll(seen, 13), None
        ),
    ],
)
def test_other_changes_to_observations_are_refused(path, wrap):
    model = trained(wrap(gymnasium.make("parlour/Sevens-v0", flat=True)), A2C)
    with pytest.raises(envs.ParlourError, match="wrapper"):
        training.save_policy(reloaded(model, path), path)


class Reversed(gymnasium.ActionWrapper):
    def action(self, action):
        return self.action_space.n - 1 - action


class SwappedCards(gymnasium.Wrapper):
    """It changes only which of two cards is down, which no look at one observation shows."""

    def step(self, action):
        seen, *rest = self.env.step(action)
        down = self.unwrapped.layout.split(seen[None])["down"][0]
        down[[5, 7]] = down[[7, 5]]
        return seen, *rest


class Shaped(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.rewards, self.shape = [], lambda reward: 2 * reward

    def step(self, action):
        seen, reward, *rest = self.env.step(action)
        self.rewards.append(reward)
        return seen, self.shape(reward), *rest


class VecRolled(vec_env.VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_async(self, actions):
        self.venv.step_async((actions + 1) % 52)

    def step_wait(self):
        return self.venv.step_wait()


def sevens(wrapper=lambda env: env):
    return wrapper(gymnasium.make("parlour.envs:parlour/Sevens-v0", flat=True))


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: sevens(Reversed), "Reversed"),
        (lambda: sevens(SwappedCards), "SwappedCards"),
        (lambda: vec_env.VecNormalize(make_vec_env(lambda: sevens(SwappedCards), 2)), "Swapped"),
        (lambda: ActionMasker(sevens(), lambda env: np.ones(52, bool)), "ActionMasker"),
        (lambda: VecRolled(training.ParlourVecEnv("sevens", 2, flat=True)), "VecRolled"),
    ],
)
def test_a_wrapper_that_reorders_is_found_by_playing_through_it(path, make, named):
    with pytest.raises(envs.ParlourError, match=named):
        training.save_policy(A2C("MlpPolicy", make()), path)
    assert not path.exists()


def test_wrappers_are_tried_in_their_own_processes(path):
    for wrapper in (Shaped, Reversed):
        workers = vec_env.SubprocVecEnv([functools.partial(sevens, wrapper)], "fork")
        with contextlib.closing(workers):
            model = trained(workers, A2C)
            if wrapper is Shaped:
                assert_plays_alike(
                    training.save_policy(model, path), model, envs.Rules.of("sevens")
                )
            else:
                with pytest.raises(envs.ParlourError, match="Reversed"):
                    training.save_policy(model, path)
            model.learn(16)


def test_saving_leaves_the_env_and_its_statistics_as_they_were(path, tmp_path):
    def learnt(save):
        limited = Shaped(gymnasium.wrappers.TimeLimit(sevens(), 9))
        log = tmp_path / f"{save}.monitor.csv"
        env = vec_env.VecNormalize(vec_env.DummyVecEnv([lambda: Monitor(limited, str(log))]))
        model = trained(env, A2C)
        if save:
            training.save_policy(model, path)
        model.learn(64, reset_num_timesteps=False)
        env.close()
        lines = len(log.read_text().splitlines())
        return model.policy.parameters_to_vector(), env.obs_rms.mean, limited.rewards, lines

    np.testing.assert_equal(learnt(save=True), learnt(save=False))


def test_a_model_that_may_have_lost_its_scaling_is_refused(path):
    env = vec_env.VecNormalize(training.ParlourVecEnv("sevens", 8, flat=True))
    model = trained(env, DQN)
    with pytest.raises(envs.ParlourError, match="pass the model, not its policy"):
        training.save_policy(model.policy, path)
    for loaded in (reloaded(model, path), DQN.load(path.with_suffix(".zip"), env.venv)):
        with pytest.raises(envs.ParlourError, match="vec_normalize="):
            training.save_policy(loaded, path)
    training.save_policy(loaded, path, vec_normalize=env)
    assert_plays_alike(path, model, env.rules, env.normalize_obs)


def test_a_zip_of_the_shared_policy_on_events_plays_as_it_did(path):
    model = MaskablePPO.load(SAMPLES / "shared_policy_events.zip")
    rules = envs.Rules.of("sevens", 2, suits=2)
    assert assert_plays_alike(training.save_policy(model, path), model, rules).history_length == 8


def test_a_policy_that_acts_by_its_own_code_is_refused(path):
    class Contrary(ActorCriticPolicy):
        def _get_action_dist_from_latent(self, latent):
            return super()._get_action_dist_from_latent(-latent)

    env = training.ParlourVecEnv("sevens", 2, flat=True)
    with pytest.raises(envs.ParlourError, match="Contrary"):
        training.save_policy(PPO(Contrary, env), path)
    with pytest.raises(envs.ParlourError, match="QRDQNPolicy"):
        training.save_policy(QRDQN("MlpPolicy", env, buffer_size=10), path)


@pytest.mark.parametrize("game", ["happy_families", "sevens"])
def test_a_released_zip_is_saved_by_the_released_call(path, game):
    model = MaskablePPO.load(SAMPLES / f"shared_policy_{game}.zip")
    assert_plays_alike(training.save_policy(model, path, game), model, envs.Rules.of(game))
    with pytest.raises(envs.ParlourError, match="game="):
        training.save_policy(model, path)


def test_a_zip_with_a_version_1_label_knows_its_table(path):
    model = A2C.load(SAMPLES / "labelled_model_v1.zip")
    rules = envs.Rules.of("sevens", 2, suits=1, scoring="pips")
    assert assert_plays_alike(training.save_policy(model, path), model, rules).encoding == "events"
    model.action_space.parlour["version"] = 3
    with pytest.raises(envs.ParlourError, match="later release"):
        training.save_policy(model, path)


def test_a_released_zip_of_the_same_width_is_not_taken_for_knowledge(path):
    env = training.ParlourVecEnv("happy_families", 8, encoding="history", flat=True)
    model = without_labels(reloaded(trained(env, A2C), path))
    with pytest.raises(envs.ParlourError, match="not in the encoding knowledge"):
        training.save_policy(model, path, "happy_families")
    training.save_policy(model, path, "happy_families", encoding="history")
    assert assert_plays_alike(path, model, env.rules).encoding == "history"


def test_our_network_knows_its_encoding(path):
    network = training.network_of(envs.layout_of(envs.Rules.of("happy_families"), "history"))
    assert (
        policies.load(training.save_policy(network, path, "happy_families")).encoding == "history"
    )
    with pytest.raises(envs.ParlourError, match="reads the encoding history"):
        training.save_policy(network, path, encoding="knowledge")


def test_a_module_of_the_wrong_shape_is_not_saved(path):
    with pytest.raises(envs.ParlourError, match="must give 52 logits"):
        training.save_policy(torch.nn.Linear(809, 5), path, "sevens")


@pytest.mark.parametrize(("policy", "layers"), [("MlpLstmPolicy", 1), ("MultiInputLstmPolicy", 2)])
def test_a_recurrent_model_keeps_its_memory(path, policy, layers):
    flat, sizes = layers == 1, {"lstm_hidden_size": 8, "n_lstm_layers": layers}
    env = training.ParlourVecEnv("sevens", 4, encoding="hand", flat=flat)
    model = trained(env, RecurrentPPO, policy, policy_kwargs=sizes, n_epochs=1)
    bot = policies.load(training.save_policy(reloaded(model, path), path))
    seen, ours, theirs = env.reset(), bot.initial_state(4), None
    for _ in range(8):
        # With every move allowed, the bot picks what the model does, which knows no masks.
        moves, ours = bot.act(
            seen if flat else seen["observation"], np.ones((4, 52), np.int8), ours
        )
        expected, theirs = model.predict(seen, theirs, deterministic=True)
        np.testing.assert_equal(moves, expected)
        np.testing.assert_allclose(ours, np.transpose(theirs, (2, 0, 1, 3)), atol=1e-5)
        seen = env.step(moves)[0]
    against = training.ParlourVecEnv("sevens", 4, opponents=path)
    against.reset()
    assert sum(against.step(against.action_masks().argmax(1))[2].sum() for _ in range(13)) >= 4


def test_memory_across_hands_is_refused(path):
    model = RecurrentPPO("MultiInputLstmPolicy", training.ParlourVecEnv("sevens", 2, hands=2))
    with pytest.raises(envs.ParlourError, match="each hand"):
        training.save_policy(model, path)
