import os
import random

import model
import numpy as np
import pytest
from helpers import ROOT, TABLES, after, ask, hands_of, stacked, variants, walk

from parlour import envs, policies
from parlour.envs.notation import describe
from parlour.scripts.checks import soak


def compare_with_model(rules, seed):
    game, chance = envs.Game(rules, seed, illegal="forfeit", reward="score"), random.Random(seed)
    cards, earned = game.cards, np.zeros(rules.players)
    slow = (model.Sevens if rules.sevens else model.Asking)(
        rules.game,
        rules.players,
        rules.changed,
        game.first_deal[1],
        lambda: [cards[card] for card in game._games["deck"][0][: len(cards)]],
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
        paid = np.tile([paid[0::2].mean(), paid[1::2].mean()], 3)
    np.testing.assert_allclose(earned, paid - paid.mean(), atol=1e-4)


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_the_engine_agrees_with_the_slow_model(game, players):
    for seed, rules in enumerate(variants(game, players, 40) * 2):
        compare_with_model(rules, seed)


def test_invariants_hold_in_random_games():
    assert soak.soak(20_000, games_a_table=50) > 20_000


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
        ("sevens", {"players": 2}, "players in sevens must be a whole number from 3 to 8"),
        ("sevens", {"teams": True}, "sevens has no option 'teams'"),
        ("sevens", {"start": "7S"}, "unknown start"),
        ("sevens", {"hands": True}, "hands must be"),
        ("sevens", {"seed": -1}, "seed must be"),
        ("sevens", {"deck": ["7H"] * 52}, "deck repeats a card"),
        ("sevens", {"dealer": 4}, "dealer must be"),
        ("happy_families", {"teams": True}, "teams needs 6 players"),
        ("happy_families", {"hand_size": 3}, "hand_size needs a pile"),
        ("happy_families", {"open_memory": "no"}, "true or false"),
        ("sept_familles", {"hand_size": 11}, "from 1 to 10"),
        ("sept_familles", {"families": list("AaBCDEF")}, "must differ"),
        ("sept_familles", {"families": [*"ABCDEF", "\x1b[2J"]}, "printable"),
    ],
)
def test_bad_settings_are_named(game, options, named):
    with pytest.raises(envs.ParlourError, match=named):
        envs.new_game(game, **options)


def test_settings_may_be_written_loosely():
    assert envs.Rules.of(" 7 Familles", 4, Next_Turn="Asked", hand_size=6) == envs.Rules.of(
        "sept_familles", next_turn="asked"
    )


def test_a_position_has_only_the_documented_keys():
    keys = {"game", "players", "rules", "dealer", "seat", "hand", "events"}
    assert set(after(9, "happy_families").position(1)) == keys
    assert set(after(70, "sevens", hands=2).position(1)) == keys | {"totals", "hands_played"}


def test_deals_are_uniform():
    batch = envs.batch("sevens", 20_000, seed=0, encoding=None)
    batch.reset()
    counts = np.stack([(batch._games["deck"] == card).sum(0) for card in range(52)])
    chi_square = ((counts - counts.mean()) ** 2 / counts.mean()).sum()
    assert abs(chi_square - 52 * 51) < 300
