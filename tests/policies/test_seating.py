import numpy as np
import pytest

from parlour import envs, policies
from parlour.policies.seating import CALLER, Lineup, Seating


@pytest.mark.parametrize("name", envs.GAMES)
@pytest.mark.parametrize("second", ["novice", "bots:LowestInBatches"])
def test_play_stops_at_the_callers_seat_and_pays_what_single_steps_do(name, second):
    def table():
        batch = envs.batch(name, 12, seed=0, reward=(1, 1), redeal=False)
        batch.reset()
        bots = [policies.load(bot, name, seed=1) for bot in ("expert", second)]
        return Lineup(batch, bots, [0, 1, CALLER, 0])

    whole, stepped, paid = table(), table(), np.zeros((2, 12, 4), np.float32)
    while not whole.batch.last.done.all():
        whole.play(rewards=paid[0])
        assert set(whole.batch.last.seat.tolist()) <= {2, -1}
        while len(rows := np.flatnonzero(~np.isin(stepped.batch.last.seat, (2, -1)))):
            paid[1, rows] += stepped.batch.step(stepped.choose(rows), rows).rewards[rows]
        np.testing.assert_array_equal(*paid)
        for lineup in (whole, stepped):
            lineup.batch.step(lineup.batch.random_actions())
    assert paid.any()
    assert min(stepped.moves) > 0


def test_each_seat_draws_from_its_pool_by_weight():
    opponents = Seating(["a", envs.Pool(["a", "b", "c"], [1, 0, 3])], 2, str.upper)
    drawn = opponents.draw(np.random.default_rng(0), np.zeros(4000, int), seats=2)
    assert opponents.bots == ["A", "B", "C"]
    assert not drawn[:, 0].any()
    assert (drawn[:, 2] == CALLER).all()
    assert np.bincount(drawn[:, 1]) / 4000 == pytest.approx([0.25, 0, 0.75], abs=0.02)


@pytest.mark.parametrize(
    "pool", [("ab",), ([],), (3,), (["a"], [0]), (["a"], ["x"]), (["a", "b"], [2, -1])]
)
def test_a_malformed_pool_is_refused(pool):
    with pytest.raises(envs.ParlourError, match="a pool needs"):
        Seating(envs.Pool(*pool), 3, str)
