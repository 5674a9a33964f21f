import json

import numpy as np
import pytest
from helpers import ROOT

from parlour import envs
from parlour.evaluation import benchmark, suites
from parlour.policies.levels import LEVELS
from parlour.scripts.reports.suite import table


def test_a_quick_run_agrees_with_the_baseline_that_is_shown_beside_it(cli):
    result = json.loads(cli("suite", "sevens", "expert", "--quick", "--json").out)
    published = {one["policy"]: one["headline"] for one in result["baselines"]}
    assert result["interval"][0] < published["expert"] < result["interval"][1]
    assert (result["deals"], published["hard"] > 0) == (125, True)


@pytest.mark.parametrize("game", envs.GAMES)
def test_the_baselines_have_the_levels_in_order_and_the_rivals_above_novice(game):
    rows = json.loads(benchmark.BASELINES.read_bytes())["3"][game]
    headlines = {row["policy"]: row["headline"] for row in rows}
    assert np.diff([headlines[name] for name in (*LEVELS, "grandmaster")]).min() > 0.01
    assert min(headlines[name] for name in suites.RIVALS) > headlines["novice"] + 0.03


def test_the_results_page_has_the_baselines():
    assert table() in (ROOT / "docs/results.md").read_text(encoding="utf-8")
