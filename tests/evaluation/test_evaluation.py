import csv
import json

import bots
import numpy as np
import pytest
from helpers import SAMPLES

from parlour import envs, evaluation
from parlour.core.version import __version__
from parlour.evaluation.statistics import difference_interval, rate_interval

SUITE_RATES = [0.3329, 0.2547, 0.228]


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_policy_against_itself_scores_par(game):
    assert evaluation.evaluate(game, "champion", "champion", deals=40).win_rate == pytest.approx(
        0.25, abs=0.01
    )
    low, high = evaluation.evaluate(game, "expert", "expert", players=5, deals=600).interval
    assert low < 0.2 < high < low + 0.03


@pytest.mark.parametrize("rate", [0.03, 0.25, 0.6])
def test_the_interval_covers_a_known_rate_95_times_in_100(rate):
    """Games of one deal go together, so an interval that took them as independent would fail."""
    random = np.random.default_rng(0)
    samples = random.binomial(4, random.beta(rate, 1 - rate, (3000, 300))) / 4
    assert 0.935 < np.mean([low < rate < high for low, high in map(rate_interval, samples)]) < 0.965


def test_the_interval_covers_par_in_real_matches():
    scores = [
        evaluation.evaluate("sevens", "random", "random", deals=40, seed=seed)
        for seed in range(400)
    ]
    assert 0.92 < np.mean([score.interval[0] < 0.25 < score.interval[1] for score in scores]) < 0.98


def test_an_interval_never_claims_certainty():
    assert rate_interval(np.ones(100)) == pytest.approx((0.97, 1))
    assert rate_interval(np.array([0.25])) == (0, 1)
    assert difference_interval(np.ones(100), np.ones(100)) == pytest.approx((-0.03, 0.03))


@pytest.mark.parametrize("deals", [10, 2500])
def test_the_interval_moves_smoothly_from_no_wins(deals):
    rates = np.zeros((9, deals))
    for wins, row in enumerate(rates):
        row[:wins] = 0.25
    for some in (rates, 1 - rates[::-1]):
        moved = np.diff([rate_interval(row) for row in some], axis=0) * deals
        assert 0 < moved.min() <= moved.max() < 0.6


def test_both_kinds_of_users_bot_play_the_same_games():
    by_move, by_batch = (
        evaluation.evaluate("sevens", bot, deals=30)
        for bot in ("bots:Lowest", bots.LowestInBatches())
    )
    assert by_move.win_rate == by_batch.win_rate > 0


def test_stalls_are_counted_and_a_team_scores_as_one():
    assert (
        evaluation.evaluate(
            "happy_families",
            "bots:LowestInBatches",
            "bots:LowestInBatches",
            deals=5,
            stall_limit=50,
        ).stalled
        == 20
    )
    team = evaluation.evaluate("happy_families", "expert", "novice", 6, deals=100, teams=True)
    assert (team.par, team.seats) == (0.5, 3)
    assert team.win_rate > 0.9


def test_a_tournament_ranks_policies():
    results = evaluation.tournament("sevens", ["novice", "expert", "random"], deals=600)
    ratings = {entrant.name: entrant.rating for entrant in results.entrants}
    assert ratings["expert"] > ratings["novice"] > ratings["random"]
    assert (len(results.alone), len(results.split), results.complete) == (6, 6, True)
    assert results.alone[0] == evaluation.evaluate("sevens", "novice", "expert", deals=600)
    assert results.split[0].win_rate + results.split[1].win_rate == pytest.approx(1)
    assert results.differences[0].interval[1] < 0 < results.differences[1].interval[0]


def test_a_failing_bot_is_named_and_the_rest_is_kept_as_text(tmp_path):
    results = evaluation.tournament(
        "sevens", ["expert", "expert", bots.Cheat(), "bots:Crash"], deals=20
    )
    assert [entrant.illegal_moves for entrant in results.entrants] == [0, 0, 1, 0]
    assert "'bots:Crash' raised: KeyError('oops')" in results.entrants[3].failure
    assert [(score.policy, score.against) for score in results.alone] == [
        ("expert #1", "expert #2"),
        ("expert #2", "expert #1"),
    ]
    evaluation.write_report(results, tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "\x1b" not in page
    assert f"Parlour {__version__}" in page
    assert "http" not in page.replace(page.partition("base64,")[2].partition('"')[0], "")
    assert json.loads((tmp_path / "results.json").read_text())["complete"] is False


def test_a_name_cannot_become_a_formula(tmp_path):
    bot = bots.LowestInBatches()
    bot.name = "=1+1"
    evaluation.write_report(evaluation.tournament("sevens", [bot, "random"], deals=5), tmp_path)
    assert (
        next(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))["policy"]
        == "'=1+1"
    )


def test_version_1_of_the_suite_never_changes():
    result = evaluation.run_suite("sevens", SAMPLES / "policy_v1.onnx", version=1)
    assert [score.against for score in result.scores] == ["novice", "expert", "champion"]
    assert len(result.skipped) == 3
    assert [score.win_rate for score in result.scores] == pytest.approx(SUITE_RATES, abs=5e-4)
