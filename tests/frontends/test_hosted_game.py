import random

import bots
import pytest
from helpers import TABLES, variants

from parlour import envs, policies
from parlour.frontends.hosted_game import HostedGame
from parlour.frontends.web import states


def played(rules, seed, viewer=True):
    """A whole game of random moves."""
    hosted, chance = (
        HostedGame(
            rules, ["random" if seat or not viewer else None for seat in range(rules.players)], seed
        ),
        random.Random(seed),
    )
    actions, game = [], hosted.game
    while not game.over:
        actions.append(rules.action_of(chance.choice(game.legal_moves()), game.seat))
        game.step(actions[-1])
    return HostedGame(rules, hosted.policies, seed, actions)


def said(hosted):
    return [
        " ".join(words for _, words in hosted.narrator.talk(index))
        for index in range(len(hosted.narrator.events))
    ]


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_any_table_is_told_in_full_and_its_standings_name_the_winners(game, players):
    for seed, rules in enumerate(variants(game, players, 4)):
        hosted = played(rules, seed)
        state = states.state(hosted, 0)
        assert len(state["events"]) == len(hosted.game.events())
        assert all(words for event in state["events"] for _, words in event["talk"])
        standings = state["result"]["standings"]
        first = [seat for side in standings if side["place"] == 1 for seat in side["seats"]]
        assert sorted(first) == hosted.game.winners
        assert sorted(seat for side in standings for seat in side["seats"]) == list(range(players))
        assert ("stopped early" in state["result"]["why"]) == hosted.game.stalled
        assert len(hosted.narrator.hand_results) == state["hand_number"] - 1
        assert "_" not in "".join(states.about(rules)["how_to_play"])


def test_a_miss_says_whether_there_is_a_card_to_draw():
    hosted = played(envs.Rules.of("sept_familles", lucky_draw=True, replacements=True), 3)
    pile, kinds = 18, set()
    for index, (event, words) in enumerate(zip(hosted.narrator.events, said(hosted), strict=True)):
        if event.get("given") is False:
            assert ("Draw a card" in words, "pile is empty" in words) == (pile > 0, pile == 0)
            kinds.add(pile > 0)
        if event["type"] == "draw":
            pile -= 1
            assert ("Lucky" in words) == (
                event.get("card", "") == hosted.narrator.events[index - 1].get("card")
            )
    assert kinds == {True, False}
    assert not any("pile" in words for words in said(played(envs.Rules.of("happy_families"), 3)))


def test_a_matchs_hands_are_scored_from_the_cards_that_were_left():
    rules = envs.Rules.of("sevens", hands=3, scoring="pips")
    hosted = played(rules, 1)
    first_hand = played(envs.Rules.of("sevens", scoring="pips"), 1)
    assert hosted.actions[: first_hand.turn] == first_hand.actions
    result = next(iter(hosted.narrator.hand_results.values()))
    assert result.standings == first_hand.narrator.result().standings
    assert result.headline == f"{result.standings[0].name} ran out first in hand 1!"


def test_a_match_gives_each_hands_points_beside_the_totals():
    hosted = played(envs.Rules.of("sevens", 3, suits=1, hands=3, scoring="pips"), 1)
    first, *later = [*hosted.narrator.hand_results.values(), hosted.narrator.result()]
    totals = {side.name: int(side.score.split()[0]) for side in first.standings}
    for side in (side for result in later for side in result.standings):
        totals[side.name] += int(side.score.partition("(+")[2].rstrip(")"))
    assert [totals[name] for name in hosted.names] == hosted.game.scores


def test_the_table_names_the_starting_rank_of_each_hand():
    whole = played(envs.Rules.of("sevens", 2, start="domino", suits=1, hands=2), 1)
    second = whole.narrator.events[max(whole.narrator.hand_results)]["turn"]
    for turn in (0, second):
        assert "first card sets the rank" in whole.rewound(turn).narrator.summary()
        led, rank = whole.rewound(turn + 1), whole.game.moves[turn]["card"][:-1]
        assert led.narrator.summary() == f"Each row starts with its {rank}."
        assert led.narrator.summary() in " ".join(said(led)[-2:])
    fixed = [
        HostedGame(envs.Rules.of("sevens", start=card), whole.policies * 2) for card in ("5D", "7D")
    ]
    assert [hosted.narrator.summary() for hosted in fixed] == ["Each row starts with its 5.", ""]


