import itertools

import pytest
from helpers import ask, variants, walk

from parlour import envs, evaluation, policies
from parlour.policies.levels import LEVELS
from parlour.policies.loading import load_for
from parlour.scripts.reports import ladder

ASKING = ["happy_families", "sept_familles"]


def asked(seat, target, card, given=False):
    return ask(target, card) | {"seat": seat, "given": given}


def chances(level, game, **position):
    advice = policies.load(level, game).advise(
        {"game": game, "strict": False, "seat": 0} | position
    )
    moves = [(each["move"], each["probability"]) for each in advice["probabilities"]]
    return {(move.get("target"), move["card"]): chance for move, chance in moves if chance > 1e-9}


def seats_asked(level, events):
    """Those that seat 0 may ask for Mrs Bun, long after these events."""
    chatter = [asked(1 + turn % 3, 1 + (turn + 1) % 3, "Mr Dip") for turn in range(30)]
    position = {"hand": ["Mr Bun"], "sizes": [1, 14, 14, 15], "events": events + chatter}
    allowed = [ask(seat, "Mrs Bun") for seat in (1, 2, 3)]
    return {seat for seat, _ in chances(level, "happy_families", **position, allowed=allowed)}


@pytest.mark.parametrize("level", LEVELS)
def test_a_level_remembers_what_happened_to_itself(level):
    taken, passed_on = asked(2, 0, "Mrs Bun", True), asked(3, 2, "Mrs Bun", True)
    assert seats_asked(level, [taken]) == {2}
    assert seats_asked(level, [taken, passed_on]) == {3}
    assert seats_asked(level, [asked(0, 1, "Mrs Bun"), asked(2, 0, "Mrs Bun")]) == {3}


def test_it_forgets_the_old_news_of_others_and_a_miss_that_is_out_of_date():
    assert seats_asked("beginner", [asked(3, 2, "Mrs Bun", True)]) == {1, 2, 3}
    assert 1 in seats_asked("beginner", [asked(0, 1, "Mrs Bun"), asked(1, 2, "Mrs Bun", True)])


@pytest.mark.parametrize("game", ASKING)
def test_beginner_knows_who_took_its_card_and_goes_in_no_circles(game):
    wrong_seat, circles, stalled = ladder.manners(envs.Rules.of(game), "beginner", 60)
    assert wrong_seat < ladder.MOST_WRONG_SEAT
    assert (circles, stalled) == (0, 0)


def test_the_report_catches_a_bot_that_forgets_its_own_cards():
    wrong_seat = ladder.manners(envs.Rules.of("happy_families"), "random", 10).wrong_seat
    assert wrong_seat > ladder.MOST_WRONG_SEAT


@pytest.mark.parametrize("game", envs.GAMES)
def test_each_level_beats_the_one_below(game):
    deals, least = (1500, 0.5) if game == "sevens" else (100, 0.53)
    for weaker, stronger in itertools.pairwise([*LEVELS, "grandmaster"]):
        result = evaluation.evaluate(game, stronger, weaker, deals=deals, split=True)
        assert result.win_rate > least, result
        assert not result.stalled


def test_in_sevens_each_level_has_a_habit():
    table = {"table": ["7H", "8H", "9H", "7S"], "hand": ["10H", "7D", "8S", "2S", "3S"]}
    assert chances("beginner", "sevens", **table) == {(None, "7D"): 1}
    assert chances("easy", "sevens", **table) == {(None, "10H"): 1}
    assert chances("medium", "sevens", **table)[None, "8S"] > 0.5


@pytest.mark.parametrize("game", ASKING)
def test_beginner_finishes_its_games_at_any_table(game):
    for players in (2, 3, 8):
        for rules in variants(game, players, 3):
            rules = envs.Rules.of(game, players, **rules.changed | {"stall_limit": 500})
            assert not ladder.manners(rules, "beginner", 4).stalled


@pytest.mark.parametrize("level", LEVELS)
def test_a_level_plays_from_positions_and_a_seed_fixes_it(level):
    rules = envs.Rules.of("sept_familles", 3, families=4, roles=3)

    def record(seed):
        return envs.record_of(list(walk(rules, 0, load_for(level, rules, seed)))[-1])

    assert record(1) == record(1) != record(2)
