import copy
import pickle
import subprocess
import sys
from types import SimpleNamespace

import bots
import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from helpers import SAMPLES, TABLES, variants
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from parlour import envs, policies
from parlour.envs.spec.catalog import SPECS

ENV_IDS = {game: spec.env_id for game, spec in SPECS.items()}
SEVENS, HAPPY = ENV_IDS["sevens"], ENV_IDS["happy_families"]


class FirstMove:
    encoding = "hand"

    def __init__(self):
        self.batches = []

    def act(self, observations, masks):
        self.batches.append(len(masks))
        return masks.argmax(1)


class Watcher:
    def __init__(self):
        self.seats = set()

    def move(self, position):
        self.seats.add(position["seat"])
        return {
            "type": "play",
            "card": envs.Rules.of("sevens").deck.cards[envs.read_position(position).mask.argmax()],
        }


def episode(env, seen=None, **reset):
    seen, trace, done = seen or env.reset(**reset)[0], [], False
    while not done:
        seen, reward, done, truncated, info = env.step(seen["action_mask"].argmax())
        assert not truncated
        trace.append((seen["observation"].tobytes(), reward))
    return trace, info


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("name", ENV_IDS.values())
def test_the_checkers_pass(name, flat):
    check_env(gymnasium.make(name, flat=flat).unwrapped)
    sb3_check_env(gymnasium.make(name, flat=flat))


