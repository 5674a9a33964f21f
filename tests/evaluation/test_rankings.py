import numpy as np
import pytest

from parlour import evaluation, policies
from parlour.evaluation import rankings


class Throwing:
    """It plays as `champion`, but carelessly at a table with the one that is to beat it."""

    encoding = "knowledge"

    def __init__(self, name, loses_to, table):
        self.name, self.loses_to, self.table = name, loses_to, table
        self.champion = policies.load("champion", "happy_families", 2)

    def reseed(self, seed):
        self.table.append(self.name)

    def act(self, observations, masks):
        if self.loses_to in self.table[-2:]:
            return masks.argmax(1)
        return self.champion.act(observations, masks)


def ranks_of(results):
    return [entrant.rank for entrant in results.entrants]


def test_a_planted_cycle_is_found_and_shares_the_first_rank():
    table = []
    pairs = ("rock", "paper"), ("paper", "scissors"), ("scissors", "rock")
    ring = [Throwing(*pair, table) for pair in pairs]
    results = evaluation.tournament("happy_families", ring, 2, deals=16)
    assert results.cycles == [["rock", "scissors", "paper"]]
    assert ranks_of(results) == [1, 1, 1]
    assert "rock beats scissors beats paper beats rock" in results._repr_html_()


def test_a_copy_of_an_entrant_moves_no_rank_and_a_ladder_has_no_cycle():
    names = ["novice", "expert", "random"]
    results, copied = (
        evaluation.tournament("sevens", names + more, deals=200) for more in ([], ["novice"])
    )
    assert (ranks_of(results), ranks_of(copied)) == ([2, 1, 3], [2, 1, 3, 2])
    assert [entrant.weight for entrant in copied.entrants] == pytest.approx([0.5, 1, 1, 0.5])
    assert results.cycles == copied.cycles == []


@pytest.mark.parametrize("seed", range(30))
def test_no_policy_beats_the_lottery_and_copies_move_nothing_whatever_the_margins(seed):
    random = np.random.default_rng(seed)
    rates = random.integers(3 if seed % 2 else 10**4, size=(6, 6)) / 10**4  # Some have many ties.
    margins = rates - rates.T
    ranks, weights = rankings.lottery_ranks(margins)
    leads = (weights * (ranks == 1)) @ margins
    assert np.bincount(ranks, weights)[1:] == pytest.approx(1)
    assert leads[ranks == 1] == pytest.approx(0, abs=1e-9)
    assert (leads[ranks > 1] > 0).all()
    copied = random.permutation([*range(6), 0, 0, 3])
    assert (rankings.lottery_ranks(margins[np.ix_(copied, copied)])[0] == ranks[copied]).all()


def test_a_ratings_interval_covers_the_true_rating_95_times_in_100():
    """Half of each deal's games repeat the others, so games are not independent."""
    random, strengths = np.random.default_rng(0), np.array([-0.5, 0, 0.5])
    covered = []
    for _ in range(200):
        tables = []
        for seated in np.array([[0, 0, 1, 2], [0, 1, 1, 2], [0, 1, 2, 2]]):
            odds = np.bincount(seated, np.exp(strengths[seated]))
            shares = random.multinomial(2, odds / odds.sum(), 30) / 2
            tables.append(rankings.MixedTable(seated, shares, 120))
        ratings, margins = rankings.ratings(tables, [0, 1, 2])
        covered.append(abs(ratings - rankings.ELO * strengths) < margins)
    assert 0.92 < np.mean(covered) < 0.98


def test_a_policy_that_never_wins_has_a_wide_interval():
    shares = np.tile([1.0, 0], (100, 1))
    _, margins = rankings.ratings([rankings.MixedTable(np.arange(2), shares, 200)], [0, 1])
    assert margins.min() > 200
