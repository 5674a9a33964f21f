"""A saved policy plays as its model did, or saving is refused."""

import contextlib
import functools
import types
from unittest import mock

import gymnasium
import numpy as np
import own_games
import pettingzoo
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


def would_export(model, path, *arguments, **options):
    """It stops short of the exporter, which takes seconds."""
    with mock.patch("parlour.training.sb3.saving.export") as export:
        training.save_policy(model, path, *arguments, **options)
    module, _, layout, metadata = export.call_args.args
    assert bool(metadata.canonical) == layout.canonical
    return module, layout


def assert_would_save_the_same(path, model, **options):
    module, layout = would_export(model, path, **options)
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
    training.save_policy(model, path, trust_wrappers=True)
    bot = assert_plays_alike(path, model, env.rules)
    assert (bot.encoding, bot.history_length) == (env.layout.encoding, env.layout.history_length)


@pytest.mark.parametrize("encoding", envs.ENCODINGS)
@pytest.mark.parametrize(
    ("game", "table"), [("happy_families", {}), ("sevens", {"players": 2, "suits": 2})]
)
def test_the_shared_policy_reads_its_envs_encoding_and_deck(path, game, table, encoding):
    env = training.ParlourVecEnv(game, 8, encoding=encoding, **table)
    model = reloaded(trained(env, policy=training.SharedPolicy, n_epochs=1), path)
    assert model.policy.features_extractor.network.layout == env.layout
    training.save_policy(model, path, env)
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
        ({"game": envs.layout_of(envs.Rules.of("happy_families"), "history")}, "next_turn"),
        ({"game": object()}, "found no Parlour env"),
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
    assert_would_save_the_same(path, model, game=env)
    with pytest.raises(envs.ParlourError, match="vec_normalize="):
        training.save_policy(model, path, trust_wrappers=True)
    with pytest.raises(envs.ParlourError, match="VecNormalize"):
        training.save_policy(torch.nn.Linear(env.layout.width, 2), path, env)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_scaled_rewards_change_nothing(path, algorithm):
    env = vec_env.VecNormalize(training.ParlourVecEnv("sevens", 8), norm_obs=False)
    model = trained(env, algorithm)
    assert_plays_alike(training.save_policy(model, path), model, env.rules)
    assert_would_save_the_same(path, reloaded(model, path), game=env)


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
    for refused in (model, reloaded(model, path)):
        with pytest.raises(envs.ParlourError, match="wrapper"):
            training.save_policy(refused, path)


class Reversed(gymnasium.ActionWrapper):
    def action(self, action):
        return self.action_space.n - 1 - action


class TimeLimit(Reversed):
    """It has the name of a supported wrapper."""


class Logging(gymnasium.Wrapper):
    def __init__(self, env, file):
        super().__init__(env)
        self.file = file

    def step(self, action):
        print(action, file=self.file, flush=True)
        return self.env.step(action)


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
        (lambda: sevens(TimeLimit), "test_saving.TimeLimit"),
        (lambda: vec_env.VecNormalize(make_vec_env(lambda: sevens(Shaped), 2)), "Shaped"),
        (lambda: vec_env.DummyVecEnv([sevens, lambda: sevens(Reversed)]), "Reversed"),
        (lambda: VecRolled(training.ParlourVecEnv("sevens", 2, flat=True)), "VecRolled"),
    ],
)
def test_an_unknown_wrapper_is_refused_by_name(path, make, named):
    with pytest.raises(envs.ParlourError, match=named):
        training.save_policy(A2C("MlpPolicy", make()), path)
    assert not path.exists()


def test_a_zip_needs_the_env_that_it_was_trained_on_or_the_users_word(path):
    env = sevens(Reversed)
    model = reloaded(trained(env, A2C), path)
    with pytest.raises(envs.ParlourError, match=r"has lost its wrappers.*trust_wrappers=True"):
        training.save_policy(model, path)
    with pytest.raises(envs.ParlourError, match="has lost its wrappers"):
        training.save_policy(model, path, env.unwrapped.layout)
    with pytest.raises(envs.ParlourError, match="Reversed"):
        training.save_policy(model, path, env)
    assert not path.exists()


def test_a_users_wrapper_is_never_run(path, tmp_path):
    with (tmp_path / "log").open("w") as file:
        model = A2C("MlpPolicy", Logging(sevens(), file))
        with pytest.raises(envs.ParlourError, match=r"Logging.*trust_wrappers=True"):
            training.save_policy(model, path)
        would_export(model, path, trust_wrappers=True)
    assert not (tmp_path / "log").read_text()


