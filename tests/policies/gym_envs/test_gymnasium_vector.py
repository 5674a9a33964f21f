"""Our vector env, beside Gymnasium's `SyncVectorEnv` of our lone envs."""

import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers

from parlour import envs
from parlour.policies import compiled, seating

SEVENS = "parlour/Sevens-v0"
NEXT, SAME, DISABLED = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP, AutoresetMode.DISABLED
SOME = np.array([True, False, True])


class LastMove:
    """It draws nothing, so a game goes the same way alone and in a batch."""

    encoding = "hand"

    def act(self, observations, masks):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(1)


def pair(mode=NEXT, name=SEVENS, **options):
    options = {"opponents": LastMove(), "reward": "score"} | options
    return (
        gymnasium.make_vec(name, 3, autoreset_mode=mode, **options),
        gymnasium.make_vec(name, 3, "sync", {"autoreset_mode": mode}, **options),
    )


def both(pair, call):
    ours, theirs = map(call, pair)
    np.testing.assert_equal(ours, theirs)
    return ours


def first_moves(infos):
    return infos["action_mask"].argmax(1)


def in_step(pair, seen):
    """Both envs' first step that ends a game, after they agreed on every step before it."""
    while True:
        ours, theirs = (env.step(first_moves(seen[-1])) for env in pair)
        if (ours[2] | ours[3]).any():
            return ours, theirs
        np.testing.assert_equal(seen := ours, theirs)


@pytest.mark.parametrize("mode", [NEXT, DISABLED])
@pytest.mark.parametrize("options", [{}, {"flat": True}, {"max_episode_steps": 4}])
def test_listed_seeds_give_gymnasiums_own_games_to_their_end(mode, options):
    twins = pair(mode, **options)
    ours, theirs = in_step(twins, both(twins, lambda env: env.reset(seed=[5, 5, 9])))
    np.testing.assert_equal(ours, theirs)
    assert ours[3].all() == ("max_episode_steps" in options)


@pytest.mark.parametrize("options", [{}, {"max_episode_steps": 4}])
def test_same_step_keeps_the_ending_in_the_infos(options):
    twins = pair(SAME, **options)
    ours, theirs = in_step(twins, both(twins, lambda env: env.reset(seed=[1, 2, 3])))
    np.testing.assert_equal(ours[1:4], theirs[1:4])
    assert ours[4].keys() - {"episode", "_episode"} == theirs[4].keys()
    for key in ("final_info", "_final_info", "_final_obs"):
        np.testing.assert_equal(ours[4][key], theirs[4][key])
    np.testing.assert_equal(list(ours[4]["final_obs"]), list(theirs[4]["final_obs"]))
    assert ours[0]["action_mask"].any(1).all()


@pytest.mark.parametrize("mode", [NEXT, SAME])
def test_won_is_set_at_the_step_that_wins(mode):
    env = gymnasium.make_vec(SEVENS, 16, autoreset_mode=mode)
    infos, wins = env.reset(seed=0)[1], 0
    for _ in range(30):
        _, rewards, _, _, infos = env.step(first_moves(infos))
        np.testing.assert_equal(infos["won"], rewards > 0)
        wins += infos["won"].sum()
    assert wins


@pytest.mark.parametrize("options", [{}, {"max_episode_steps": 4}])
def test_next_step_ignores_the_action_and_deals(options):
    twins = pair(NEXT, **options)
    last, _ = in_step(twins, both(twins, lambda env: env.reset(seed=[1, 2, 3])))
    ended = last[2] | last[3]
    ours, theirs = (env.step(np.where(ended, 999, first_moves(last[4]))) for env in twins)
    np.testing.assert_equal(ours[1:4], theirs[1:4])
    np.testing.assert_equal(ours[0]["observation"][~ended], theirs[0]["observation"][~ended])
    assert (twins[0].layout.split(ours[0]["observation"])["hand"][ended].sum(1) == 13).all()


