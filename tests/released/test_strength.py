import pytest

from parlour import evaluation


@pytest.mark.parametrize(
    ("game", "deals", "published"),
    [("happy_families", 1000, 0.630), ("sept_familles", 1000, 0.644), ("sevens", 4000, 0.2735)],
)
def test_the_grandmaster_is_as_strong_as_published(game, deals, published):
    low, high = evaluation.evaluate(game, "grandmaster", deals=deals, seed=2028).interval
    assert published - 0.035 < low < published < high
    assert low > 0.26