def test_supported_wrappers_need_no_argument(path):
    env = gymnasium.wrappers.NormalizeReward(gymnasium.wrappers.TimeLimit(sevens(), 9))
    env = ActionMasker(env, lambda env: env.unwrapped.action_masks())
    model = MaskablePPO("MlpPolicy", vec_env.VecCheckNan(make_vec_env(lambda: env)))
    assert would_export(model, path)[1] == env.unwrapped.layout


def test_wrappers_in_worker_processes_are_checked_too(path):
    def model_on(wrapper):
        workers = vec_env.SubprocVecEnv([functools.partial(sevens, wrapper)], "fork")
        return A2C("MlpPolicy", closing.enter_context(contextlib.closing(workers)))

    with contextlib.ExitStack() as closing:
        would_export(supported := model_on(Monitor), path)
        supported.learn(16)
        with pytest.raises(envs.ParlourError, match="Reversed"):
            training.save_policy(model_on(Reversed), path)
    with pytest.raises(envs.ParlourError, match="workers do not answer"):
        training.save_policy(supported, path)


def through_supersuit(env, base_class="stable_baselines3"):
    supersuit = pytest.importorskip("supersuit")
    env = supersuit.pettingzoo_env_to_vec_env_v1(supersuit.clip_reward_v0(env))
    return supersuit.concat_vec_envs_v1(env, 2, base_class=base_class)


def through_torchrl(env):
    torchrl = pytest.importorskip("torchrl.envs")
    wrapped = torchrl.PettingZooWrapper(env, use_mask=True, categorical_actions=True)
    return torchrl.TransformedEnv(wrapped, torchrl.StepCounter())


def our_torchrl_env():
    pytest.importorskip("torchrl")
    return training.TorchRLEnv("sevens", 2, **ORDERED)


ORDERED = {"canonical": True, "players": 3}
EVERY_KIND_OF_ENV = {
    "aec": lambda: pettingzoo.make("aec", "parlour/Sevens-v0", **ORDERED),
    "parallel": lambda: envs.make_parallel("sevens", **ORDERED),
    "gymnasium": lambda: gymnasium.make("parlour/Sevens-v1", players=3),
    "vector": lambda: gymnasium.make_vec("parlour/Sevens-v1", 2, players=3),
    "sync": lambda: gymnasium.make_vec("parlour/Sevens-v1", 2, "sync", players=3),
    "async": lambda: gymnasium.make_vec("parlour/Sevens-v1", 1, "async", players=3),
    "sb3": lambda: vec_env.VecMonitor(training.ParlourVecEnv("sevens", 2, **ORDERED)),
    "batch": lambda: envs.batch("sevens", 2, **ORDERED),
    "layout": lambda: envs.batch("sevens", 2, **ORDERED).layout,
    "tensors": lambda: training.TensorBatch("sevens", 2, device="cpu", **ORDERED),
    "torchrl_env": our_torchrl_env,
    "collector": lambda: training.Collector("sevens", size=2, **ORDERED),
    "supersuit": lambda: through_supersuit(envs.make_parallel("sevens", **ORDERED), "gymnasium"),
    "torchrl": lambda: through_torchrl(envs.make_parallel("sevens", **ORDERED)),
}


@pytest.mark.filterwarnings("ignore:The environment is already wrapped", "ignore:PettingZoo in")
@pytest.mark.parametrize("kind", EVERY_KIND_OF_ENV)
def test_a_module_takes_its_layout_from_any_env(path, kind):
    wanted = envs.layout_of(envs.Rules.of("sevens", 3), canonical=True)
    module, env = torch.nn.Linear(wanted.width, 52), EVERY_KIND_OF_ENV[kind]()
    assert would_export(module, path, env)[1] == wanted
    with pytest.raises(envs.ParlourError, match="in the canonical order"):
        training.save_policy(module, path, env, canonical=False)


def test_a_model_that_was_trained_through_supersuit_is_saved(path):
    env = envs.make_parallel("sevens", illegal="forfeit")
    model = PPO("MultiInputPolicy", through_supersuit(env), n_steps=8, batch_size=64).learn(64)
    assert_plays_alike(training.save_policy(model, path), model, env.rules)
    recurrent = RecurrentPPO("MultiInputLstmPolicy", through_supersuit(env))
    with pytest.raises(envs.ParlourError, match="other seats' turns"):
        training.save_policy(recurrent, path)


@pytest.mark.parametrize("game", ["go_fish", "tricks"])
def test_a_model_of_a_users_game_is_saved(path, game):
    with own_games.registered(game):
        env = training.ParlourVecEnv(game, 8, flat=True, opponents="random")
        assert would_export(trained(env, A2C), path)[1] == env.layout