def test_one_line_from_a_fresh_interpreter_needs_no_torch():
    code = (
        "import gymnasium, sys; gymnasium.make('parlour.envs:parlour/Sevens-v0', "
        "opponents='champion').reset(); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_learner_sits_anywhere_and_is_paid_only_for_its_own_wins():
    env, seats, wins = gymnasium.make(SEVENS), set(), 0
    for seed in range(60):
        trace, info = episode(env, seed=seed)
        assert sum(reward for _, reward in trace) == (0.75 if info["won"] else -0.25)
        seats.add(info["seat"])
        wins += info["won"]
    assert seats == {0, 1, 2, 3}
    assert 0 < wins < 20


def test_each_seat_can_have_its_own_opponent():
    watcher = Watcher()
    episode(
        gymnasium.make(SEVENS, opponents=["novice", watcher, SAMPLES / "policy_v1.onnx"], seat=3),
        seed=0,
    )
    assert watcher.seats == {1}
    with pytest.raises(envs.ParlourError, match="3 other seats"):
        gymnasium.make(SEVENS, opponents=["novice", "expert"])


def test_a_vector_env_batches_a_pool_by_its_weights():
    often, seldom = FirstMove(), FirstMove()
    env = gymnasium.make_vec(SEVENS, 400, opponents=envs.Pool([often, seldom], [3, 1]))
    env.step(env.reset(seed=0)[0]["action_mask"].argmax(1))
    assert max(often.batches) > 200
    assert 2.4 < sum(often.batches) / sum(seldom.batches) < 3.8


def test_a_vector_env_resets_within_the_step():
    env = gymnasium.make_vec(SEVENS, 16)
    assert env.metadata["autoreset_mode"] == gymnasium.vector.AutoresetMode.SAME_STEP
    seen, ended = env.reset(seed=0)[0], 0
    for _ in range(30):
        seen, rewards, done, _, info = env.step(seen["action_mask"].argmax(1))
        assert seen in env.observation_space
        assert seen["action_mask"].any(1).all()
        for row in np.flatnonzero(done):
            assert not info["final_obs"][row]["action_mask"].any()
            assert info["final_info"]["won"][row] == (rewards[row] > 0)
            ended += 1
    assert ended >= 32


def test_seeds_reach_the_opponents_and_copies_go_on_alike():
    env = gymnasium.make(HAPPY, opponents=envs.Pool(["random", "champion"]))
    assert episode(env, seed=4)[0] == episode(env, seed=4)[0]
    seen = env.reset()[0]
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert episode(env, seen)[0] == episode(twins[0], seen)[0] == episode(twins[1], seen)[0]


def test_a_foul_costs_the_penalty():
    env = gymnasium.make(HAPPY, illegal_penalty=0.5)
    _, reward, _, _, info = env.step(env.reset(seed=0)[0]["action_mask"].argmin())
    assert (reward, info["illegal"]) == (-0.5, True)


def test_a_game_that_ends_before_the_learner_moves_is_dealt_again():
    env = gymnasium.make(HAPPY, stall_limit=1)
    assert all(env.reset(seed=seed)[0]["action_mask"].any() for seed in range(20))


def first_observation(env):
    return env.reset()[0]["observation"].tobytes()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_copies_of_a_new_env_deal_different_games(make, clone):
    env = make(SEVENS)
    assert len({first_observation(clone(env)) for _ in range(4)}) == 4


def test_copies_of_a_new_env_have_opponents_that_play_differently():
    env = gymnasium.make(HAPPY, opponents="random", seat=3)
    deal = {"deck": list(env.unwrapped.rules.deck.cards), "dealer": 3}
    seen = [copy.deepcopy(env).reset(options=deal)[0]["observation"] for _ in range(4)]
    assert len({observation.tobytes() for observation in seen}) > 1


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_setting_np_random_decides_the_games(make):
    firsts = []
    for seed in (1, 1, 2):
        env = make(HAPPY)
        env.np_random = np.random.default_rng(seed)
        firsts.append(first_observation(env))
    assert firsts[0] == firsts[1] != firsts[2]


def test_the_learner_never_moves_for_an_opponent_that_failed():
    bot = FirstMove()
    env = gymnasium.make(SEVENS, opponents=bot)
    seen, _ = env.reset(seed=0)
    bot.batches = None
    with pytest.raises(envs.ParlourError, match="FirstMove"):
        env.step(seen["action_mask"].argmax())
    bot.batches = []
    with pytest.raises(envs.ParlourError, match="reset"):
        env.step(0)
    assert episode(env, seed=0)[0] == episode(gymnasium.make(SEVENS, opponents=bot), seed=0)[0]


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_any_table_and_encoding_stays_in_its_spaces(game, players):
    for rules, encoding in zip(variants(game, players, 4), envs.ENCODINGS, strict=True):
        options = {"players": players, "encoding": encoding, **rules.changed}
        env = gymnasium.make_vec(ENV_IDS[game], 4, opponents="random", illegal="raise", **options)
        seen = env.reset(seed=0)[0]
        for _ in range(25):
            seen, _, done, _, infos = env.step(seen["action_mask"].argmax(1))
            assert seen in env.observation_space
            for row in np.flatnonzero(done):
                assert infos["final_obs"][row] in env.single_observation_space


def test_a_hand_that_is_over_at_the_deal_is_dealt_again():
    tiny = {"players": 2, "families": 2, "roles": 2, "hand_size": 2}
    assert any(envs.new_game("happy_families", seed=seed, **tiny).over for seed in range(20))
    vector, lone = gymnasium.make_vec(HAPPY, 32, **tiny), gymnasium.make(HAPPY, **tiny)
    seen = vector.reset(seed=0)[0]
    for seed in range(20):
        assert lone.reset(seed=seed)[0]["action_mask"].any()
        assert seen["action_mask"].any(1).all()
        seen = vector.step(seen["action_mask"].argmax(1))[0]
    cards = [lone.unwrapped.rules.deck.cards[card] for card in (0, 2, 1, 3)]
    with pytest.raises(envs.ParlourError, match="always end"):
        lone.reset(options={"deck": cards})


def test_a_reward_function_is_paid_for_every_move_at_the_table():
    def per_move(step):
        assert step.observation.shape == (1, layout.width)
        return 1 + 100 * step.rewards

    env, plain = gymnasium.make(SEVENS, reward=per_move), gymnasium.make(SEVENS)
    layout = env.unwrapped.layout
    (ours, info), (theirs, _) = episode(env, seed=0), episode(plain, seed=0)
    assert [seen for seen, _ in ours] == [seen for seen, _ in theirs]
    moves = layout.split(np.frombuffer(ours[-1][0], np.float32))["down"].sum()
    assert sum(reward for _, reward in ours) == moves + (75 if info["won"] else -25)


@pytest.mark.parametrize("name", [HAPPY, SEVENS])
def test_an_opponent_with_memory_moves_as_it_does_from_positions(name):
    remembering = policies.load(bots.Remembering(), gymnasium.spec(name).kwargs["game"])
    traces = []
    for opponent in (remembering, SimpleNamespace(move=remembering.move)):
        env = gymnasium.make(
            name, opponents=opponent, **{"stall_limit": 12} if name == HAPPY else {}
        )
        traces.append([episode(env, seed=0)[0], episode(env)[0]])
    assert traces[0] == traces[1]


def test_an_opponent_may_remember_more_than_the_learner():
    def act(observations, masks):
        longest.append((observations[:, events][:, ::4] > 0).sum())
        return masks.argmax(1)

    longest, events = [], envs.layout_of(envs.Rules.of("sevens"), "events").table["events"]
    opponent = SimpleNamespace(encoding="events", act=act)
    episode(
        gymnasium.make(SEVENS, opponents=opponent, encoding="history", history_length=2), seed=0
    )
    assert longest == sorted(set(longest))
    assert longest[-1] > 40


def test_the_render_mode_can_be_set_later():
    env = gymnasium.make(SEVENS).unwrapped
    env.reset(seed=0)
    env.render_mode = "ansi"
    assert "Sevens" in env.render()


def test_a_refused_move_costs_nothing_but_a_failed_reward_needs_a_reset():
    scale = [1]
    env = gymnasium.make(SEVENS, illegal="raise", reward=lambda step: step.rewards * scale[0])
    mask = env.reset(seed=0)[0]["action_mask"]
    with pytest.raises(envs.IllegalMove):
        env.step(mask.argmin())
    scale[0] = np.nan
    with pytest.raises(envs.ParlourError, match="finite"):
        env.step(mask.argmax())
    with pytest.raises(envs.ParlourError, match="reset"):
        env.step(0)


@pytest.mark.parametrize(
    "options",
    [
        {"opponents": envs.Pool(["random", "expert"], [1, 3])},
        {"opponents": ["random", envs.Pool(("random", "novice")), "random"]},
        {"reward": (1, 0.1), "families": ("Ant", "Bee", "Cat", "Dog")},
    ],
)
def test_an_env_is_made_again_from_the_json_of_its_spec(options):
    env = gymnasium.make(HAPPY, **options)
    again = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert all(episode(env, seed=seed)[0] == episode(again, seed=seed)[0] for seed in range(4))


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_an_unknown_keyword_is_a_type_error_in_pythons_words(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        make(SEVENS, frameskip=1)
    with pytest.raises(envs.ParlourError, match="did you mean 'opponents'"):
        make(SEVENS, opponent="random")


@pytest.mark.parametrize(
    "options",
    [
        {"history_length": 8},
        {"history_length": 8, "encoding": "hand"},
        {"illegal_penalty": 1, "illegal": "raise"},
    ],
)
def test_a_setting_that_could_have_no_effect_is_refused(options):
    with pytest.raises(envs.ParlourError, match=f"{next(iter(options))} has no effect"):
        gymnasium.make(SEVENS, **options)


@pytest.mark.parametrize(("game", "players"), TABLES[::3])
def test_the_fast_path_of_one_env_plays_the_games_of_a_vector_env(game, players):
    for rules, bot in zip(variants(game, players, 3), ("expert", "novice", "random"), strict=True):
        options = {"opponents": bot, "players": players, "reward": (1, 0.3), **rules.changed}
        name, chance = ENV_IDS[game].replace("-v0", "-v1"), np.random.default_rng(0)
        env, vector = gymnasium.make(name, **options), gymnasium.make_vec(name, 1, **options)
        (seen, info), (rows, infos) = env.reset(seed=1), vector.reset(seed=1)
        for _ in range(60):
            np.testing.assert_equal(seen, rows[0])
            np.testing.assert_equal(info, {key: infos[key][0] for key in info})
            if not info["action_mask"].any():
                (seen, info), (rows, infos) = env.reset(), vector.reset()
                continue
            action = (chance.random(rules.actions) + 0.1 * info["action_mask"]).argmax()
            seen, reward, done, _, info = env.step(action)
            rows, rewards, ended, _, infos = vector.step([action])
            assert (reward, done) == (rewards[0], ended[0])


def test_an_illegal_action_that_raises_changes_nothing():
    env, twin = (gymnasium.make(SEVENS, illegal="raise", reward="score") for _ in range(2))
    seen = env.reset(seed=0)[0]
    with pytest.raises(envs.IllegalMove, match="seat"):
        env.step(seen["action_mask"].argmin())
    assert episode(env, seen)[0] == episode(twin, seed=0)[0]
