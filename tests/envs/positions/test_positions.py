import collections
import contextlib
import copy
import itertools
import json

import jsonschema
import numpy as np
import pytest
from helpers import SAMPLES, TABLES, after, ask, hands_of, stacked, variants, walk
from hypothesis import given
from hypothesis import strategies as st

from parlour import envs, policies


def play(seat, card):
    return {"type": "play", "seat": seat, "card": card}


def asks(seat, target, card, given):
    return {"type": "ask", "seat": seat, "target": target, "card": card, "given": given}


def knock(seat):
    return {"type": "pass", "seat": seat}


SPADES = [rank + "S" for rank in envs.Rules.of("sevens").deck.roles]
SEVENS = {"game": "sevens", "dealer": 0, "seat": 3, "hand": SPADES}
MISTERS = envs.new_game("happy_families").cards[::4]
HAPPY = {"game": "happy_families", "dealer": 3, "seat": 3, "hand": MISTERS}
FRENCH = {
    "game": "sept_familles",
    "dealer": 3,
    "seat": 3,
    "hand": envs.new_game("sept_familles").cards[:36:6],
}


@pytest.mark.parametrize(
    ("game", "written", "card"),
    [
        ("happy_families", "Mrs Bun the Baker's Wife", "Mrs Bun"),
        ("happy_families", " MRS. bun,  the baker\u2019s wife", "Mrs Bun"),
        ("happy_families", "mr.bung", "Mr Bung"),
        ("sept_familles", "mother Marin", "mère Marin"),
        ("sept_familles", "GRAND MERE pecheur", "grand-mère Pêcheur"),
        ("sept_familles", "pe\u0300re\u00a0Marin", "père Marin"),
        ("sevens", "7♥", "7H"),
        ("sevens", "7♥\ufe0f", "7H"),
        ("sevens", "th", "10H"),
        ("sevens", "Seven of Hearts", "7H"),
    ],
)
def test_cards_may_be_written_as_people_write_them(game, written, card):
    deck = envs.Rules.of(game).deck
    assert deck.cards[deck.card(written)] == card


@pytest.mark.parametrize(
    ("plain", "written"),
    [
        (FRENCH, {"game": "7familles"}),
        (HAPPY, {"game": "HappyFamilies"}),
        (HAPPY, {"players": 4.0, "dealer": 3.0, "seat": 3.0}),
    ],
)
def test_games_and_numbers_may_be_written_as_people_write_them(plain, written):
    view, same = (envs.read_position(plain | {"events": []} | more) for more in ({}, written))
    assert (same.rules, same.seat) == (view.rules, view.seat)
    layout = envs.layout_of(view.rules)
    assert np.array_equal(same.observe(layout), view.observe(layout))