@pytest.mark.filterwarnings("ignore:PettingZoo in")
def test_a_closed_torchrl_env_is_refused_clearly(path):
    serial = pytest.importorskip("torchrl.envs").SerialEnv
    env = serial(2, lambda: through_torchrl(envs.make_parallel("sevens")))
    env.reset()
    assert would_export(torch.nn.Linear(809, 52), path, env)[1].game == "sevens"
    env.close()
    with pytest.raises(envs.ParlourError, match="found no Parlour env"):
        training.save_policy(torch.nn.Linear(809, 52), path, env)


def test_a_modules_env_is_checked_for_wrappers(path):
    module = torch.nn.Linear(809, 52)
    with pytest.raises(envs.ParlourError, match="Reversed"):
        training.save_policy(module, path, sevens(Reversed))
    holder = types.SimpleNamespace(action_space=sevens().action_space)
    assert would_export(module, path, holder, trust_wrappers=True)[1].game == "sevens"


def test_a_games_name_does_not_say_which_card_order_was_used(path):
    module = torch.nn.Linear(809, 52)
    with pytest.raises(envs.ParlourError, match="state canonical="):
        training.save_policy(module, path, "sevens")
    assert would_export(module, path, "sevens", canonical=True)[1].canonical
    assert not would_export(module, path, "sevens", canonical=False)[1].canonical


@pytest.mark.parametrize("name", ["model.zip", "model.onnx"])
def test_a_file_of_another_kind_is_not_replaced(tmp_path, name):
    model = A2C("MlpPolicy", sevens())
    model.save(tmp_path / name)
    before = (tmp_path / name).read_bytes()
    with pytest.raises(envs.ParlourError, match="is not a policy file"):
        training.save_policy(model, tmp_path / name)
    assert (tmp_path / name).read_bytes() == before


def test_a_compiled_policy_is_saved(path):
    model = A2C("MlpPolicy", sevens())
    model.policy = torch.compile(model.policy)
    assert_plays_alike(training.save_policy(model, path), model, envs.Rules.of("sevens"))


def test_saving_leaves_the_env_and_its_statistics_as_they_were(path, tmp_path):
    def learnt(save):
        limited = Shaped(gymnasium.wrappers.TimeLimit(sevens(), 9))
        log = tmp_path / f"{save}.monitor.csv"
        env = vec_env.VecNormalize(vec_env.DummyVecEnv([lambda: Monitor(limited, str(log))]))
        model = trained(env, A2C)
        if save:
            would_export(model, path, trust_wrappers=True)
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
    training.save_policy(model, path, trust_wrappers=True)
    assert assert_plays_alike(path, model, rules).history_length == 8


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
def test_a_zip_without_labels_is_saved_with_its_env(path, game):
    model = MaskablePPO.load(SAMPLES / f"shared_policy_{game}.zip")
    env = training.ParlourVecEnv(game, 1, flat=True)
    assert_plays_alike(training.save_policy(model, path, env), model, env.rules)
    with pytest.raises(envs.ParlourError, match="game="):
        training.save_policy(model, path)


def test_a_zip_with_a_version_1_label_knows_its_table(path):
    model = A2C.load(SAMPLES / "labelled_model_v1.zip")
    rules = envs.Rules.of("sevens", 2, suits=1, scoring="pips")
    training.save_policy(model, path, trust_wrappers=True)
    assert assert_plays_alike(path, model, rules).encoding == "events"
    model.action_space.parlour["version"] = 3
    with pytest.raises(envs.ParlourError, match="later release"):
        training.save_policy(model, path)


def test_a_released_zip_of_the_same_width_is_not_taken_for_knowledge(path):
    env = training.ParlourVecEnv("happy_families", 8, encoding="history", flat=True)
    model = without_labels(reloaded(trained(env, A2C), path))
    stated = {"canonical": False, "trust_wrappers": True}
    with pytest.raises(envs.ParlourError, match="not in the encoding knowledge"):
        training.save_policy(model, path, "happy_families", **stated)
    training.save_policy(model, path, "happy_families", encoding="history", **stated)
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
        training.save_policy(torch.nn.Linear(809, 5), path, "sevens", canonical=False)


@pytest.mark.parametrize(("policy", "layers"), [("MlpLstmPolicy", 1), ("MultiInputLstmPolicy", 2)])
def test_a_recurrent_model_keeps_its_memory(path, policy, layers):
    flat, sizes = layers == 1, {"lstm_hidden_size": 8, "n_lstm_layers": layers}
    env = training.ParlourVecEnv("sevens", 4, encoding="hand", flat=flat)
    model = trained(env, RecurrentPPO, policy, policy_kwargs=sizes, n_epochs=1)
    bot = policies.load(training.save_policy(reloaded(model, path), path, env))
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
