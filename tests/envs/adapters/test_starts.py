"""`reset(options=…)`, in every kind of env."""

import json

import gymnasium
import numpy as np
import own_games
import pettingzoo
import pytest
from helpers import after, hands_of

from parlour import envs, training
from parlour.envs.spec.catalog import SPECS

IDS = {game: spec.env_id.replace("-v0", "-v1") for game, spec in SPECS.items()}
SEVENS = IDS["sevens"]
MAKERS = {
    "aec": lambda name: pettingzoo.make("aec", name),
    "parallel": lambda name: pettingzoo.make("parallel", name),
    "single": gymnasium.make,
    "vector": lambda name: gymnasium.make_vec(name, 2),
}


@pytest.mark.parametrize("kind", ["aec", "parallel"])
@pytest.mark.parametrize("name", IDS)
def test_a_pettingzoo_env_starts_from_a_position_with_sampled_cards(name, kind):
    game, env, deals = after(12, name), MAKERS[kind](IDS[name]), []
    for seat, seed in [(game.seat, 0), (game.seat, 0), (game.seat, 1), ((game.seat + 1) % 4, 0)]:
        position = game.position(seat)
        env.reset(seed=seed, options={"position": json.dumps(position) if seed else position})
        if seat == game.seat:
            expected = game.observe(seat, env.layout)["observation"]
            np.testing.assert_equal(env.observe(f"player_{seat}")["observation"], expected)
        assert env.game.position(seat)["hand"] == position["hand"]
        deals.append(hands_of(env.game))
    assert deals[0] == deals[1] != deals[2]
    env.reset(seed=0)
    assert not env.game.moves


@pytest.mark.parametrize("name", IDS)
def test_rewards_count_from_the_position_and_the_envs_settings_hold(name):
    game = after(30, name)
    env = pettingzoo.make("aec", IDS[name], illegal_penalty=5)
    env.reset(seed=0, options={"position": game.position(game.seat)})
    opening, returns = np.array(env.game.scores), np.zeros(4)
    env.step(env.last()[0]["action_mask"].argmin())
    returns[game.seat] += 5
    for agent in env.agent_iter():
        _, reward, done, _, info = env.last()
        returns[int(agent[-1])] += reward
        env.step(None if done else info["action_mask"].argmax())
    gained = abs(env.game.scores - opening)
    np.testing.assert_allclose(returns, gained - gained.mean(), atol=1e-5)


@pytest.mark.parametrize("opponents", ["expert", "champion"])
@pytest.mark.parametrize("name", IDS)
def test_a_gymnasium_learner_takes_the_positions_seat(name, opponents):
    game, env = after(12, name), gymnasium.make(IDS[name], opponents=opponents, encoding="events")
    expected = game.observe(game.seat, env.unwrapped.layout)
    seen, info = env.reset(seed=0, options={"position": game.position(game.seat)})
    np.testing.assert_equal((seen, info["seat"]), (expected["observation"], game.seat))
    assert not env.step(info["action_mask"].argmax())[4]["illegal"]
    waiting = (game.seat + 1) % 4
    info = env.reset(options={"position": game.position(waiting)})[1]
    assert info["seat"] == waiting and info["action_mask"].any()


def test_each_game_of_a_vector_env_samples_its_own_cards():
    game, env = after(8, "sevens"), gymnasium.make_vec(SEVENS, 6)
    options = {"position": game.position(game.seat)}
    seen, infos = env.reset(seed=0, options=options)
    assert (seen == game.observe(game.seat, env.layout)["observation"]).all()
    assert len(np.unique(env.step(infos["action_mask"].argmax(1))[0], axis=0)) > 1
    again = env.reset(options=options | {"reset_mask": np.arange(6) < 2})[0]
    assert (again == seen).all(1).tolist() == [True] * 2 + [False] * 4
    baselines = training.ParlourVecEnv(SEVENS, 2)
    baselines.set_options([options, {}])
    assert (baselines.reset() == seen[0]).all(1).tolist() == [True, False]


@pytest.mark.parametrize("kind", MAKERS)
def test_a_position_that_does_not_fit_is_refused(kind):
    env, position = MAKERS[kind](SEVENS), after(4, "sevens").position(0)
    for options, message in [
        ({"position": after(4, "sevens", players=5).position(0)}, "this env plays"),
        ({"position": position, "dealer": 1}, "either a position"),
        ({"position": after(99, "sevens").position(0)}, "already over"),
        ([position], "must be a dict"),
        ({"position": position | {"hand": []}}, "hand|cards"),
    ]:
        with pytest.raises(envs.ParlourError, match=message):
            env.reset(options=options)


def test_a_fixed_seat_must_be_the_positions():
    with pytest.raises(envs.ParlourError, match="seat=1"):
        gymnasium.make(SEVENS, seat=1).reset(options={"position": after(4, "sevens").position(0)})


@pytest.mark.parametrize("kind", MAKERS)
def test_a_near_miss_is_warned_about_and_other_keys_are_not(kind, recwarn):
    env = MAKERS[kind](SEVENS)
    env.reset(options={"options": 1, "seed": 2, 3: 4, "Dealer": 0, "position": None})
    assert not [warning for warning in recwarn if "reset ignores" in str(warning.message)]
    for wrong, meant in [("daeler", "dealer"), ("decks", "deck"), ("postion", "position")]:
        with pytest.warns(UserWarning, match=f"did you mean '{meant}'"):
            env.reset(options={wrong: 0})


@pytest.mark.parametrize("name", ["tricks", "go_fish"])
def test_the_v1_ids_of_a_users_game_use_what_it_has(name):
    with own_games.registered(name):
        spec = SPECS[name]
        for kind, make in MAKERS.items():
            env = make(spec.env_id.replace("-v0", "-v1"))
            assert env.unwrapped.layout.canonical == spec.has_canonical_order == (name == "go_fish")
            returned = env.reset(seed=0)
            if kind in ("single", "vector"):  # Neither game has an `expert`.
                assert not np.any(env.step(returned[1]["action_mask"].argmax(-1))[4]["illegal"])
        if not spec.samples_deals:
            with pytest.raises(envs.ParlourError, match=name):
                env.reset(options={"position": envs.new_game(name, seed=0).position(0)})
