import itertools
import math

import numpy as np
import pytest
from helpers import TABLES, after, ask, stacked, variants, walk

from parlour import envs


def seen_by(game, seat, encoding="knowledge"):
    layout = envs.layout_of(game.rules, encoding)
    return layout.split(game.observe(seat, layout)["observation"])


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_what_knowledge_calls_certain_is_true(game, players):
    for seed, rules in enumerate(variants(game, players, 6)):
        size = len(rules.deck.roles)
        for move, played in enumerate(walk(rules, seed, limit=300)):
            seat = move % players
            seen = seen_by(played, seat)
            hands = np.roll(envs.state_layout(rules).split(played.state())["cards"], -seat, 0) == 1
            assert not (seen["lacks"] * hands).any()
            if game == "sevens":
                rated = (seen["hand"] + seen["down"]) == 0
            else:
                rated = np.repeat(hands[0].reshape(-1, size).any(1), size) & ~hands[0]
                shown = seen["shown"].reshape(players, -1, size)
                assert not (seen["holds"] * ~hands).any()
                assert np.array_equal(shown.any(2), (shown * hands.reshape(shown.shape)).any(2))
            assert not (seen["chance"] == 1 - hands)[1:, rated].any()


def test_the_estimate_is_the_weighted_share_of_placements_that_fit():
    checked = 0
    for played in walk(envs.Rules.of("happy_families"), 1, limit=120):
        seen = seen_by(played, played.seat or 0)
        shown_in = seen["shown"].reshape(4, 11, 4).any(2)
        for family in np.flatnonzero(seen["hand"].reshape(11, 4).any(1)):
            hidden = [
                card
                for card in range(4 * family, 4 * family + 4)
                if not seen["hand"][card] + seen["holds"][:, card].sum()
            ]
            room = np.rint(44 * seen["unseen"][:, 0]) - shown_in.sum(1) + shown_in[:, family]
            shares = np.zeros((4, 44))
            for seats in itertools.product((1, 2, 3), repeat=len(hidden)):
                placed = list(zip(seats, hidden, strict=True))
                proven = {seat for seat, card in placed if seen["shown"][seat, card]}
                if proven >= set(np.flatnonzero(shown_in[1:, family]) + 1):
                    shares[seats, hidden] += math.prod(
                        room[seat] * (1 - seen["lacks"][seat, card]) for seat, card in placed
                    )
            np.testing.assert_allclose(
                seen["chance"][:, hidden], shares[:, hidden] / shares[:, hidden].sum(0), atol=1e-6
            )
            checked += shown_in[1:, family].any()
    assert checked > 20


def test_a_denial_fades_with_each_draw():
    game = stacked(
        "sept_familles",
        [["père Marin"], ["fils Marin"], ["fille Marin"]],
        ["mère Pompier", "fils Pompier", "mère Marin"],
    )
    card = game.cards.index("mère Marin")
    game.play(ask(1, "mère Marin"))
    assert seen_by(game, 0)["chance"][1, card] == 0
    game.play(ask(2, "père Marin"))
    chance = seen_by(game, 0)["chance"][:, card]
    assert 0 < chance[1] < chance[2] / 3


def test_history_lists_events_newest_first():
    game = stacked("happy_families", [["Mr Bun"], ["Mrs Bun"], ["Miss Bun"], []])
    game.play(ask(1, "Mrs Bun"))
    game.play(ask(3, "Miss Bun"))
    seen = seen_by(game, 1, "history")
    newest, earlier = seen["events"].reshape(32, -1)[:2]
    assert np.flatnonzero(newest).tolist() == [1, 6 + 2, 6 + 11 + 3]
    assert np.flatnonzero(earlier).tolist() == [0, 6 + 2, 6 + 11 + 1]
    assert seen["acted"][:, :2].tolist() == [[0, 0], [0, 0], [0, 0], [1, 1]]
    assert seen["was_asked"][:, :2].tolist() == [[0, 1], [0, 0], [1, 0], [0, 0]]


@pytest.mark.parametrize("open_memory", [False, True])
def test_only_open_memory_shows_which_families_lie_on_the_table(open_memory):
    game = stacked(
        "happy_families",
        [[], ["Mr Bun", "Mrs Bun", "Master Bun", "Miss Bun"], [], []],
        open_memory=open_memory,
    )
    assert seen_by(game, 0, "hand")["score"][1] * 11 >= 1
    assert seen_by(game, 0, "hand")["face_up"][1, 2] == open_memory
    assert seen_by(game, 0)["laid"][1, 2] == 1
    assert (game.scene(0).places[1].families is not None) == open_memory


def test_observations_carry_partners_rules_and_match_totals():
    seen = seen_by(after(3, "happy_families", players=6, teams=True, next_turn="asked"), 1, "hand")
    assert seen["partner"].ravel().tolist() == [0, 0, 1, 0, 1, 0]
    assert seen["rules"].tolist() == [1, 0, 0, 0, 1, 0, 0]
    match = after(60, "sevens", hands=3)
    seen = seen_by(match, 0, "hand")
    assert np.rint(100 * seen["total"].ravel()).tolist() == match.position(0)["totals"]
    assert round(100 * seen["hands_left"][0]) == 1