def test_with_autoreset_disabled_an_ended_game_must_be_reset():
    twins = pair(DISABLED)
    last, _ = in_step(twins, both(twins, lambda env: env.reset(seed=[1, 2, 3])))
    with pytest.raises(envs.IllegalMove, match="reset_mask"):
        twins[0].step(first_moves(last[4]))
    seen = both(twins, lambda env: env.reset(seed=4, options={"reset_mask": last[2]}))[0]
    both(twins, lambda env: env.step(seen["action_mask"].argmax(1)))


@pytest.mark.parametrize("seed", [7, [7, None, 3]])
@pytest.mark.parametrize("options", [{}, {"dealer": 2, "unknown": 1}])
def test_a_partial_reset_is_gymnasiums(seed, options):
    twins = pair()
    infos = both(twins, lambda env: env.reset(seed=[1, 2, 3]))[1]
    both(twins, lambda env: env.step(first_moves(infos)))
    seen = both(twins, lambda env: env.reset(seed=seed, options=options | {"reset_mask": SOME}))[0]
    both(twins, lambda env: env.step(seen["action_mask"].argmax(1)))


def test_an_unseeded_partial_reset_leaves_the_other_games_and_their_statistics():
    games = gymnasium.make_vec(SEVENS, 3, flat=True, autoreset_mode="next_step")
    env = wrappers.RecordEpisodeStatistics(games)
    before = env.step(first_moves(env.reset(seed=0)[1]))[0]
    after = env.reset(options={"reset_mask": SOME})[0]
    np.testing.assert_equal((before != after).any(1), SOME)
    np.testing.assert_equal(env.episode_lengths, ~SOME)


def test_later_games_follow_from_every_listed_seed():
    def later(seeds):
        env = gymnasium.make_vec(SEVENS, 2, flat=True)
        env.reset(seed=seeds)
        return env.reset()[0].tobytes()

    assert later([1, 2]) == later(np.array([1, 2]))
    assert len({later(seeds) for seeds in ([1, 2], [3, 2], [1, 3], [1, None], [1, None])}) == 5


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"seed": [1, 2]}, "3 seeds"),
        ({"seed": [1, 2, -3]}, "seed"),
        ({"seed": 1.5}, "seed"),
        *(
            ({"options": {"reset_mask": mask}}, "reset_mask")
            for mask in ([True] * 3, np.ones(3), np.ones(2, bool), np.zeros(3, bool))
        ),
        ({"options": {"reset_mask": SOME}}, r"reset\(\) first"),
    ],
)
def test_a_bad_reset_is_refused_by_name(arguments, named):
    with pytest.raises(envs.ParlourError, match=named):
        gymnasium.make_vec(SEVENS, 3).reset(**arguments)


@pytest.mark.parametrize(
    "argument",
    [
        {"autoreset_mode": "soon"},
        {"max_episode_steps": 0},
        {"copy": False},
        {"size": 2},
        {"threads": 0},
    ],
    ids=str,
)
def test_a_bad_argument_is_refused_by_name(argument):
    with pytest.raises(envs.ParlourError, match=next(iter(argument))):
        gymnasium.make_vec(SEVENS, 3, **argument)


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.NormalizeObservation,
        wrappers.NormalizeReward,
        wrappers.FlattenObservation,
        wrappers.DictInfoToList,
        lambda env: wrappers.DtypeObservation(env, np.float64),
        lambda env: wrappers.ClipReward(env, -0.1, 0.1),
        lambda env: wrappers.TransformAction(env, lambda actions: actions // 2),
    ],
)
def test_wrappers_give_what_they_give_on_gymnasiums_own(wrap):
    twins = [wrap(env) for env in pair("NextStep", flat=True)]
    both(twins, lambda env: env.reset(seed=[1, 2, 3]))
    for action in range(8):
        ours, theirs = (env.step(np.full(3, action)) for env in twins)
        np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-5)  # Our rewards are float32.
        np.testing.assert_equal((ours[0], *ours[2:]), (theirs[0], *theirs[2:]))


