import copy
import multiprocessing
import pickle

import numpy as np
import pytest
from helpers import variants

from parlour import envs


def trace(batch, steps=150):
    return [[part.copy() for part in batch.step(batch.random_actions())] for _ in range(steps)]


def started(game="happy_families", size=33, **options):
    batch = envs.batch(game, size, **{"seed": 5} | options)
    batch.reset()
    return batch


@pytest.mark.parametrize("encoding", envs.ENCODINGS)
@pytest.mark.parametrize("game", envs.GAMES)
def test_a_batch_plays_the_same_games_as_lone_games(game, encoding):
    for rules in variants(game, 6, 4):
        batch = envs.Batch(rules, 3, 0, encoding, redeal=False, keep_events=True)
        step, games = batch.reset(deals=[7, 8, 9]), [envs.Game(rules, seed) for seed in (7, 8, 9)]
        returns = np.zeros((3, 6))
        while not step.done.all():
            actions = batch.random_actions()
            for row, lone in enumerate(games):
                if not lone.over:
                    seen = lone.observe(lone.seat, batch.layout)
                    assert step.seat[row] == lone.seat
                    assert np.array_equal(step.observation[row], seen["observation"])
                    assert np.array_equal(step.action_mask[row], seen["action_mask"])
                    lone.step(actions[row])
            step = batch.step(actions)
            returns += step.rewards
        assert batch.positions(seats=2) == [lone.position(2) for lone in games]
        for row, lone in enumerate(games):
            assert (step.scores[row].tolist(), step.stalled[row]) == (lone.scores, lone.stalled)
            assert np.flatnonzero(step.winners[row]).tolist() == lone.winners
            np.testing.assert_allclose(
                returns[row], step.winners[row] / len(lone.winners) - 1 / 6, atol=1e-6
            )


def test_a_finished_game_is_dealt_again_and_its_result_stays():
    steps = [envs.Step(*parts) for parts in trace(started("sevens"))]
    assert sum(step.done.sum() for step in steps) > 60
    for step in steps:
        assert step.action_mask.any(1).all()
        assert (step.scores[step.done].min(1) == 0).all()
        assert np.array_equal(step.rewards.any(1), step.done)


@pytest.mark.parametrize("threads", [2, 3])
def test_results_do_not_depend_on_threads(threads):
    np.testing.assert_equal(
        trace(started(size=500, threads=threads), 200), trace(started(size=500), 200)
    )


def step_in_child(_):
    return trace(started(size=500, threads=2), 3)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_survive_a_fork():
    expected = step_in_child(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal(pool.map_async(step_in_child, [0]).get(60)[0], expected)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_a_copy_goes_on_identically(clone):
    batch = started(threads=2)
    trace(batch, 9)
    twin = clone(batch)
    np.testing.assert_equal(trace(batch), trace(twin))


def test_reset_with_a_seed_repeats():
    batch = started()
    first = trace(batch)
    batch.reset(seed=5)
    np.testing.assert_equal(trace(batch), first)


def test_one_illegal_action_stops_the_whole_step():
    batch = started()
    before, actions = batch._games.copy(), batch.random_actions()
    actions[20] = batch.last.action_mask[20].argmin()
    with pytest.raises(envs.IllegalMove, match="game 20: seat"):
        batch.step(actions)
    assert np.array_equal(batch._games, before)


def test_forfeits_are_flagged_but_actions_out_of_range_still_raise():
    batch = started(illegal="forfeit")
    assert batch.step(batch.last.action_mask.argmin(1)).illegal.all()
    for actions in (np.full(33, 132), np.full(33, -1), np.zeros(33), np.zeros(32, int)):
        with pytest.raises(envs.IllegalMove):
            batch.step(actions)


def test_random_actions_are_uniform_over_legal_moves():
    batch = envs.batch("happy_families", 30_000, encoding=None, seed=0)
    mask = batch.reset(deals=np.full(30_000, 1)).action_mask[0]
    counts = np.bincount(batch.random_actions(), minlength=len(mask))
    assert np.array_equal(counts > 0, mask == 1)
    assert counts[mask == 1].std() < 1.4 * np.sqrt(counts[mask == 1].mean())


def test_random_playouts_finish_copies():
    batch = started("sevens")
    before = batch._games.copy()
    rewards, moves = batch.random_playouts()
    assert np.array_equal(batch._games, before)
    assert (rewards.max(1) == 0.75).all()
    assert 33 * 30 < moves < 33 * 50


def test_only_evaluation_deals_have_the_top_bit():
    from parlour.envs.dealing import training_seeds

    assert (
        envs.held_out_deals(0, 1000).min()
        >= 2**63
        > training_seeds(np.random.default_rng(0), 1000).max()
    )
