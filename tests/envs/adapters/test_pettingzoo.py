import collections
import copy
import functools
import pickle
import random
from types import SimpleNamespace

import gymnasium
import numpy as np
import pettingzoo
import pytest
import supersuit
from helpers import TABLES, variants
from pettingzoo import test as suite
from torchrl.envs import PettingZooWrapper, check_env_specs

from parlour import envs
from parlour.envs.spec.catalog import SPECS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
V1_IDS = [spec.env_id.replace("-v0", "-v1") for spec in SPECS.values()]
HAPPY = "parlour/HappyFamilies-v1"


def play_out(env, seed=0, moves=10**6):
    chance, trace = random.Random(seed), []
    for agent in env.agent_iter(moves):
        seen, reward, done, _, _ = env.last()
        trace.append((agent, seen["observation"].tobytes(), reward))
        env.step(None if done else chance.choice(np.flatnonzero(seen["action_mask"])))
    return trace


@pytest.mark.parametrize("encoding", envs.ENCODINGS)
@pytest.mark.parametrize(("game", "players"), TABLES)
def test_api_and_seed(game, players, encoding):
    make = functools.partial(envs.make, game, players, encoding)
    suite.api_test(make(), num_cycles=100)
    suite.seed_test(make, num_cycles=20)


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_api_under_random_rules(game, players):
    rules = variants(game, players, 2)[1]
    suite.api_test(envs.make(game, players, "events", **rules.changed), num_cycles=50)


@pytest.mark.parametrize("game", envs.GAMES)
def test_parallel_state_and_render(game):
    careless = {"illegal": "forfeit"}  # These two tests ignore masks.
    suite.parallel_api_test(envs.make_parallel(game))
    suite.parallel_seed_test(lambda: envs.make_parallel(game, **careless))
    suite.state_test(envs.make(game, **careless), envs.make_parallel(game))
    suite.render_test(functools.partial(envs.make, game))


def test_ids_are_registered():
    assert pettingzoo.make("aec", "parlour/Sevens-v0", players=5).possible_agents[-1] == "player_4"
    assert isinstance(
        pettingzoo.make("parallel", "parlour/SeptFamilles-v0"), pettingzoo.ParallelEnv
    )


@pytest.mark.parametrize("reward", ["win", "score"])
@pytest.mark.parametrize("game", envs.GAMES)
def test_rewards_and_last_add_up_to_the_same_return(game, reward):
    env = envs.make(game, reward=reward)
    for seed in range(5):
        env.reset(seed=seed)
        chance, opening = random.Random(seed), np.array(env.game.scores)
        by_step, by_last = np.zeros(4), np.zeros(4)
        for agent in env.agent_iter():
            seen, paid, done, _, _ = env.last()
            assert done == env.game.over
            assert done or len(env.agents) == 4
            by_last[int(agent[-1])] += paid
            env.step(None if done else chance.choice(np.flatnonzero(seen["action_mask"])))
            for name, paid in env.rewards.items():
                by_step[int(name[-1])] += paid
        gained = (
            abs(env.game.scores - opening)
            if reward == "score"
            else np.isin(range(4), env.game.winners) / len(env.game.winners)
        )
        np.testing.assert_allclose([by_step, by_last], [gained - gained.mean()] * 2, atol=1e-5)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_identically_and_independently(clone):
    env = envs.make("sevens", hands=2)
    env.reset(seed=1)
    play_out(env, moves=20)
    twin = clone(env)
    assert play_out(env) == play_out(twin)
    env.reset()
    twin.reset()
    assert play_out(env) == play_out(twin)


def test_a_seed_repeats_after_a_refused_move_and_leaves_global_generators_alone():
    before = random.getstate(), np.random.get_state()[1].tobytes(), np.random.get_state()[2]
    env = envs.make("sept_familles", lucky_draw=True)
    env.reset(seed=3)
    first = play_out(env)
    env.reset()
    for action in (env.last()[0]["action_mask"].argmin(), 126, -1, 1.0, None):
        with pytest.raises(envs.IllegalMove):
            env.step(action)
    env.reset(seed=3, options={"unknown": 1})
    assert play_out(env) == first
    assert (
        random.getstate(),
        np.random.get_state()[1].tobytes(),
        np.random.get_state()[2],
    ) == before


