import json

import graphs
import numpy as np
import pytest
from helpers import SAMPLES

from parlour import envs, evaluation, policies
from parlour.evaluation import suites
from parlour.evaluation.statistics import mean_interval

FIRST, SECOND = SAMPLES / "policy_v1.onnx", SAMPLES / "policy_v2.onnx"


@pytest.fixture(autouse=True)
def few_deals(monkeypatch):
    monkeypatch.setitem(suites.SUITES, 2, suites.SUITES[2]._replace(deals=4))


@pytest.mark.parametrize("game", envs.GAMES)
def test_every_opponent_fits_its_table(game):
    for players, options, opponents in suites.SUITES[2].tables[game]:
        assert [policies.load(name, game, players, **options).name for name in opponents] == list(
            opponents
        )


def test_the_headline_is_the_mean_of_all_matches():
    result = evaluation.run_suite("sevens", "expert", version=2)
    assert (len(result.scores), result.skipped) == (22, [])
    assert {score.players for score in result.scores} == {2, 3, 4, 6}
    assert result.headline == pytest.approx(np.mean([score.win_rate for score in result.scores]))
    assert result.par == pytest.approx(np.mean([score.par for score in result.scores]))
    assert result.interval[0] < result.headline < result.interval[1]


def test_several_files_give_an_interval_across_them_and_a_skipped_table_is_lost(cli, tmp_path):
    other = graphs.remembering(tmp_path / "other.onnx", envs.Rules.of("sevens"))
    result = json.loads(cli("suite", "sevens", FIRST, other, "--version", 2, "--json").out)
    rates = np.reshape([score["win_rate"] for score in result["scores"]], (2, 4))
    assert result["headlines"] == pytest.approx(rates.sum(axis=1) / 22)
    assert result["interval"] == pytest.approx(mean_interval(rates.sum(axis=1) / 22))
    assert "across 2 policies" in cli("suite", "sevens", FIRST, other, "--version", 2).out


def test_the_interval_across_seeds_is_students():
    assert mean_interval(np.array([0.4, 0.5, 0.6])) == pytest.approx((0.2516, 0.7484), abs=1e-4)


@pytest.mark.parametrize(
    ("files", "version", "reason"),
    [
        ([FIRST, SECOND], 2, "the same tables"),
        ([], 2, "one"),
    ],
)
def test_files_that_cannot_be_compared_are_refused(files, version, reason):
    with pytest.raises(envs.ParlourError, match=reason):
        evaluation.run_suite("sevens", files, version=version)
