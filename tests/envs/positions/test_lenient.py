import random
import re

import hosts
import jsonschema
import numpy as np
import pytest
from helpers import TABLES, after, ask, stacked, variants, walk
from odd_positions import (
    FAULTY,
    LENIENT,
    lenient_forms,
    scrambled,
    snapshot_of,
    starting_on_the_table,
)

from parlour import envs, policies

MISTERS = envs.new_game("happy_families").cards[::4]
HAPPY = {"game": "happy_families", "dealer": 3, "seat": 3, "hand": MISTERS}
SEVENS = {"game": "sevens", "seat": 0, "hand": ["6H", "9H", "7S", "KS"]}


def asks(seat, target, card, given=False):
    return {"type": "ask", "seat": seat, "target": target, "card": card, "given": given}


def parts_of(position, encoding="events"):
    view = envs.read_position(position)
    layout = envs.layout_of(view.rules, encoding)
    return layout.split(view.observe(layout))


def sizes_in(position):
    parts = parts_of(position)
    return np.roll(parts["size"][:, 0] * len(parts["hand"]), position["seat"]).round().tolist()


def some_games(game, players, count=3, every=11):
    for seed, rules in enumerate(variants(game, players, count)):
        bot = policies.load("expert", game, players, seed, **rules.changed)
        for move, played in enumerate(walk(rules, seed, bot, limit=120)):
            if move % every == seed and not played.over:
                yield played


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_a_true_position_reads_alike_either_way(game, players):
    for played in some_games(game, players):
        whole = played.position(played.seat)
        for position in (whole, snapshot_of(played) | whole):
            view = envs.read_position(position | LENIENT)
            assert (view.warnings, view.exact) == ((), True)
            assert not (view.may_recur and whole["events"])
            for encoding in envs.ENCODINGS:
                layout = envs.layout_of(played.rules, encoding)
                true = played.observe(played.seat, layout)
                assert np.array_equal(view.observe(layout), true["observation"])
                assert np.array_equal(view.mask, true["action_mask"])


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_every_form_that_the_manual_allows_gives_no_warning(game, players):
    for played in some_games(game, players):
        for position in lenient_forms(played):
            view = envs.read_position(position)
            assert view.warnings == ()
            assert view.mask.sum() == len(played.legal_moves())


@pytest.mark.parametrize("position", starting_on_the_table())
def test_a_card_may_start_on_the_table(position):
    assert envs.read_position(position).warnings == ()


@pytest.mark.parametrize(("position", "reason"), FAULTY)
def test_a_partial_log_is_still_checked(position, reason):
    assert re.search(reason, envs.read_position(position).warnings[0])


def test_with_no_dealer_a_warning_names_the_real_fault():
    events = [asks(0, 1, "Mrs Bun"), asks(2, 1, "Mrs Dip")]
    position = {key: HAPPY[key] for key in HAPPY if key != "dealer"} | {"events": events}
    assert envs.read_position(position | LENIENT).warnings[0].startswith("events[1]: seat 2 is out")


