import collections

import numpy as np
import pytest
import torch

from parlour import envs, training
from parlour.training.collector.buffer import Buffer


def at_random(seed=0):
    random = np.random.default_rng(seed)
    return lambda _, masks: (random.random(masks.shape) * masks).argmax(1)


def test_a_decision_is_paid_up_to_the_same_seats_next():
    buffer, payments = Buffer(1, 2), {2: (10, 20), 4: (100, 200)}
    for step, seat in enumerate([0, 0, 1, 0, 1, 0]):
        buffer.add(np.array([0]), np.array([seat]), np.array([0]), np.array([step + 1]))
        buffer.pay(np.array([payments.get(step, (0, 0))]), np.array([step == 4]))
    rollout = buffer.take(whole_games=False, held=0)
    assert rollout.rewards.tolist() == [0, 10, 20, 100, 200]
    assert rollout.advantages(1, 0.5).tolist() == [1 + 30, 12 + 48, 22 + 97.5, 96, 195]
    assert rollout.advantages(0.5, 0)[:3].tolist() == [0, 10, 19.5]


@pytest.mark.parametrize("game", envs.GAMES)
@pytest.mark.parametrize("whole_games", [False, True])
def test_rollouts_of_any_length_add_up_to_a_diary_of_the_games(game, whole_games, monkeypatch):
    rules = {} if game == "sevens" else {"stall_limit": 25}
    collector = training.Collector(game, 6, "hand", seed=1, players=3, **rules)
    batch, diaries, finished = collector.batch, [[[], [], []] for _ in range(6)], []
    step = batch.step

    def noting(actions):
        seen = batch.observe(None, collector.layout)[0]
        for row, seat in enumerate(batch.last.seat):
            diaries[row][seat].append([seen[row].tobytes(), actions[row], 0])
        after = step(actions)
        for row, diary in enumerate(diaries):
            for seat, entries in enumerate(diary):
                for entry in entries[-1:]:
                    entry[2] += after.rewards[row, seat]
            if after.done[row]:
                finished.extend(entries for entries in diary if entries)
                diaries[row] = [[], [], []]
        return after

    monkeypatch.setattr(batch, "step", noting)
    act, lives, ended = at_random(), collections.defaultdict(list), []
    for steps in (1, 2, 70, 3, 200):
        out = collector.collect(act, steps, whole_games)
        for row in range(len(out)):
            life = lives[out.games[row], out.seats[row]]
            life.append([out.observations[row].tobytes(), out.actions[row], out.rewards[row]])
            if out.done[row]:
                ended.append(lives.pop((out.games[row], out.seats[row])))
    assert len(ended) > 18
    assert sorted(ended) == sorted(finished)
    assert bool(lives) != whole_games


def test_advantages_bootstrap_from_a_decision_that_waits_for_the_next_rollout():
    collector, choose = training.Collector("happy_families", 16, seed=0), at_random()

    def act(observations, masks):
        return choose(observations, masks), observations.sum(1, keepdims=True)

    for _ in range(2):
        out = collector.collect(act, 150)
        ahead = out.next_observations.sum(1)
        np.testing.assert_allclose(
            out.advantages(0.9, 0), out.rewards + 0.9 * ahead - out.values, atol=1e-3
        )
    assert (out.next_masks.any(1) != out.done).all()


def test_further_arrays_stay_with_their_decisions_and_tensors_may_keep_gradients():
    collector, choose = training.Collector("happy_families", 8, seed=0), at_random()
    weight, reused = torch.ones(1, requires_grad=True), np.zeros(8)

    def act(observations, masks):
        actions, totals = choose(observations, masks), torch.tensor(observations).sum(1) * weight
        reused[:] = collector.batch.last.seat[collector.rows]
        extras = {"masks": masks.copy(), "seats": reused, "totals": totals}
        observations[:] = 0
        return torch.from_numpy(actions), totals.bfloat16(), extras

    for steps in (1, 9, 30):
        out = collector.collect(act, steps)
        np.testing.assert_array_equal(out.extras["masks"], out.masks)
        np.testing.assert_array_equal(out.extras["seats"], out.seats)
        np.testing.assert_allclose(out.extras["totals"], out.observations.sum(1), rtol=1e-5)
        np.testing.assert_allclose(out.values, out.extras["totals"], rtol=0.01)
    assert len(out) > 200
    with pytest.raises(envs.ParlourError, match="the same extras each time"):
        collector.collect(choose)


def test_a_minibatch_has_those_rows_of_everything():
    out = training.Collector("happy_families", 8, seed=0).collect(at_random(), 60)
    rows = torch.arange(len(out) - 1, 0, -3)
    part = out.take(rows)
    for name in ("observations", "masks", "hands", "actions", "done", "next_observations"):
        np.testing.assert_array_equal(getattr(part, name), getattr(out, name)[rows])
    np.testing.assert_array_equal(part.returns(), out.returns()[rows])


def test_later_rollouts_leave_an_earlier_one_as_it_was():
    def part_of_first(later):
        collector = training.Collector("happy_families", 8, seed=0)
        part = collector.collect(at_random(), 30).take(np.arange(100))
        for _ in range(later):
            collector.collect(at_random(), 10)
        return part.observations, part.next_masks, part.advantages()

    np.testing.assert_equal(part_of_first(2), part_of_first(0))


def test_a_third_array_is_told_to_come_by_name():
    with pytest.raises(envs.ParlourError, match="after actions and values by name"):
        training.Collector("sevens", 4).collect(lambda _, masks: (masks.argmax(1),) * 3)


