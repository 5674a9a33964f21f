import copy
import multiprocessing
import pickle
import threading

import numpy as np
import pytest

from parlour import envs


def trace(batch, steps=150):
    return [[part.copy() for part in batch.step(batch.random_actions())] for _ in range(steps)]


def started(game="happy_families", size=33, **options):
    batch = envs.batch(game, size, **{"seed": 5} | options)
    batch.reset()
    return batch


def test_a_finished_game_is_dealt_again_and_its_result_stays():
    steps = [envs.Step(*parts) for parts in trace(started("sevens"))]
    assert sum(step.done.sum() for step in steps) > 60
    for step in steps:
        assert step.action_mask.any(1).all()
        assert (step.scores[step.done].min(1) == 0).all()
        assert np.array_equal(step.rewards.any(1), step.done)


class Watched(envs.Batch):
    """Counts the games that helper threads step."""

    helped = 0

    def _step(self, which, moves):
        super()._step(which, moves)
        with COUNTING:
            self.helped += len(which) * (threading.current_thread() is not threading.main_thread())


COUNTING = threading.Lock()


def shared_out(threads, steps=200):
    batch = Watched(envs.Rules.of("happy_families"), 600, 5, threads=threads)
    batch.reset()
    return trace(batch, steps), batch.helped / (600 * steps)


@pytest.mark.parametrize("threads", [2, 3])
def test_helper_threads_do_their_share_and_change_no_result(threads):
    steps, share = shared_out(threads, 100)
    assert share == pytest.approx(1 - 1 / threads, abs=0.01)
    np.testing.assert_equal(steps, trace(started(size=600), 100))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_survive_a_fork():
    expected = shared_out(2, 3)
    assert expected[1] > 0.49
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal(pool.apply_async(shared_out, (2, 3)).get(60), expected)


def test_threads_that_share_a_batch_take_turns():
    batch = started("sevens", 4096, illegal="forfeit", encoding=None)
    alone, first_card = batch.copy(), np.zeros(4096, int)
    threads = [
        threading.Thread(target=lambda: [batch.step(first_card) for _ in range(100)])
        for _ in range(2)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for _ in range(200):
        alone.step(first_card)
    assert np.array_equal(batch.state(), alone.state())


def test_copies_of_a_batch_with_no_seed_deal_different_games():
    batch = envs.batch("sevens", 2)
    assert not np.array_equal(batch.copy().reset().observation, batch.copy().reset().observation)


def through_read_only_buffers(batch):
    """As Ray's object store delivers it."""
    buffers = []
    data = pickle.dumps(batch, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])


@pytest.mark.parametrize(
    "clone",
    [
        envs.Batch.copy,
        copy.deepcopy,
        through_read_only_buffers,
        lambda batch: pickle.loads(pickle.dumps(batch)),
    ],
)
def test_a_copy_goes_on_identically(clone):
    batch = started(threads=2)
    trace(batch, 9)
    twin = clone(batch)
    np.testing.assert_equal(trace(batch), trace(twin))


def test_a_reward_function_sees_the_step_and_pays_only_the_games_that_moved():
    def doubled_less_a_toll(step):
        return 2 * step.rewards - 1

    plain, paid = (started("sevens", redeal=False, reward=r) for r in ("win", doubled_less_a_toll))
    paid.reset(deals=range(33))
    step, game = plain.reset(deals=range(33)), envs.Game(plain.rules, 0, reward=doubled_less_a_toll)
    while not step.done.all():
        actions, live = plain.random_actions(), ~step.done
        expected = (2 * plain.step(actions).rewards - 1) * live[:, None]
        assert np.array_equal(paid.step(actions).rewards, expected)
        if not game.over:
            game.step(actions[0])
            assert np.array_equal(game.rewards, expected[0])
    wrong = started(reward=lambda step: step.done)
    with pytest.raises(envs.ParlourError, match="games x players"):
        wrong.step(wrong.random_actions())


def test_hands_count_from_the_mover():
    batch = started("sept_familles")
    trace(batch, 9)
    cards = envs.state_layout(batch.rules).split(batch.state())["cards"]
    rolled = [np.roll(hands, -seat, 0) for hands, seat in zip(cards, batch.movers(), strict=True)]
    assert np.array_equal(batch.hands(), rolled)


def test_a_batchs_games_load_into_another_with_their_history():
    batch, other = started(encoding="history"), started(encoding="history", seed=6)
    trace(batch, 50)
    assert np.array_equal(other.load(batch.games).observation, batch.last.observation)
    backwards = pickle.loads(pickle.dumps(batch.games))[::-1]
    assert np.array_equal(other.load(backwards).observation, batch.last.observation[::-1])
    with pytest.raises(envs.ParlourError, match="not played under"):
        started(teams=True).load(batch.games)


def test_a_pair_of_weights_may_be_a_list_as_json_gives_it():
    np.testing.assert_equal(trace(started(reward=[1, 0.1])), trace(started(reward=(1, 0.1))))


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


def test_game_objects_load_into_some_rows():
    game = envs.new_game("sept_familles", seed=2)
    for _ in range(9):
        game.play(game.legal_moves()[0])
    batch = envs.batch("sept_familles", 3, seed=0, encoding="events", keep_events=True)
    before = batch.reset().observation.copy()
    step = batch.load([game], rows=[1])
    assert (step.observation[[0, 2]] == before[[0, 2]]).all()
    assert batch.positions([1]) == [game.position(game.seat)]
    while not game.over:
        assert (step.observation[1] == game.observe(game.seat, batch.layout)["observation"]).all()
        action = batch.random_actions()[1]
        game.step(action), batch.step([action], [1])
    assert step.scores[1].tolist() == game.scores
    for games in ([game], [envs.new_game("sevens")], []):
        with pytest.raises(envs.ParlourError, match="games"):
            batch.load(games, rows=[0])