def test_reset_takes_a_deck_and_a_dealer():
    env = envs.make("sevens")
    cards = envs.new_game("sevens").cards
    env.reset(options={"deck": cards, "dealer": 3})
    assert env.game.position(0)["hand"] == cards[::4]


def test_a_foul_is_reported_to_the_mover_until_its_next_move():
    env = envs.make("happy_families", illegal="forfeit")
    env.reset(seed=0)
    fouler = env.agent_selection
    env.step(env.last()[0]["action_mask"].argmin())
    assert [agent for agent, info in env.infos.items() if info["illegal"]] == [fouler]
    play_out(env, moves=40)
    assert not env.infos[fouler]["illegal"]


@pytest.mark.parametrize("make", [envs.make, envs.make_parallel])
def test_copies_of_a_new_env_deal_different_games(make):
    env = make("sevens")
    twins = [copy.deepcopy(env) for _ in range(4)]
    for twin in twins:
        twin.reset()
    assert len({twin.state().tobytes() for twin in twins}) == 4


@pytest.mark.parametrize("ending", ["truncations", "terminations"])
@pytest.mark.parametrize("count", [1, 4])
def test_a_wrapper_can_end_the_game(ending, count):
    env = envs.make("sevens")
    env.reset(seed=0)
    play_out(env, moves=5)
    getattr(env, ending).update(dict.fromkeys(env.agents[:count], True))
    for _ in env.agent_iter(12):
        seen, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else seen["action_mask"].argmax())
    assert not env.agents
    assert not env.game.over
    env.reset(seed=0)
    assert len(play_out(env)) > 40


@pytest.mark.parametrize("make", [envs.make, envs.make_parallel])
def test_a_hand_that_is_over_at_the_deal_is_dealt_again(make):
    tiny = {"players": 2, "families": 2, "roles": 2, "hand_size": 2}
    env, redealt = make("happy_families", **tiny), 0
    for seed in range(20):
        env.reset(seed=seed)
        first = env.game.seed
        assert not env.game.over
        assert (first != seed) == envs.new_game("happy_families", seed=seed, **tiny).over
        env.reset(seed=seed)
        assert env.game.seed == first
        redealt += first != seed
    assert redealt


def test_a_reward_function_pays_every_seat():
    env = envs.make("sevens", reward=lambda step: np.arange(4)[None] + 0 * step.rewards)
    env.reset(seed=0)
    returns = collections.Counter()
    for agent, _, reward in play_out(env):
        returns[agent] += reward
    assert returns == {f"player_{seat}": seat * len(env.game.moves) for seat in range(4)}


@pytest.mark.parametrize("make", [envs.make, envs.make_parallel])
def test_before_a_reset_each_call_asks_for_one(make):
    env = make("sevens", render_mode="ansi")
    calls = [env.render, env.state, lambda: env.observe("player_0"), lambda: env.step(0)]
    for call in calls + ([env.last, env.agent_iter] if make is envs.make else []):
        with pytest.raises(envs.ParlourError, match=r"call reset\(\) first"):
            call()


@pytest.mark.parametrize("setting", ["history_length", "render_seat"])
def test_a_setting_that_would_do_nothing_is_refused(setting):
    with pytest.raises(envs.ParlourError, match=f"{setting} has no effect"):
        envs.make("sevens", **{setting: 2})


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("name", V1_IDS)
def test_the_v1_ids_pass_pettingzoos_tests(name, flat):
    aec, parallel = (
        functools.partial(pettingzoo.make, kind, name, flat=flat) for kind in ("aec", "parallel")
    )
    suite.api_test(aec(), num_cycles=100)
    suite.seed_test(aec, num_cycles=20)
    suite.parallel_api_test(parallel(), num_cycles=400)
    suite.parallel_seed_test(parallel, num_cycles=20)