@pytest.mark.parametrize(
    ("base", "changes", "event", "reason"),
    [
        (SEVENS, {"events": [play(0, "7H"), play(2, "8H")]}, 1, "out of turn: it is seat 1's"),
        (SEVENS, {"events": [play(0, "7H"), play(1, "9H")]}, 1, "does not fit"),
        (SEVENS, {"events": [play(0, "7H"), play(1, "7H")]}, 1, "already down"),
        (SEVENS, {"events": [play(0, "7H"), play(1, "7S")]}, 1, "7S is in two places"),
        (SEVENS, {"events": [play(2, "7H"), knock(3)]}, 1, "knocks, but could play 7S"),
        (
            SEVENS,
            {
                "hand": SPADES[:6] + SPADES[7:],
                "events": [
                    play(0, "7H"),
                    knock(1),
                    play(2, "6H"),
                    play(3, "7S"),
                    play(0, "7D"),
                    play(1, "8H"),
                ],
            },
            1,
            r"could play 8H, as events\[5\] proves",
        ),
        (
            SEVENS,
            {"events": [play(0, "7H"), knock(1), knock(2)], "hand": SPADES[1:]},
            None,
            "wrong size: 12",
        ),
        (SEVENS, {"events": [], "hand": [*SPADES[1:], "2s"]}, None, "2S is in the hand twice"),
        (SEVENS, {"events": [], "totals": [1, 2, 3, 0]}, None, "cannot give the totals"),
        (
            SEVENS,
            {"rules": {"hands": 3}, "events": [], "hands_played": 1, "totals": [1, 1, 1, 1]},
            None,
            "cannot give the totals",
        ),
        (
            SEVENS,
            {"rules": {"start": "domino"}, "events": [knock(1)]},
            0,
            "knocks, but it must lead",
        ),
        (SEVENS, {"events": [], "version": 2}, None, "version"),
        (SEVENS, {"evnets": []}, None, "did you mean 'events'"),
        (SEVENS, {"events": [knock(0)] * 50_001}, None, "at most 50,000 events"),
        (
            HAPPY,
            {"events": [asks(0, 1, "a Bun card", False)]},
            0,
            "nearest: Mr Bun, Mrs Bun, Master Bun, Miss Bun",
        ),
        (HAPPY, {"events": [asks(0, 1, "Mr Bun", True)]}, 0, "two places"),
        (HAPPY, {"events": [asks(0, 3, "Mr Bun", False)]}, 0, "holds Mr Bun, but this event"),
        (
            HAPPY,
            {"events": [asks(0, 1, "Mrs Bun", False), asks(1, 0, "Mrs Bun", True)]},
            1,
            r"events\[0\] shows that it lacked",
        ),
        (
            HAPPY,
            {"events": [asks(0, 1, "Mrs Bun", False), asks(1, 2, "Mrs Bun", False)]},
            1,
            "holds Mrs Bun, but",
        ),
        (
            HAPPY,
            {
                "events": [
                    asks(0, 1, "Miss Bun", False),
                    asks(1, 0, "Mrs Bun", False),
                    asks(2, 0, "Master Bun", False),
                ]
            },
            1,
            "no deal fits",
        ),
        (
            HAPPY,
            {"events": [asks(0, 1, "Mrs Bun", False), {"type": "draw", "seat": 0}]},
            1,
            "no draw is due",
        ),
        (
            HAPPY,
            {
                "events": [
                    asks(0, 1, "Mrs Bun", False),
                    {"type": "family", "seat": 2, "family": "Dip"},
                ]
            },
            1,
            "not just completed",
        ),
        (
            HAPPY,
            {"events": [], "hand": [*MISTERS[:8], "Mrs Bun", "Master Bun", "Miss Bun"]},
            None,
            "whole Bun family",
        ),
        (
            FRENCH,
            {"events": [asks(0, 1, "mère Marin", False), asks(1, 2, "fils Marin", False)]},
            1,
            "seat 0 must draw",
        ),
        (
            FRENCH,
            {
                "events": [
                    asks(0, 1, "mère Marin", False),
                    {"type": "draw", "seat": 0, "card": "fils Marin"},
                ]
            },
            1,
            "cannot have seen",
        ),
    ],
)
def test_an_impossible_position_is_refused_at_its_first_fault(base, changes, event, reason):
    with pytest.raises(envs.PositionError, match=reason) as refusal:
        envs.read_position(base | changes)
    assert refusal.value.event == event


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_real_positions_are_accepted_and_sampled_deals_replay_them(game, players):
    schema = jsonschema.Draft202012Validator(envs.position_schema())
    for seed, rules in enumerate(variants(game, players, 8)):
        bot = policies.load("expert", game, players, seed, **rules.changed)
        for move, played in enumerate(walk(rules, seed, bot)):
            if move % 19 == seed and played.scene().hand_number == 1:
                position = played.position(move % players)
                schema.validate(position | {"events": position["events"][-4:]})
                deal = envs.read_position(position).sample_deals(1, seed)._records["deck"][0]
                deck = [played.cards[card] for card in deal[: len(played.cards)]]
                twin = envs.Game(rules, 0, deck, position["dealer"])
                for earlier in played.moves:
                    twin.play(earlier)
                assert twin.position(move % players) == position


def every_deal_that_fits(game, seat, unseen):
    """Counts, by the hands that they lead to, all decks that give a seat the same position."""
    position, (deck, dealer) = game.position(seat), game.first_deal
    shown = {e.get("card") for e in position["events"] if e.get("given", True)} | set(
        position["hand"]
    )
    laid = {event.get("family") for event in position["events"]}
    loose = [
        place
        for place, card in enumerate(deck)
        if card not in shown and card.split()[-1] not in laid
    ]
    counts = collections.Counter()
    for order in (
        itertools.permutations([deck[place] for place in loose]) if len(loose) in unseen else ()
    ):
        moved = dict(zip(loose, order, strict=True))
        twin = envs.Game(
            game.rules, 0, [moved.get(place, card) for place, card in enumerate(deck)], dealer
        )
        with contextlib.suppress(envs.IllegalMove):
            for move in game.moves:
                twin.play(move)
            if twin.position(seat) == position:
                counts[tuple(map(tuple, hands_of(twin)))] += 1
    return counts


@pytest.mark.parametrize(
    ("name", "unseen"),
    [
        *((name, (4, 5, 6)) for name in envs.GAMES),
        ("happy_families", (2,)),
        ("happy_families", (3,)),
    ],
)
def test_the_sampler_matches_full_enumeration_on_endgames(name, unseen):
    rules, compared = envs.Rules.of(name), 0
    for seed in range(40):
        for game in walk(rules, seed, policies.load("expert", name, seed=seed)):
            if game.over or (exact := every_deal_that_fits(game, game.seat, unseen)):
                break
        if game.over or len(exact) < min(3, *unseen):
            continue
        hands = envs.read_position(game.position(game.seat)).sample_deals(8000, seed).hands
        cards = np.array(game.cards)
        sampled = collections.Counter(tuple(tuple(cards[hand]) for hand in deal) for deal in hands)
        assert set(sampled) == set(exact)
        assert (
            sum(abs(sampled[deal] / 8000 - count / exact.total()) for deal, count in exact.items())
            / 2
            < 0.06
        )
        compared += 1
        if compared == 3:
            return
    pytest.fail("too few endgames")