def test_whole_games_give_each_decision_its_games_result():
    out = training.Collector("sevens", 8, reward="win", seed=0).collect(at_random(), 120, True)
    won = dict(zip(zip(out.games, out.seats, strict=True), out.rewards, strict=True))
    assert out.returns().tolist() == [won[key] for key in zip(out.games, out.seats, strict=True)]
    assert sorted(set(won.values())) == [-0.25, 0.75]


def test_the_reward_may_be_a_function():
    def each_move(step):
        assert step.observation.shape == (4, collector.layout.width)
        return np.tile([1.0, 2.0, 3.0], (len(step.done), 1))

    collector = training.Collector("sevens", 4, reward=each_move, seed=0, players=3)
    out = collector.collect(at_random(), 60, whole_games=True)
    first = np.flatnonzero(out.games == 0)
    left = len(first) - np.arange(len(first))
    np.testing.assert_array_equal(out.returns()[first], left * (out.seats[first] + 1))


def test_hands_start_from_the_movers_own():
    collector = training.Collector("sept_familles", 8, seed=0)
    out = collector.collect(at_random(), 40)
    parts = collector.layout.split(out.observations)
    np.testing.assert_array_equal(out.hands[:, 0], parts["hand"])
    np.testing.assert_allclose(out.hands.sum(2), parts["size"][:, :, 0] * 42, atol=1e-4)
    assert (out.hands >= parts["holds"]).all()


def test_opponents_leave_the_learner_one_seat_and_a_seed_fixes_the_rollout():
    def played(opponents, seed=0):
        collector = training.Collector("sevens", 32, opponents=opponents, seed=seed)
        return collector.collect(at_random(), 120, whole_games=True)

    def seats_each(out):
        return {len(set(out.seats[out.games == game])) for game in out.games}

    first, again, other = played("random"), played("random"), played("random", 1)
    assert (seats_each(first), set(first.seats)) == ({1}, {0, 1, 2, 3})
    assert first.actions.tolist() == again.actions.tolist() != other.actions.tolist()
    assert seats_each(played(["expert", "Self", "novice"])) == {2}
    assert seats_each(played(envs.Pool(["self", "expert"]))) == {1, 2, 3, 4}


def test_forced_moves_skip_the_learner_but_never_a_bot_with_memory():
    class Counter:
        """Its state is the cards that it has played, which with those held make 13."""

        encoding, asked = "hand", 0

        def initial_state(self, count):
            return np.zeros((count, 1))

        def act(self, observations, masks, state):
            assert (observations[:, :52].sum(1) + state[:, 0] == 13).all()
            self.asked += len(masks)
            return masks.argmax(1), state + 1

    bot = Counter()
    collector = training.Collector("sevens", 8, opponents=bot, seed=0, skip_forced=True)
    assert collector.collect(at_random(), 150).masks.sum(1).min() == 2
    assert bot.asked > 800


@pytest.mark.parametrize(
    "wrong",
    [
        lambda _, masks: masks.argmin(1),
        lambda _, masks: masks.argmax(1)[1:],
        lambda _, masks: masks.argmax(1) + 0.5,
        lambda _, masks: (masks.argmax(1), masks),
        lambda _, masks: (masks.argmax(1), np.full(len(masks), np.nan)),
        lambda _, masks: None,
        lambda _, masks: (masks.argmax(1), masks.sum(1), {"short": masks[1:]}),
    ],
)
def test_a_wrong_answer_is_refused_and_the_games_go_on(wrong):
    collector = training.Collector("sevens", 4, seed=0)
    with pytest.raises(envs.ParlourError):
        collector.collect(wrong)
    out = collector.collect(at_random(), 20)
    assert out.masks[np.arange(len(out)), out.actions].all()
    assert len(out) == 4 * (20 - 4)


@pytest.mark.parametrize("steps", [2, 9])
def test_with_a_lookahead_every_decision_comes_once_and_only_after_those_moves(steps):
    def collected(lookahead):
        collector, choose = training.Collector("sept_familles", 8, "hand", seed=3), at_random()

        def act(observations, masks):
            return choose(observations, masks), None, {"at": np.full(8, collector.moves // 8)}

        rows = []
        while collector.moves < 8 * 200:
            rollout = collector.collect(act, steps, lookahead=lookahead)
            made = rollout.extras["at"]
            assert (made < collector.moves // 8 - lookahead).all()
            rows += zip(made, rollout.games, rollout.actions, rollout.rewards, strict=True)
        return sorted(row for row in rows if row[0] < 100)

    assert collected(5) == collected(0)
    assert len(collected(5)) == 8 * 100


@pytest.mark.parametrize("canonical", [False, True])
def test_states_are_lined_up_with_observations(canonical):
    def act(observations, masks):
        return masks.argmax(1), np.zeros(len(masks)), {"states": collector.states}

    collector = training.Collector("happy_families", 8, canonical=canonical, states=True, seed=0)
    collector.collect(act, 10)
    rollout = collector.collect(act, 30)
    state = envs.state_layout(collector.rules).split(rollout.states)
    np.testing.assert_equal(rollout.states, rollout.extras["states"])
    np.testing.assert_equal(state["cards"], rollout.hands)
    np.testing.assert_equal(state["hand"], collector.layout.split(rollout.observations)["hand"])
    with pytest.raises(envs.ParlourError, match="states=True"):
        _ = training.Collector("sevens", 2).collect(at_random(), 8).states
