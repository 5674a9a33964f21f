import numpy as np
import pytest

from parlour.envs import ParlourError
from parlour.envs.engine import hooks
from parlour.envs.engine.jit import kernel
from parlour.envs.engine.rule_set import RuleSet
from parlour.envs.spec.order import order_cards


@kernel
def score_of(games):
    return hooks.score(games[0].public, 0, 0)


def plain_python(number):
    return number


def unknown_field(public, seat, hand):
    return public.nonsense


def uncompiled_call(public, seat, hand):
    return plain_python(seat)


@pytest.mark.parametrize(
    ("function", "cause"), [(unknown_field, "nonsense"), (uncompiled_call, "plain_python")]
)
def test_an_error_in_a_games_compiled_code_names_its_line(function, cause):
    rule_set = RuleSet(function.__name__)
    rule_set.implements(hooks.score)(function)
    with pytest.raises(ParlourError) as raised:
        rule_set.run(score_of, np.zeros(1, rule_set.record))
    message = str(raised.value)
    assert message.startswith(f"{__file__}, line {function.__code__.co_firstlineno + 1}: ")
    assert cause in message
    assert len(message) < len(__file__) + 250


def test_a_rule_set_needs_a_new_and_plain_name():
    with pytest.raises(ParlourError, match="already exists"):
        RuleSet("asking")
    with pytest.raises(ParlourError, match="letters, digits"):
        RuleSet("go-fish")


@kernel
def default_order(games, hand, salt, order):
    order_cards(games[0].public.rules, games[0], order, hand, salt, order)


def test_the_default_order_keeps_families_whole_and_puts_the_longest_first():
    games, random = np.zeros(1, RuleSet("unordered").record), np.random.default_rng(0)
    for families, roles in ((13, 4), (2, 30), (30, 2)):
        rules, cards = games["public"]["rules"], families * roles
        rules["families"], rules["family_size"], rules["cards"] = families, roles, cards
        for salt in range(20):
            hand, order = int(random.integers(1 << cards)), np.full(64, -1, np.int32)
            default_order(games, hand, salt, order)
            shown = order[:cards].reshape(families, roles).astype(np.int64)
            held = hand >> shown & 1
            assert sorted(shown.flat) == list(range(cards))
            assert (shown // roles == shown[:, :1] // roles).all()
            assert (np.diff(held.sum(1)) <= 0).all()
            assert (np.diff(held) >= 0).all()