def test_a_seat_that_can_only_knock_or_draw_is_told_so():
    hand = [rank + suit for suit in "DCS" for rank in ("A", "2", "Q", "K")] + ["KH"]
    assert policies.load("champion", "sevens").move(
        SEVENS | {"hand": hand, "events": [play(2, "7H")]}
    ) == {"type": "pass"}
    missed = FRENCH | {"dealer": 2, "events": [asks(3, 0, "mère Marin", False)]}
    assert policies.load("expert", "sept_familles").move(missed) == {"type": "draw"}


def test_a_bot_does_not_move_out_of_turn():
    with pytest.raises(envs.PositionError, match="not seat 3's turn: seat 0 is to move"):
        policies.load("expert", "happy_families").move(HAPPY | {"events": []})


@pytest.mark.parametrize("start", ["7H", "7D", "domino"])
def test_sevens_needs_no_history(start):
    layout = envs.layout_of(envs.Rules.of("sevens"), "hand")
    for game in walk(envs.Rules.of("sevens", start=start), 2, limit=40):
        position, scene = game.position(game.seat), game.scene()
        played = [event["card"] for event in position.pop("events") if "card" in event]
        position |= {"table": scene.rows, "sizes": [place.size for place in scene.places]} | (
            {"lead": played[0]} if played else {}
        )
        view = envs.read_position(position)
        assert np.array_equal(view.observe(layout), game.observe(game.seat, layout)["observation"])
        assert view.sample_deals(3, 0).hands.sum(2).tolist() == [position["sizes"]] * 3


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"table": ["7H", "9H"]}, "9H cannot be on the table"),
        ({"table": ["7H", "7S"]}, "two places"),
        ({"table": ["7H"]}, "add up to 51"),
        ({"table": ["7H", "8H"], "rules": {"start": "domino"}}, "name the first card"),
    ],
)
def test_an_impossible_table_is_refused(changes, reason):
    with pytest.raises(envs.PositionError, match=reason):
        envs.read_position(SEVENS | {"sizes": [12, 12, 13, 13]} | changes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_position_reads_alike_however_it_was_saved(encoding):
    text = (SAMPLES / "position_v1.json").read_text(encoding="utf-8")
    saved = (
        text.upper()
        .replace("TRUE", "true")
        .replace("FALSE", "false")
        .replace("\n", "\r\n")
        .encode(encoding)
    )
    clean, layout = envs.read_position(text), envs.layout_of(envs.Rules.of("sept_familles"))
    assert np.array_equal(envs.read_position(saved).observe(layout), clean.observe(layout))


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b" " * 4_000_001, "4 MB"),
        (b"[" * 100_000, "nested"),
        (b'{"seat": 1, "seat": 2}', "twice"),
        ('"père"'.encode("cp1252"), "UTF-8"),
        (b"[]", "JSON object"),
    ],
    ids=["size", "nesting", "repeat", "legacy", "list"],
)
def test_unreadable_text_is_refused(data, reason):
    with pytest.raises(envs.PositionError, match=reason):
        envs.read_position(data)


def test_holders_are_sure_of_a_card_that_changed_hands():
    game = stacked("happy_families", [["Mr Bun"], ["Mrs Bun"], ["Miss Bun"], []])
    game.play(ask(1, "Mrs Bun"))
    holders = envs.read_position(game.position(2)).holders()
    assert holders["Mrs Bun"] == [1, 0, 0, 0]
    assert holders["Mr Bun"][0] > 0.5
    np.testing.assert_allclose(np.sum(list(holders.values()), 1), 1)


JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.integers(0, 8)
    | st.floats()
    | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=6), inner, max_size=3)
    ),
    max_leaves=6,
)


@pytest.mark.parametrize("name", envs.GAMES)
@given(data=st.data())
def test_a_damaged_position_gets_a_legal_move_or_a_clear_refusal(name, data):
    game = after(data.draw(st.integers(1, 40)), name)
    position = copy.deepcopy(game.position(game.seat))
    events = position["events"]
    for _ in range(data.draw(st.integers(1, 3))):
        part = data.draw(
            st.sampled_from(
                [
                    position,
                    position["rules"] if isinstance(position["rules"], dict) else position,
                    *events,
                ]
            )
        )
        key = data.draw(st.sampled_from([*part, "type", "card", "table", "hands", "players"]))
        words = st.sampled_from(
            [*game.cards, "ask", "draw", "family", "play", "pass", "foul", "Bun"]
        )
        part[key] = data.draw(words | st.integers(0, 4) | st.booleans() | JUNK)
        if events and data.draw(st.booleans()):
            del events[data.draw(st.integers(0, len(events) - 1))]
    try:
        advice = policies.load("expert", name).advise(json.dumps(position))
    except envs.ParlourError as error:
        assert str(error).isprintable()
    else:
        assert advice["move"] in [option["move"] for option in advice["probabilities"]]