@pytest.mark.parametrize(
    "change",
    [
        {"rules": {"families": {"Cats": ["Lion", "Tiger"], "Dogs": ["Wolf", "Fox"]}}},
        {"rules": {"roles": [["Lion", "Tiger"], ["Wolf", "Fox"]]}},
        {"rules": {"roles": [f"Animal {number}" for number in range(32)]}},
        {"rules": {"families": ["Cats", "Dogs"]}, "hand": ["Lion"]},
    ],
)
def test_an_error_shows_how_to_map_cards_with_a_name_each(change):
    with pytest.raises(envs.PositionError, match="map the cards of a family to its roles"):
        envs.read_position(HAPPY | change)


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_a_snapshot_shows_the_table_and_games_go_on_from_it(game, players):
    schema = jsonschema.Draft202012Validator(envs.position_schema())
    for played in some_games(game, players, every=23):
        position, true = snapshot_of(played), parts_of(played.position(played.seat))
        schema.validate(position | LENIENT | {"allowed": played.legal_moves()[:2]})
        for name, part in parts_of(position).items():
            assert name in ("events", "quiet", "stall") or np.array_equal(part, true[name])
        assert envs.read_position(position | LENIENT).warnings == ()
        deals = envs.read_position(position).sample_deals(20, 0)
        assert deals.hands.sum(2).tolist() == [position["sizes"]] * 20
        if "laid" in position:
            assert not deals.hands.reshape(20, players, *played.rules.deck.shape).all(3).any()
        assert deals.game(3).legal_moves() == played.legal_moves()


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"laid": [["Bun"], [], [], []]}, "Mr Bun is in two places"),
        ({"laid": [[]]}, "each of the 4 seats"),
        ({"sizes": [11, 11, 10, 11]}, "add up to 43"),
        ({"pile": 1}, "starts with 0"),
        ({"table": []}, "has no `table`"),
        ({"events": []}, "in place of `events`"),
        ({"hand": [], "sizes": [11, 11, 22, 0]}, "has no turn"),
        ({"hand": MISTERS[:1], "sizes": [43, 0, 0, 1]}, "no deal fits"),
        ({"allowed": [ask(0, "Mrs Bun")]}, 'add "strict": false'),
    ],
)
def test_a_strict_snapshot_must_be_possible(changes, reason):
    with pytest.raises(envs.PositionError, match=reason):
        envs.read_position(HAPPY | {"sizes": [11] * 4} | changes)


def test_a_refusal_names_the_lenient_mode_only_where_it_would_help():
    bluff = HAPPY | {"events": [asks(0, 1, "Mr Bun"), asks(2, 1, "Mrs Bun")]}
    with pytest.raises(envs.PositionError, match='"strict": false') as refusal:
        envs.read_position(bluff)
    assert refusal.value.event == 1
    assert str(refusal.value).startswith(envs.read_position(bluff | LENIENT).warnings[0])
    with pytest.raises(envs.PositionError, match="unknown card") as refusal:
        envs.read_position(HAPPY | {"events": [asks(0, 1, "Mr Nobody")]})
    assert "strict" not in str(refusal.value)


@pytest.mark.parametrize(
    ("position", "reason"),
    [
        (HAPPY | {"hand": ["Mr Bun", "mr bun"]}, "twice"),
        (HAPPY | {"seat": 4}, "seat must be"),
        (HAPPY | {"events": [asks(0, 0, "Mrs Bun")]}, "asks itself"),
        (HAPPY | {"events": [{"type": "play", "seat": 0, "card": "7H"}]}, "no play events"),
        (HAPPY | {"sizes": [11, 11]}, "each of the 4 seats"),
        (HAPPY | {"pile": 45}, "the deck has 44"),
        (HAPPY | {"laid": [["Bun"], [], [], []]}, "two places"),
        (HAPPY | {"hand": [], "laid": [["Bun"], ["bun"], [], []]}, "twice in `laid`"),
        (HAPPY | {"allowed": []}, "allowed"),
        (HAPPY | {"allowed": [ask(3, "Mrs Bun")]}, r"allowed\[0\]: seat 3 cannot ask itself"),
        (HAPPY | {"allowed": [{"type": "dance"}]}, "unknown move type"),
        (SEVENS | {"table": ["6H"]}, "two places"),
        (SEVENS | {"totals": [1]}, "each of the 4 seats"),
    ],
)
def test_nonsense_is_still_refused(position, reason):
    with pytest.raises(envs.PositionError, match=reason):
        envs.read_position(position | LENIENT)


def test_the_table_as_given_wins_over_the_events():
    position = HAPPY | LENIENT | {"events": [asks(0, 1, "Mrs Bun", True)]}
    assert sizes_in(position) == [12, 10, 11, 11]
    given = position | {"sizes": [3, 0, 9, 11], "pile": 2}
    assert sizes_in(given) == [3, 0, 9, 11]
    assert parts_of(given)["pile"] * 44 == pytest.approx(2)
    assert "add up to 25, not 44" in envs.read_position(given).warnings[-1]
    assert sum(sizes_in(position | {"sizes": [40, 40, 40, 11]})) == 44


