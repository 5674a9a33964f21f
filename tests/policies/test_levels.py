import itertools

import numpy as np
import pytest
from helpers import walk

from parlour import envs, evaluation, policies
from parlour.policies.levels import LEVELS, forget

HIT, MISS, DRAW, FAMILY = 1, 2, 3, 5


def kept(span, *events):
    """Events are newest first, as (kind, seat, card), and seat 1 is the observer."""
    rows = np.array([(kind, seat, 0, card) for kind, seat, card in events], np.float32)
    forget(rows.ravel(), float(span))
    return rows.any(1).tolist()


def test_a_level_forgets_only_old_asks():
    events = (MISS, 2, 7), (DRAW, 2, 0), (HIT, 3, 7), (HIT, 3, 14), (FAMILY, 3, 1)
    assert kept(2, *events) == [True, True, True, False, True]


def test_it_keeps_its_own_miss_until_the_card_moves():
    assert kept(0, (HIT, 2, 14), (MISS, 1, 7), (MISS, 2, 7)) == [False, True, False]
    assert kept(0, (HIT, 2, 7), (MISS, 1, 7)) == [False, False]


@pytest.mark.parametrize("game", ["happy_families", "sept_familles"])
def test_each_level_beats_the_one_below(game):
    for weaker, stronger in itertools.pairwise([*LEVELS, "grandmaster"]):
        result = evaluation.evaluate(game, stronger, weaker, deals=100, split=True)
        assert result.win_rate > 0.52, result
        assert not result.stalled


def test_in_sevens_the_lowest_level_loses_to_the_highest():
    result = evaluation.evaluate("sevens", "hard", "beginner", deals=1000, split=True)
    assert result.interval[0] > 0.5


@pytest.mark.parametrize("level", LEVELS)
def test_a_level_plays_from_positions_and_a_seed_fixes_it(level):
    rules = envs.Rules.of("sept_familles", 3, families=4, roles=3)

    def record(seed):
        bot = policies.load(level, rules.game, 3, seed, **rules.changed)
        return envs.record_of(list(walk(rules, 0, bot))[-1])

    assert record(1) == record(1) != record(2)
