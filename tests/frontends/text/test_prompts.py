import json
import re

import pytest
from helpers import TABLES, after, variants, walk
from model_replies import move_in

from parlour import envs
from parlour.frontends import parse_move, prompt

ODD_NAMES = ["{seat} %s", 'a"b\\1', "</think>", "```", "seat 2", "(.*)+[", "Dr. No", "ज़ी", "{0.x}"]


def line(start, text):
    return re.search(rf"^{start}: (.*)", text, re.MULTILINE)[1]


def events_in(text):
    patterns = {
        "ask": r"asks seat (?P<target>\d) for (?P<card>.*): (?P<given>given|no)",
        "draw": r"draws (?:a card|(?P<card>.*))",
        "family": r"lays down the (?P<family>.*) family",
        "play": r"plays (?P<card>.*)",
        "pass": "knocks",
    }
    kinds = {"seat": int, "target": int, "given": "given".__eq__}
    return [
        {"type": name} | {k: kinds.get(k, str)(v) for k, v in found.groupdict().items() if v}
        for said in text.splitlines()
        for name, pattern in patterns.items()
        if (found := re.fullmatch(rf"Seat (?P<seat>\d) {pattern}\.", said))
    ]


def moves_in(text):
    return [
        {"type": verb, "card": card} | ({"target": int(seat)} if seat else {})
        for verb, seats, cards in re.findall(r"You may (ask|play) (.*)one of: (.*)", text)
        for seat in re.findall(r"\d", seats) or [""]
        for card in cards.split(", ")
    ]


@pytest.mark.parametrize(("game", "players"), TABLES[::2])
def test_a_prompt_holds_the_whole_position_and_no_unseen_card_changes_it(game, players):
    for rules in variants(game, players, 3):
        for turn, played in enumerate(walk(rules, players, limit=40)):
            if turn % 13 or played.over:
                continue
            position = played.position(seat := played.seat)
            text = prompt(position)
            assert line("Your hand", text).split(", ") == position["hand"]
            assert events_in(text) == position["events"]
            assert sorted(map(sorted, map(dict.items, moves_in(text)))) == sorted(
                map(sorted, map(dict.items, played.legal_moves()))
            )
            sizes = [len(played.position(other)["hand"]) for other in range(players)]
            assert list(map(int, re.findall(r"Seat \d holds (\d+)", text))) == sizes
            deals = envs.read_position(position).sample_deals(2, seed=turn)
            assert {prompt(deals.game(index).position(seat)) for index in (0, 1)} == {text}


def test_the_rules_are_those_of_the_table():
    usual = prompt(envs.new_game("sept_familles").position(0))
    text = prompt(
        envs.new_game("sept_familles", teams=True, lucky_draw=True, families=5).position(0)
    )
    for words in ("two teams", "the very card", "There are 5", "is your partner"):
        assert words in text
        assert words not in usual
    assert re.findall(r"Seat (\d).*is your partner", text) == ["2"]
    assert "Pompier" in usual
    assert "Pompier" not in text


def test_a_match_gives_the_points_so_far():
    game = after(60, "sevens", hands=3)
    position = game.position(game.seat)
    points = re.findall(r"has (\d+) points? from earlier", prompt(position))
    assert list(map(int, points)) == position["totals"] != [0] * 4


def test_off_turn_no_move_is_asked_for():
    game = after(3, "happy_families")
    position = game.position((game.seat + 1) % 4)
    assert prompt(position).endswith("You have no move to make now.")
    with pytest.raises(envs.PositionError, match="turn"):
        parse_move(position, "I ask seat 1 for Mr Bun")


def test_an_apps_own_moves_and_spellings():
    allowed = [{"type": "ask", "target": 3, "card": "mrs bun"}]
    position = {"game": "happy_families", "strict": False, "seat": 1, "sizes": [3, 2, 4, 3]}
    position |= {"hand": ["miss bun", "MR. BUN"], "allowed": allowed}
    text = prompt(json.dumps(position))
    assert line("Your hand", text) == "Mr Bun, Miss Bun"
    assert moves_in(text) == [parse_move(position, "Mrs Bun")]
    with pytest.raises(envs.IllegalMove, match="not allowed"):
        parse_move(position, "I ask seat 0 for Mrs Bun")


@pytest.mark.parametrize("table", [{"families": ODD_NAMES}, {"families": 12, "roles": 5}])
def test_a_users_names_stay_plain_text_there_and_back(table):
    game = after(12, "happy_families", **table)
    view = envs.read_position(game.position(game.seat))
    text = prompt(view)
    assert line("A card's name .* is one of", text) == ", ".join(game.rules.deck.families)
    assert events_in(text) == view.position["events"]
    for seed in range(4):
        game = envs.new_game("happy_families", seed=seed, **table)
        view = envs.read_position(game.position(game.seat))
        for move in game.legal_moves()[::2]:
            assert parse_move(view, json.dumps(move)) == move
            in_words = move_in(view, "I ask seat {target} for {card}.".format_map(move))
            # Outside JSON, a name that holds markup or ends a sentence may be refused.
            assert in_words == move or (in_words is None and table["families"] == ODD_NAMES)