def test_rows_are_filled_in_behind_a_cut_log():
    events = [{"type": "play", "seat": 3, "card": "8H"}, {"type": "play", "seat": 1, "card": "5D"}]
    view = envs.read_position(SEVENS | LENIENT | {"events": events})
    down = parts_of(view.position)["down"]
    assert np.array(view.rules.deck.cards)[down > 0].tolist() == ["7H", "8H", "5D", "6D", "7D"]
    assert np.array(view.rules.deck.cards)[view.mask > 0].tolist() == ["6H", "9H", "7S"]


@pytest.mark.parametrize(
    ("allowed", "answer"),
    [
        ([{"type": "pass"}, ask(1, "Mr Bun"), {"Type": "ASK", "target": 2, "card": "mrs dip"}], 2),
        ([{"type": "pass"}, ask(1, "Mr Bun")], 1),
        ([{"type": "pass"}], 0),
    ],
)
def test_a_move_that_our_rules_know_comes_first_and_a_pass_last(allowed, answer):
    advice = policies.load("expert", "happy_families").advise(
        HAPPY | LENIENT | {"allowed": allowed}
    )
    assert advice["move"] == [*allowed[:2], ask(2, "Mrs Dip")][answer]
    assert advice["warnings"]


def test_the_latest_word_wins_and_the_rest_is_still_used():
    events = [asks(0, 1, "Mrs Dip", True), asks(0, 2, "Mrs Bun"), asks(1, 2, "Mrs Bun", True)]
    view = envs.read_position(HAPPY | LENIENT | {"events": events})
    holders = view.holders(50)
    assert (holders["Mrs Dip"], holders["Mrs Bun"]) == ([1, 0, 0, 0], [0, 1, 0, 0])
    bot = policies.load("expert", "happy_families", seed=0)
    assert all(bot.move(view) in (ask(0, "Mrs Dip"), ask(1, "Mrs Bun")) for _ in range(30))
    with pytest.raises(envs.PositionError, match="no game can go on"):
        view.sample_deals(1)


def test_a_draw_that_is_due_is_still_the_answer():
    game = stacked("sept_familles", [["père Marin"], [], ["mère Marin"], []])
    position = game.position(0) | LENIENT | {"events": [asks(0, 1, "mère Marin")]}
    bot = policies.load("expert", "sept_familles")
    assert bot.move(position) == {"type": "draw"}
    assert bot.move(position | {"allowed": [ask(2, "mère Marin")]}) == ask(2, "mère Marin")


@pytest.mark.parametrize("name", ["expert", "champion"])
def test_a_bot_with_no_log_does_not_repeat_itself_for_ever(name):
    position, bot = (
        snapshot_of(after(1, "happy_families")),
        policies.load(name, "happy_families", 4, 0),
    )
    assert len({str(bot.move(position)) for _ in range(40)}) > 3


@pytest.mark.parametrize("name", ["hard", "grandmaster"])
def test_with_no_log_even_the_least_likely_ask_gets_its_turn(name):
    position = HAPPY | LENIENT | {"hand": MISTERS[:1], "sizes": [41, 1, 1, 1]}
    advice = policies.load(name, "happy_families").advise(position)
    assert min(move["probability"] for move in advice["probabilities"]) > 0.02


@pytest.mark.parametrize("quirk", hosts.QUIRKS)
@pytest.mark.parametrize("game", envs.GAMES)
def test_hosts_with_other_rules_finish_their_games(game, quirk):
    for seed, name in enumerate(["expert", "champion"]):
        host = hosts.host_for(envs.Rules.of(game, 3), quirk, seed)
        assert list(hosts.play_out(host, policies.load(name, game, 3, seed).move))
        assert host.over


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_every_bot_answers_whatever_the_app_says(game, players):
    chance = random.Random(players)
    for played in some_games(game, players, every=13):
        rules, position = played.rules, scrambled(played, chance)
        view = envs.read_position(position)
        for encoding in envs.ENCODINGS:
            layout = envs.layout_of(rules, encoding)
            seen = view.observe(layout)
            assert ((seen >= 0) & (seen <= layout.high)).all()
        assert np.isfinite(list(view.holders(5).values())).all()
        for name in policies.BUILT_IN:
            try:
                bot = policies.load(name, game, players, 0, **hosts.budget(name), **rules.changed)
            except envs.ParlourError as misfit:
                assert "To train one" in str(misfit)
                continue
            advice = bot.advise(view, explain=True)
            assert advice["move"] in position.get("allowed", [advice["move"]])
            assert sum(move["probability"] for move in advice["probabilities"]) == pytest.approx(1)