def test_episode_statistics_are_true_under_next_step():
    env = gymnasium.make_vec(SEVENS, 4, autoreset_mode="next_step", reward="score")
    env = wrappers.RecordEpisodeStatistics(env)
    infos, returns, lengths = env.reset(seed=0)[1], np.zeros(4), np.zeros(4)
    for _ in range(45):
        lengths += infos["action_mask"].any(1)
        _, rewards, done, _, infos = env.step(first_moves(infos))
        returns += rewards
        if done.any():
            np.testing.assert_allclose(infos["episode"]["r"][done], returns[done])
            np.testing.assert_equal(infos["episode"]["l"][done], lengths[done])
            returns[done] = lengths[done] = 0
    assert env.episode_count >= 8


def test_people_are_shown_every_reset_and_step(capsys):
    shown = []
    for env in pair(render_mode="human"):
        env.step(first_moves(env.reset(seed=[1, 2, 3])[1]))
        shown.append(capsys.readouterr().out)
    assert shown[0] == shown[1] != ""


def test_calls_and_attributes_reach_each_game():
    twins = pair(render_mode="ansi")
    both(twins, lambda env: env.reset(seed=[1, 2, 3]))
    both(twins, lambda env: env.render())
    both(twins, lambda env: env.set_attr("level", [4, 5, 6]))
    for name in ("action_masks", "render", "render_mode", "rules", "action_space", "level"):
        both(twins, lambda env, name=name: env.get_attr(name))
    both(twins, lambda env: env.call("reset", seed=8))
    with pytest.raises(envs.ParlourError, match="opponents"):
        twins[0].set_attr("opponents", "random")
    with pytest.raises(AttributeError, match="step"):
        twins[0].call("step", 0)


def test_an_env_is_made_again_from_its_spec():
    env = gymnasium.make_vec(SEVENS, 3, autoreset_mode=NEXT, max_episode_steps=1, players=5)
    again = gymnasium.make_vec(env.spec)
    assert (again.num_envs, again.rules, again.metadata) == (3, env.rules, env.metadata)
    assert again.step(first_moves(again.reset()[1]))[3].all()


def test_no_two_envs_share_their_metadata():
    lone, (vector, sync) = gymnasium.make(SEVENS), pair(SAME)
    made = [lone, vector, *vector.envs, *sync.envs, envs.make("sevens"), envs.make("sevens")]
    assert len({id(env.metadata) for env in made}) == len(made)
    assert len({id(env.metadata["render_modes"]) for env in made}) == len(made)
    assert pair(NEXT)[1].metadata["autoreset_mode"] == NEXT
    assert sync.metadata["autoreset_mode"] == SAME


def test_episode_statistics_are_true_or_refused_under_same_step():
    def lengths(env):
        infos, found = env.reset(seed=0)[1], []
        for _ in range(45):
            _, _, done, _, infos = env.step(first_moves(infos))
            if done.any():
                found += infos["episode"]["l"][done].tolist()
        return found

    env = gymnasium.make_vec(SEVENS, 8)
    if gymnasium.__version__.startswith(("1.2.", "1.3.")):
        with pytest.raises(ValueError, match="already exists"):
            lengths(wrappers.RecordEpisodeStatistics(env))
    else:
        env = wrappers.RecordEpisodeStatistics(env)
    assert max(lengths(env)[8:]) == 13  # A winner plays all of its cards.


@pytest.mark.parametrize(
    "opponents",
    ["champion", "easy", envs.Pool(["champion", "grandmaster"]), ["expert", "champion", "easy"]],
    ids=["best move", "sampling", "two networks", "mixed"],
)
def test_threads_share_the_opponents_moves_and_change_no_result(opponents, monkeypatch):
    def played(threads):
        env = gymnasium.make_vec(name, 101, opponents=opponents, threads=threads)
        steps = [env.reset(seed=0)]
        for _ in range(12):
            steps.append(env.step(first_moves(steps[-1][-1])))
        return steps

    def noted(*arguments):
        workers.add(threading.get_ident())
        return original(*arguments)

    name, workers, original = "parlour/HappyFamilies-v1", set(), compiled.bot_arguments
    monkeypatch.setattr(compiled, "bot_arguments", noted)
    monkeypatch.setattr(seating, "GAMES_FOR_ROUNDS", 8)
    alone = played(1)
    assert len(workers) == 1
    for threads in (2, 5):
        np.testing.assert_equal(played(threads), alone)
    assert len(workers) > 1
