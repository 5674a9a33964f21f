"""The `win_chance` of an answer, in matches and in decided games."""

import numpy as np
import pytest
from helpers import variants, walk

from parlour import envs, policies
from parlour.policies.loading import load_for
from parlour.policies.win_chance import share_bounds
from parlour.scripts.reports import calibration

DOWN = [f"{rank}{suit}" for suit in "HDCS" for rank in [*"23456789", "10", *"JQ"]]


def chance(position):
    view = envs.read_position(position)
    return load_for("grandmaster", view.rules, 0).advise(view)["win_chance"]


def last_card(totals, scoring, played=2):
    """Seat 0 plays its last card. The others hold three kings and four aces between them."""
    position = {"game": "sevens", "seat": 0, "hand": ["KH"], "table": DOWN, "sizes": [1, 2, 2, 3]}
    rules = {"hands": 3, "scoring": scoring}
    return chance(position | {"rules": rules, "totals": totals, "hands_played": played})


@pytest.mark.parametrize(
    ("totals", "scoring", "share"),
    [
        ([3, 2, 2, 1], "cards", 1),
        ([4, 2, 3, 2], "cards", 0.5),
        ([9, 2, 2, 1], "cards", 0),
        ([21, 20, 20, 19], "pips", 1),
        ([60, 20, 20, 19], "pips", 0),
    ],
)
def test_the_last_card_of_a_match_decides_it_by_the_totals(totals, scoring, share):
    assert last_card(totals, scoring) == share


def test_hidden_pips_or_hands_to_come_leave_a_match_open():
    assert 0.1 < last_card([30, 20, 20, 19], "pips") < 0.9
    assert 0 < last_card([9, 0, 2, 1], "cards", played=1) < 0.1


def test_a_larger_lead_is_a_larger_chance():
    chances = [last_card([0, lead, lead, lead], "pips", played=1) for lead in (2, 10, 30, 60)]
    assert (np.diff(chances) > 0.02).all()


@pytest.mark.parametrize(
    ("counts", "rules", "share"),
    [
        ([6, 1, 1, 0], {}, 1),
        ([1, 5, 1, 1], {}, 0),
        ([0, 1, 6, 1], {"teams": True}, 1),
        ([2, 3, 0, 3], {"teams": True}, 0),
        ([0, 6, 1, 1], {"tiebreak": "replay"}, 0),
    ],
)
def test_an_asking_game_is_decided_once_the_leader_cannot_be_caught(counts, rules, share):
    assert chance(asking(counts, rules)) == share


def asking(counts, rules, sizes=(3, 3, 3, 3)):
    """Three families are still in play."""
    families = iter(envs.Rules.of("happy_families").deck.families[3:])
    laid = [[next(families) for _ in range(count)] for count in counts]
    position = {"game": "happy_families", "seat": 0, "hand": ["Mr Block", "Mr Bones", "Mr Bun"]}
    return position | {"rules": rules, "laid": laid, "sizes": list(sizes), "pile": 0}


def test_a_seat_with_one_other_to_ask_takes_every_family_left():
    assert chance(asking([1, 3, 2, 2], {}, (3, 9, 0, 0))) == 1
    assert chance(asking([1, 4, 2, 1], {}, (3, 9, 0, 0))) == 0.5


def test_a_seat_that_cannot_win_still_has_a_chance_if_a_tie_is_replayed():
    assert chance(asking([0, 4, 4, 0], {})) == 0
    assert chance(asking([0, 4, 4, 0], {"tiebreak": "replay"})) > 0


@pytest.mark.parametrize("name", envs.GAMES)
def test_random_play_never_overturns_a_certain_result(name):
    certain = 0
    for players in (2, 3, 4, 6):
        for seed, rules in enumerate(variants(name, players, 8)):
            bounds = []
            for game in walk(rules, seed):
                if not game.over:
                    bounds.append((game.seat, game.position(game.seat)))
            share = players / rules.sides / len(game.winners)
            for seat, position in bounds[-25:]:
                least, most = share_bounds(envs.read_position(position))
                assert least <= share * (seat in game.winners) <= most, position
                certain += least == most
    assert certain > 40


@pytest.mark.parametrize("scoring", ["cards", "pips"])
def test_a_match_is_calibrated(scoring):
    means = calibration.by_band(envs.Rules.of("sevens", hands=3, scoring=scoring), 1500)
    assert means[:, 0] == pytest.approx(means[:, 1], abs=calibration.TOLERANCE)


def test_hint_and_search_give_the_same_chance():
    game = envs.new_game("sevens", seed=0, hands=3, scoring="pips")
    position = game.position(game.seat)
    for name in ("hint", "search"):
        bot = policies.load(name, "sevens", **game.rules.changed)
        assert bot.advise(position)["win_chance"] == chance(position)