@pytest.mark.parametrize("name", V1_IDS)
def test_a_v1_id_has_the_canonical_order_and_the_score_reward(name):
    env = pettingzoo.make("aec", name)
    spelt_out = envs.make(env.rules.game, canonical=True, reward="score")
    for one in (env, spelt_out):
        one.reset(seed=0)
    assert play_out(env) == play_out(spelt_out)
    assert pettingzoo.make("parallel", name).layout == env.layout


@pytest.mark.parametrize("kind", ["aec", "parallel"])
@pytest.mark.parametrize("name", V1_IDS)
def test_torchrl_checks_the_specs_and_samples_legal_actions(name, kind):
    env = pettingzoo.make(kind, name, flat=name == HAPPY, illegal="raise")
    wrapped = PettingZooWrapper(
        env, return_state=True, use_mask=kind == "aec", categorical_actions=True, seed=0
    )
    check_env_specs(wrapped)
    rollout = wrapped.rollout(60 if "Sevens" in name else 10)
    assert rollout["next", "done"][-1].item() == ("Sevens" in name)


@pytest.mark.parametrize("kind", ["aec", "parallel"])
def test_supersuits_observation_wrappers_take_a_flat_env(kind):
    env = pettingzoo.make(kind, "parlour/Sevens-v1", flat=True)
    wrapped = supersuit.frame_stack_v1(supersuit.agent_indicator_v0(env), 2)
    assert wrapped.observation_space("player_0").shape == (2 * (env.layout.width + 4),)
    (suite.api_test if kind == "aec" else suite.parallel_api_test)(wrapped, num_cycles=60)


def test_supersuits_vector_env_carries_the_masks_in_its_infos():
    env = pettingzoo.make("parallel", "parlour/Sevens-v1", flat=True, illegal="raise")
    vector = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 2)
    infos, ended = vector.reset(seed=0)[1], 0
    for _ in range(60):
        _, _, done, _, infos = vector.step([info["action_mask"].argmax() for info in infos])
        ended += done.sum()
    assert ended == 8


@pytest.mark.parametrize("name", ["parlour/Sevens-v0", HAPPY])
def test_in_a_parallel_env_a_waiting_agent_has_one_action_which_does_nothing(name):
    parallel, aec = pettingzoo.make("parallel", name), pettingzoo.make("aec", name)
    (seen, infos), _ = parallel.reset(seed=0), aec.reset(seed=0)
    while True:
        for agent, info in infos.items():
            mask, aec_mask = seen[agent]["action_mask"], aec.observe(agent)["action_mask"]
            assert info["to_move"] == (agent == aec.agent_selection and not aec.game.over)
            assert aec_mask.any() == info["to_move"]
            np.testing.assert_equal(mask, aec_mask if info["to_move"] else np.eye(len(mask))[0])
            np.testing.assert_equal(info["action_mask"], mask)
            np.testing.assert_equal(aec.infos[agent], info | {"action_mask": aec_mask})
        if not parallel.agents:
            break
        actions = {agent: info["action_mask"].argmax() for agent, info in infos.items()}
        aec.step(actions[aec.agent_selection])
        seen, rewards, _, _, infos = parallel.step(actions)
        assert rewards == aec.rewards
    assert [seat for seat, info in enumerate(infos.values()) if info["won"]] == aec.game.winners


@pytest.mark.parametrize("game", envs.GAMES)
def test_an_illegal_action_costs_the_penalty_once(game):
    aec, parallel = (make(game, illegal_penalty=0.5) for make in (envs.make, envs.make_parallel))
    aec.reset(seed=0), parallel.reset(seed=0)
    mover, action = aec.agent_selection, aec.last()[0]["action_mask"].argmin()
    aec.step(action)
    expected = dict.fromkeys(aec.agents, 0) | {mover: -0.5}
    assert aec.rewards == parallel.step({mover: action})[1] == expected
    assert [reward for _, _, reward in play_out(aec, moves=12) if reward] == [-0.5]
    with pytest.raises(envs.ParlourError, match="illegal_penalty has no effect"):
        envs.make(game, illegal_penalty=0.5, illegal="raise")


def test_changing_an_observation_changes_no_later_one():
    env = pettingzoo.make("aec", HAPPY)
    env.reset(seed=0)
    seen = env.last()[0]
    before = copy.deepcopy(seen)
    seen["observation"][:] = seen["action_mask"][:] = 0
    np.testing.assert_equal(env.last()[0], before)


