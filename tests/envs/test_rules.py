import dataclasses
import itertools
import os
import random

import model
import numpy as np
import pytest
from helpers import ROOT, TABLES, after, ask, hands_of, stacked, variants, walk

from parlour import envs, policies
from parlour.envs.notation import describe
from parlour.scripts.checks import soak


def decks_of(rules, seed):
    """Each hand's deck, by SplitMix64 and Fisher-Yates. The first number drawn picks the dealer."""

    def scramble(word):
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        return word ^ word >> 31

    states = itertools.count(scramble(seed) + 2 * 0x9E3779B97F4A7C15, 0x9E3779B97F4A7C15)
    while True:
        deck = []
        for card in rules.deck.cards:
            deck.append(card)
            place = (scramble(next(states) % 2**64) >> 11) * len(deck) >> 53
            deck[-1], deck[place] = deck[place], card
        yield deck


def compare_with_model(rules, seed):
    game, chance = envs.Game(rules, seed, illegal="forfeit", reward="score"), random.Random(seed)
    cards, earned = game.cards, np.zeros(rules.players)
    decks = decks_of(rules, seed)
    slow = {"sevens": model.Sevens, "asking": model.Asking}[rules.spec.rule_set](
        rules.game,
        rules.players,
        rules.changed,
        game.first_deal[1],
        lambda: next(decks),
    )
    assert cards == list(slow.cards)
    while not slow.over:
        assert (game.over, game.seat, game.scores, game.winners) == (
            False,
            slow.seat,
            slow.scores,
            [],
        )
        legal = slow.legal_moves()
        assert game.legal_moves() == legal
        hits = [
            move
            for move in legal
            if "target" in move and move["card"] in slow.hands[move["target"]]
        ]
        move = chance.choice(hits if hits and chance.random() < 0.3 else legal)
        if chance.random() < 0.05:
            move = rules.move_of(chance.randrange(rules.actions), game.seat)
        game.play(move)
        slow.play(move)
        earned += game.rewards
    assert game.events() == slow.events
    assert (game.over, game.scores, game.winners, game.stalled) == (
        True,
        slow.scores,
        slow.winners(),
        slow.stalled,
    )
    assert [set(hand) for hand in hands_of(game)] == slow.hands
    paid = np.array(slow.earned, float)
    if rules.option("teams"):
        paid = np.tile([paid[0::2].mean(), paid[1::2].mean()], rules.players // 2)
    np.testing.assert_allclose(earned, (paid - paid.mean()) * bool(game.moves), atol=1e-3)


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_the_engine_agrees_with_the_slow_model(game, players):
    for seed, rules in enumerate(variants(game, players, 60)):
        compare_with_model(rules, seed)


def test_the_soak_notices_a_lost_card(monkeypatch):
    reset = envs.Batch.reset

    def lose_a_card(batch):
        reset(batch)
        batch._games["hands"] &= ~1

    monkeypatch.setattr(envs.Batch, "reset", lose_a_card)
    with pytest.raises(AssertionError, match="it is not true that"):
        soak.soak(500, games_a_table=50)


PLAYTHROUGHS = [
    ("sevens", 4, {}),
    ("sevens", 5, {"start": "7D"}),
    ("sevens", 3, {"start": "domino"}),
    ("sevens", 8, {"hands": 2}),
    ("happy_families", 4, {}),
    ("happy_families", 2, {}),
    ("happy_families", 5, {"fishing_penalty": True}),
    ("happy_families", 6, {"teams": True}),
    ("happy_families", 3, {"open_memory": True}),
    ("happy_families", 7, {"tiebreak": "replay"}),
    ("happy_families", 4, {"next_turn": "asked"}),
    ("happy_families", 4, {"stall_limit": 5}),
    ("sept_familles", 4, {}),
    ("sept_familles", 3, {"lucky_draw": True}),
    ("sept_familles", 5, {"hand_size": 1}),
    ("sept_familles", 6, {"families": list("ABCDEFG")}),
]


@pytest.mark.parametrize(("game", "players", "rules"), PLAYTHROUGHS)
def test_playthroughs_are_unchanged(game, players, rules):
    """After a deliberate change, which needs a new env version, run with REWRITE_PLAYTHROUGHS=1."""
    bot = policies.load("expert", game, players, seed=0, **rules)
    *_, played = walk(envs.Rules.of(game, players, **rules), 3, bot)
    text = "\n".join(
        [
            str(played.rules),
            *(describe(played.rules, event) for event in played.events()),
            played.render(),
            "",
        ]
    )
    path = ROOT / "tests" / "playthroughs" / ("-".join([game, str(players), *rules]) + ".txt")
    if os.environ.get("REWRITE_PLAYTHROUGHS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def test_a_lucky_draw_is_shown_and_keeps_the_turn():
    game = stacked("sept_familles", [["père Marin"], [], []], ["mère Marin"], lucky_draw=True)
    game.play(ask(1, "mère Marin"))
    assert game.seat == 0
    assert game.position(2)["events"][-1] == {"type": "draw", "seat": 0, "card": "mère Marin"}


def test_an_ordinary_draw_is_seen_by_the_drawer_alone():
    game = stacked("sept_familles", [["père Marin"], [], []], ["mère Marin"])
    game.play(ask(1, "mère Marin"))
    assert game.seat == 1
    assert [game.position(seat)["events"][-1].get("card") for seat in range(3)] == [
        "mère Marin",
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("move", "reason"),
    [
        (ask(1, "père Marin"), "it holds that card"),
        (ask(1, "fille Pompier"), "no card of that family"),
        (ask(0, "mère Marin"), "cannot ask itself"),
        (ask(9, "mère Marin"), "target must be"),
        (ask(1, "mère Marine"), "nearest: mère Marin"),
        ({"type": "play", "card": "7H"}, "a move looks like"),
        ("mère Marin", "a move looks like"),
    ],
)
def test_an_illegal_move_says_why_and_changes_nothing(move, reason):
    game = stacked("sept_familles", [["père Marin"], [], []], hand_size=1)
    before = game.position(0)
    with pytest.raises(envs.IllegalMove, match=reason):
        game.play(move)
    assert (game.position(0), game.moves) == (before, [])


@pytest.mark.parametrize(
    ("game", "options", "named"),
    [
        ("seven", {}, "did you mean 'sevens'"),
        ("sevens", {"players": 9}, "players in sevens must be a whole number from 2 to 8"),
        ("sevens", {"teams": True}, "sevens has no option 'teams'"),
        ("sevens", {"start": "7X"}, "unknown start"),
        ("sevens", {"start": "7S", "suits": 3}, "start is 7S, which these ranks and suits lack"),
        ("sevens", {"ranks": ["A", "2", "3"]}, "start is 7H"),
        ("sevens", {"ranks": "A 2 3", "start": "any seven"}, "start is any_seven"),
        ("sevens", {"ranks": ["6", "7"]}, "ranks must list 3 to 13"),
        ("sevens", {"ranks": ["6", "7", "seven"]}, "ranks must differ"),
        ("sevens", {"ranks": ["6", "7", "X"]}, "unknown rank in ranks"),
        ("sevens", {"ranks": ["6", "7", "8"], "suits": 1}, "ranks and suits make 3 cards, too few"),
        ("sevens", {"suits": 5}, "suits must be"),
        ("sevens", {"scoring": "points"}, "unknown scoring"),
        ("sevens", {"hands": True}, "hands must be"),
        ("sevens", {"seed": -1}, "seed must be"),
        ("sevens", {"deck": ["7H"] * 52}, "deck repeats a card"),
        ("sevens", {"dealer": 4}, "dealer must be"),
        ("happy_families", {"teams": True, "players": 5}, "teams needs 4, 6 or 8 players"),
        ("happy_families", {"hand_size": "most"}, "hand_size, if not 'all', must be"),
        ("happy_families", {"families": 16}, "families, if not a list of names, must be"),
        ("happy_families", {"roles": 6}, "families and roles make 66 cards"),
        ("happy_families", {"roles": ["a", "a b"], "families": ["c", "b c"]}, "two cards alike"),
        ("happy_families", {"families": 2, "roles": 2, "players": 5}, "too few for 5 players"),
        ("happy_families", {"open_memory": "no"}, "true or false"),
        ("sept_familles", {"hand_size": 11}, "from 1 to 10"),
        ("sept_familles", {"families": list("AaBCDEF")}, "must differ"),
        ("sept_familles", {"families": [*"ABCDEF", "\x1b[2J"]}, "printable"),
    ],
)
def test_bad_settings_are_named(game, options, named):
    with pytest.raises(envs.ParlourError, match=named):
        envs.new_game(game, **options)


def test_a_record_replaces_only_another_record(tmp_path):
    game, path = envs.new_game("sevens", seed=0), tmp_path / "game.json"
    envs.save_record(game, path)
    envs.save_record(game, path)
    path.write_text('{"contacts": []}')
    with pytest.raises(envs.ParlourError, match="is not a game record"):
        envs.save_record(game, path)
    assert path.read_text() == '{"contacts": []}'


def test_the_number_of_players_may_be_a_keyword():
    assert envs.Rules.of("sevens", players=3, suits=2) == envs.Rules.of("sevens", 3, suits=2)
    with pytest.raises(envs.ParlourError, match="no option 'players'"):
        envs.Rules.of("sevens", 4, players=3)


def test_settings_may_be_written_loosely():
    assert envs.Rules.of(" 7 Familles", 4, Next_Turn="Asked", hand_size=6) == envs.Rules.of(
        "sept_familles", next_turn="asked"
    )


@pytest.mark.parametrize(
    ("game", "written", "plain"),
    [
        ("7familles", {"families": 7.0, "roles": np.int64(6)}, {}),
        ("HappyFamilies", {"families": ["Block", " Bones"], "hand_size": "ALL"}, {"families": 2}),
        (
            "sevens",
            {"ranks": ["Six", 7, "t"], "start": "ten of ♦"},
            {"ranks": ["6", "7", "10"], "start": "10D"},
        ),
    ],
)
def test_options_are_kept_in_their_plainest_form(game, written, plain):
    assert envs.Rules.of(game, 4.0, **written).changed == plain


def test_rules_are_checked_however_they_are_made():
    for make in (
        lambda: envs.Rules("sevens", 40),
        lambda: dataclasses.replace(envs.Rules.of("sevens"), players=40),
    ):
        with pytest.raises(envs.ParlourError, match="from 2 to 8"):
            make()


def test_names_in_any_script_play_and_a_picture_numbers_those_that_it_cannot_write():
    names = ["パン", "バン", "👨\u200d👩\u200d👧", "Ёж"]
    game = envs.new_game("happy_families", seed=0, families=names)
    assert envs.read_position(game.position(0)).rules.deck.families == tuple(names)
    numbered = envs.new_game(
        "happy_families", seed=0, families=["Family 1", "Family 2", "Family 3", "Ёж"]
    )
    assert np.array_equal(game.render(mode="rgb_array"), numbered.render(mode="rgb_array"))


TINY = {"families": 2, "roles": 2, "hand_size": "all"}


def test_a_game_can_be_over_at_the_deal_and_then_a_redealing_batch_deals_again():
    deck = ["Mr Block", "Mr Bones", "Mrs Block", "Mrs Bones"]
    game = envs.new_game("happy_families", 2, deck=deck, **TINY)
    assert (game.over, game.winners, game.legal_moves()) == (True, [0, 1], [])
    once = envs.batch("happy_families", 300, 2, 0, redeal=False, **TINY).reset()
    assert 70 < once.done.sum() < 130
    assert once.winners[once.done].all()
    batch = envs.batch("happy_families", 300, 2, 0, **TINY)
    assert not batch.reset().done.any()
    for _ in range(10):
        assert batch.step(batch.random_actions()).action_mask.any(1).all()


def test_the_hundredth_tied_hand_stands():
    """Whoever completes a pair has no card left, so the other pair goes to another seat."""
    rules = envs.Rules.of("happy_families", 4, families=2, roles=2, tiebreak="replay")
    hands = set()
    for seed in range(20):
        game = envs.Game(rules, seed)
        while not game.over:
            game.play(
                next(m for m in game.legal_moves() if m["card"] in hands_of(game)[m["target"]])
            )
        hands.add((game.scene().hand_number, len(game.winners)))
    assert hands == {(100, 2)}


def test_pips_of_hidden_cards_are_not_shown_until_the_end():
    game = envs.new_game("sevens", 2, 0, scoring="pips", ranks=["6", "7", "8"], suits=2)
    assert sum(game.scores) == 12
    assert [place.score for place in game.scene(0).places] == [game.scores[0], 0]
    while not game.over:
        game.play(game.legal_moves()[0])
    assert [place.score for place in game.scene(0).places] == game.scores


def test_an_information_state_remembers_the_cards_left_in_an_earlier_hand():
    rules, states = envs.Rules.of("sevens", 3, ranks=["6", "7", "8"], suits=2, hands=2), {}
    for deck in itertools.permutations(rules.deck.cards):
        game = envs.Game(rules, 0, deck, 0)
        dealt = tuple(game.position(0)["hand"])
        while game.scene().hand_number == 1:
            game.play(game.legal_moves()[0])
        states.setdefault(game.information_state(0), set()).add((dealt, str(game.events(0))))
    assert {len(pasts) for pasts in states.values()} == {1}
    assert len(states) == len(set().union(*states.values()))
    assert len(states) > len({events for ((_, events),) in states.values()})


def test_a_position_has_only_the_documented_keys():
    keys = {"game", "players", "rules", "dealer", "seat", "hand", "events"}
    assert set(after(9, "happy_families").position(1)) == keys
    assert set(after(70, "sevens", hands=2).position(1)) == keys | {"totals", "hands_played"}


def test_deals_are_uniform():
    batch = envs.batch("sevens", 20_000, seed=0, encoding=None)
    batch.reset()
    counts = np.stack([(batch._games["deck"][:, :52] == card).sum(0) for card in range(52)])
    chi_square = ((counts - counts.mean()) ** 2 / counts.mean()).sum()
    assert abs(chi_square - 52 * 51) < 300
