import csv

import numpy as np
import pytest

from parlour import envs, evaluation, policies
from parlour.evaluation import matches


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


class Counting:
    encoding = "hand"

    def __init__(self):
        self.seats = set()

    def move(self, position):
        self.seats.add(position["seat"])
        return policies.load("bots:Lowest", "sevens").move(position)


def test_a_list_of_one_policy_is_that_policy():
    alone, listed = (
        evaluation.evaluate("sevens", "expert", against, deals=50)
        for against in ("novice", ["novice"] * 3)
    )
    assert (listed.win_rate, listed.against) == (alone.win_rate, "novice, novice, novice")


@pytest.mark.parametrize(("split", "count"), [(False, 3), (True, 2)])
def test_each_listed_opponent_sits_at_every_seat_in_turn(split, count):
    against = [Counting() for _ in range(count)]
    assert evaluation.evaluate("sevens", "expert", against, deals=1, split=split).games == 4
    assert [bot.seats for bot in against] == [{0, 1, 2, 3}] * count
    with pytest.raises(envs.ParlourError, match=f"each of the {count} other seats"):
        evaluation.evaluate("sevens", "expert", against[1:], split=split)


def test_a_pool_scores_between_its_members_and_each_deal_says_who_sat(tmp_path):
    pool, path = envs.Pool(["random", "expert"], [3, 1]), tmp_path / "deals.csv"
    score = evaluation.evaluate("happy_families", "expert", pool, deals=600, results=path)
    assert score.against == "pool(random 75%, expert 25%)"
    assert score == evaluation.evaluate("happy_families", "expert", pool, deals=600)
    rows = rows_of(path)
    rates = np.array([float(row["win_rate"]) for row in rows])
    experts = np.array([[row[f"seat_{seat}"] == "expert" for seat in (1, 2, 3)] for row in rows])
    assert rates.mean() == pytest.approx(score.win_rate)
    assert experts.mean() == pytest.approx(0.25, abs=0.03)
    assert rates[experts.sum(1) == 0].mean() > 0.95 > 0.6 > rates[experts.sum(1) == 1].mean()


@pytest.mark.parametrize(
    ("game", "rules"), [("sevens", {"hands": 2}), ("happy_families", {"tiebreak": "replay"})]
)
def test_the_records_are_the_games_that_were_scored(tmp_path, monkeypatch, game, rules):
    monkeypatch.setattr(matches, "DEALS_A_PIECE", 2)
    match = {"game": game, "policy": "expert", "against": "expert", "deals": 5, **rules}
    score = evaluation.evaluate(**match, results=tmp_path / "deals.csv", records=tmp_path)
    assert score == evaluation.evaluate(**match)
    for row in rows_of(tmp_path / "deals.csv"):
        games = [envs.load_record(tmp_path / f"deal{row['deal']}-seat{s}.json") for s in range(4)]
        won = [(seat in game.winners) / len(game.winners) for seat, game in enumerate(games)]
        assert np.mean(won) == pytest.approx(float(row["win_rate"]))
        assert {game.seed for game in games} == {int(row["seed"])}
    with pytest.raises(envs.ParlourError, match="already holds records"):
        evaluation.evaluate(**match, records=tmp_path)


def test_a_temperature_weakens_the_policy_alone():
    score = evaluation.evaluate("happy_families", "champion", "champion", deals=25, temperature=9)
    assert score.interval[1] < 0.2


class AskingAtRandom:
    """It counts its own sure misses, by the deals that fit each position."""

    def __init__(self):
        self.asks, self.sure_misses, self.random = 0, 0, np.random.default_rng(0)

    def move(self, position):
        view = envs.read_position(position)
        possible = view.sample_deals(100, seed=0).hands.any(axis=0)
        moves = [view.rules.move_of(action, view.seat) for action in view.mask.nonzero()[0]]
        may_hit = [possible[move["target"], view.rules.deck.card(move["card"])] for move in moves]
        chosen = self.random.integers(len(moves))
        self.asks += 1
        self.sure_misses += any(may_hit) and not may_hit[chosen]
        return moves[chosen]


def test_sure_misses_are_the_asks_that_no_deal_could_meet():
    bot = AskingAtRandom()
    score = evaluation.evaluate("happy_families", bot, "novice", 3, deals=20, families=4)
    # A proof that needs every family at once is beyond the engine's deductions.
    assert 0.1 < 0.9 * bot.sure_misses / bot.asks < score.sure_misses <= bot.sure_misses / bot.asks


def test_sure_misses_tell_a_memory_from_none():
    results = evaluation.tournament("happy_families", ["expert", "novice"], deals=20)
    for expert, novice in (results.alone, results.split):
        assert expert.sure_misses < 0.01 < 0.1 < novice.sure_misses
    assert evaluation.evaluate("sevens", "expert", deals=1).sure_misses is None