def shown_to(agent, env, options):
    """All that an agent is given at the reset."""
    returned = env.reset(seed=0, options=options)
    seen, infos = returned or ({agent: env.observe(agent)}, env.infos)
    return seen[agent], infos[agent]


@pytest.mark.parametrize("kind", ["aec", "parallel"])
@pytest.mark.parametrize("name", V1_IDS)
def test_swapping_unseen_cards_changes_nothing_that_an_agent_is_given(name, kind):
    env, chance, compared = pettingzoo.make(kind, name), random.Random(0), 0
    for seed in range(30):
        env.reset(seed=seed)
        deck, dealer = env.game.first_deal
        agent = env.possible_agents[seat := seed % 4]
        position, given = (
            env.game.position(seat),
            shown_to(agent, env, {"deck": deck, "dealer": dealer}),
        )
        unseen = [place for place, card in enumerate(deck) if card not in position["hand"]]
        first, second = chance.sample(unseen, 2)
        deck[first], deck[second] = deck[second], deck[first]
        swapped = shown_to(agent, env, {"deck": deck, "dealer": dealer})
        if env.game.position(seat) == position:  # The swap may have changed a public event.
            np.testing.assert_equal(swapped, given)
            compared += 1
    assert compared > 20


@pytest.mark.parametrize("name", V1_IDS)
def test_an_agents_state_is_lined_up_with_its_observation(name):
    env = pettingzoo.make("aec", name, state_per_agent=True, flat=True)
    env.reset(seed=0)
    for _ in range(30):
        env.step(env.last()[4]["action_mask"].argmax())
    layout, states = envs.state_layout(env.rules), env.state()
    assert states in env.state_space
    for seat, agent in enumerate(env.agents):
        np.testing.assert_equal(states[seat], env.state(agent))
        state, seen = layout.split(states[seat]), env.layout.split(env.observe(agent))
        for part in state.keys() & seen.keys() - {"to_move"}:
            np.testing.assert_equal(state[part], seen[part])
        order = env.game.action_order(seat, env.layout)[: len(env.rules.deck.cards)]
        plain = layout.split(env.game.state())["cards"]
        np.testing.assert_equal(state["cards"], np.roll(plain, -seat, 0)[:, order])


def test_a_reward_function_sees_the_same_step_in_every_env():
    def first_row(step):
        return [field[0].copy() for field in (*step[:7], step.mover, step.action)]

    def steps_in(play):
        steps = []
        play(lambda step: steps.append(first_row(step)) or step.rewards)
        return steps[:8]

    options = {"encoding": "events", "canonical": True}

    def in_batch(reward):
        batch = envs.batch("sevens", 1, reward=reward, **options)
        step = batch.reset(deals=[3])
        for _ in range(8):
            step = batch.step(step.action_mask.argmax(1))

    def in_aec(reward):
        env = envs.make("sevens", reward=reward, **options)
        env.reset(seed=3)
        for _ in range(8):
            env.step(env.last()[4]["action_mask"].argmax())

    def in_parallel(reward):
        env = envs.make_parallel("sevens", reward=reward, **options)
        infos = env.reset(seed=3)[1]
        for _ in range(8):
            infos = env.step({name: info["action_mask"].argmax() for name, info in infos.items()})[
                4
            ]

    def in_gymnasium(reward):
        bot = SimpleNamespace(act=lambda _, masks: masks.argmax(1), **options)
        env = gymnasium.make("parlour/Sevens-v1", reward=reward, opponents=bot, **options)
        start = dict(
            zip(("deck", "dealer"), envs.new_game("sevens", seed=3).first_deal, strict=True)
        )
        info = env.reset(seed=0, options=start)[1]
        for _ in range(5):
            info = env.step(info["action_mask"].argmax())[4]

    expected = steps_in(in_batch)
    assert len(expected) == 8 and expected[0][0].any()
    for play in (in_aec, in_parallel, in_gymnasium):
        np.testing.assert_equal(steps_in(play), expected)