@pytest.mark.parametrize(("pile", "move"), [(0, "pass"), (2, "draw")])
@pytest.mark.parametrize("more", [{}, {"allowed": [{"type": "draw"}, {"type": "pass"}]}])
@pytest.mark.parametrize(("hand", "sizes"), [([], [4, 4, 4, 0]), (["Mr Bun"], [0, 0, 0, 1])])
def test_a_seat_that_cannot_ask_draws_only_from_a_pile(pile, move, more, hand, sizes):
    position = HAPPY | LENIENT | more | {"hand": hand, "sizes": sizes, "pile": pile}
    assert policies.load("expert", "happy_families").move(position) == {"type": move}


@pytest.mark.parametrize(
    ("position", "move", "reason"),
    [
        (SEVENS | {"table": ["7H"]}, {"type": "play", "card": "7H"}, "7H is already on the table"),
        (SEVENS | {"table": ["7H"]}, {"type": "play", "card": "8H"}, "8H is not in the hand"),
        (
            HAPPY | {"hand": ["Mr Dip"], "laid": [["Bun"], [], [], []]},
            ask(1, "Mrs Bun"),
            "Mrs Bun is already on the table",
        ),
    ],
)
def test_an_allowed_card_that_lies_elsewhere_is_refused(position, move, reason):
    with pytest.raises(envs.PositionError, match=rf"allowed\[1\]: {reason}"):
        envs.read_position(position | LENIENT | {"allowed": [{"type": "pass"}, move]})


def test_an_app_gets_its_own_move_back():
    allowed = [{"type": "pass", "id": None}, {"type": "play", "card": "T♥", "ID": [7]}]
    position = SEVENS | LENIENT | {"hand": ["10H", "KS"], "table": ["7H", "8H", "9H"]}
    bot, own = policies.load("expert", "sevens"), {"type": "play", "card": "10H", "id": [7]}
    advice = bot.advise(position | {"allowed": allowed})
    assert (advice["move"], advice["allowed_index"]) == (own, 1)
    assert advice["probabilities"] == [{"move": own, "allowed_index": 1, "probability": 1}]
    assert bot.move(position | {"allowed": allowed}) == own
    advice = bot.advise(position | {"allowed": [{"type": "draw"}, allowed[0]]})
    assert (advice["move"], advice["allowed_index"]) == (allowed[0], 1)
    assert "allowed_index" not in bot.advise(position)
    with pytest.raises(envs.PositionError, match=r"allowed\[0\].id: the id cannot be sent back"):
        bot.advise(position | {"allowed": [{"type": "pass", "id": float("inf")}]})


@pytest.mark.parametrize(
    ("game", "card", "names"),
    [
        ("sevens", "8H", ["♥8", "hearts-8", "H8", "HEART_EIGHT", "h:8", "hearts/8", "8Hearts"]),
        ("sevens", "AS", ["1S", "spades-1", "SA", "♠️A"]),
        ("sept_familles", "mère Marin", ["marin-mere", "Marin/Mother", "Marin, la mère"]),
        ("sept_familles", "grand-mère Marin", ["marin_grand_mere", "marinGrandmere"]),
        ("happy_families", "Mrs Bun", ["MrsBun", "bun-mrs", "Bun: Mrs."]),
    ],
)
def test_a_card_may_be_named_family_first_or_with_no_spaces(game, card, names):
    deck = envs.Rules.of(game).deck
    assert {deck.cards[deck.card(name)] for name in names} == {card}


def test_a_name_that_is_near_or_could_be_either_card_is_refused():
    with pytest.raises(envs.ParlourError, match="nearest: 8H"):
        envs.Rules.of("sevens").deck.card("hearts-eigth")
    deck = envs.Rules.of("happy_families", families=["a", "b"], roles=["a", "b"]).deck
    assert deck.card("a b") != deck.card("b a")
    with pytest.raises(envs.ParlourError, match="unknown card"):
        deck.card("ab")