def test_teams_have_a_running_total_and_an_empty_hand_is_told_that_it_sits_out():
    rules = envs.Rules.of("happy_families", teams=True, families=6, roles=2)
    games, sat_out = [played(rules, seed) for seed in range(4)], False
    for hosted in (whole.rewound(turn) for whole in games for turn in range(whole.turn)):
        state = states.state(hosted, 0)
        you, fox, hare, wren = seats = state["seats"]
        assert f"Your team {you['score'] + hare['score']}" in state["summary"]
        assert f"Moon team {fox['score'] + wren['score']}" in state["summary"]
        assert [seat["partner"] for seat in seats] == [False, False, True, False]
        assert all(("sits out" in seat["note"]) == (not seat["size"]) for seat in seats)
        assert ("you sit out" in state["summary"]) == (not you["size"])
        sat_out |= not you["size"]
    assert sat_out


def test_a_hint_is_that_of_python_and_calls_the_players_by_name():
    hosted, reasons = HostedGame(envs.Rules.of("happy_families"), [None, *["expert"] * 3], 5), []
    bot = policies.load("hint", "happy_families")
    while not hosted.game.over:
        if hosted.persons_turn:
            hint = hosted.hint()
            advice = bot.advise(hosted.game.position(0), True, hosted.names)
            assert (hint["move"], hint["why"]) == (advice["move"], advice["why"])
            reasons.append(hint["why"])
            hosted.play(hint["move"])
        hosted.advance()
    assert any(name in " ".join(reasons) for name in hosted.names[1:])
    assert not any("seat" in why.lower() for why in reasons)


def test_a_tie_is_shared_or_shown_before_it_is_played_again():
    options = {"families": 4, "roles": 2}
    games = (played(envs.Rules.of("happy_families", 3, **options), seed) for seed in range(99))
    shared = next(hosted for hosted in games if hosted.game.winners == [0, 2])
    result = shared.narrator.result()
    assert result.headline == "You and Hare share the win!"
    assert [side.place for side in result.standings] == [1, 1, 3]
    replayed = played(
        envs.Rules.of("happy_families", 3, tiebreak="replay", **options), shared.game.seed
    )
    assert next(iter(replayed.narrator.hand_results.values())).standings == result.standings


@pytest.mark.parametrize(
    ("game", "options", "words"),
    [
        ("happy_families", {"fishing_penalty": True}, "dealt 8 cards"),
        ("happy_families", {"next_turn": "asked"}, "that player goes next"),
        ("happy_families", {"open_memory": True}, "face up"),
        ("happy_families", {"roles": ["Cat", "Dog"]}, "Cat and Dog"),
        ("happy_families", {"stall_limit": 9}, "9 asks"),
        ("sept_familles", {"hand_size": "all"}, "All the cards"),
        ("sept_familles", {"lucky_draw": True}, "the very card"),
        ("sept_familles", {"replacements": True}, "in its place"),
        ("sept_familles", {"teams": True}, "two teams"),
        ("sept_familles", {"tiebreak": "replay"}, "played again"),
        ("sevens", {"start": "5D"}, "any 5"),
        ("sevens", {"start": "domino"}, "leads any card"),
        ("sevens", {"start": "any_seven"}, "after the dealer"),
        ("sevens", {"ranks": ["7", "K", "A"]}, "7 K A"),
        ("sevens", {"suits": 2}, "All 26"),
        ("sevens", {"scoring": "pips"}, "13 for K"),
        ("sevens", {"hands": 3}, "after 3 hands"),
    ],
)
def test_the_rules_shown_are_those_of_the_table(game, options, words):
    usual, variant = (
        " ".join(states.about(envs.Rules.of(game, **given))["how_to_play"])
        for given in ({}, options)
    )
    assert (words in usual, words in variant) == (False, True)


def test_a_bots_seed_is_not_the_deals_and_each_seat_has_its_own_bot(monkeypatch):
    seeds = []
    monkeypatch.setattr(
        bots.Lowest, "reseed", lambda bot, seed: seeds.append((id(bot), seed)), raising=False
    )
    hosted = HostedGame(envs.Rules.of("sevens"), ["bots:Lowest"] * 4, seed=64)
    while not hosted.game.over:
        hosted.advance()
    assert len({bot for bot, _ in seeds}) == 4
    assert min(seed for _, seed in seeds) > 1000
