import numpy as np
import pytest
from helpers import after, walk

from parlour import envs, policies
from parlour.policies import search

SMALL = {
    "happy_families": {"players": 3, "families": 4},
    "sept_familles": {"players": 3, "families": 4, "roles": 3, "hand_size": 3},
    "sevens": {"players": 3, "suits": 2},
}


def overrulings(searcher, policy, count):
    """Positions from the policy's own games in which search makes another move, and that move."""
    for seed in range(200):
        for played in walk(searcher.rules, seed, policy):
            if not played.over:
                position = played.position(played.seat)
                if (move := searcher.move(position)) != policy.move(position):
                    yield position, move
                    if not (count := count - 1):
                        return
    pytest.fail("search seldom differs from its policy")


@pytest.mark.parametrize("game", envs.GAMES)
def test_where_search_overrules_the_grandmaster_its_moves_win_more_on_fresh_deals(game):
    grandmaster = policies.load("grandmaster", game, **SMALL[game])
    searcher, again = (
        policies.load("search", game, seed=1, playouts=400, **SMALL[game]) for _ in range(2)
    )
    gains = []
    for position, move in overrulings(searcher, grandmaster, 8):
        assert move == again.move(position)
        view = envs.read_position(position)
        moves = [view.rules.action_of(m, view.seat) for m in (grandmaster.move(position), move)]
        deals = view.sample_deals(200, seed=99).games
        own, searched = search.play_out(grandmaster, view, np.array(moves), deals, horizon=10**6)
        gains.append((searched - own).mean())
    assert np.mean(gains) > 0


@pytest.mark.parametrize("game", ["happy_families", "sept_familles"])
def test_deals_follow_a_belief_and_still_fit_the_events(game):
    played = after(12, game)
    view = envs.read_position(played.position(played.seat))
    plain = view.sample_deals(2000, seed=0).hands.mean(0)
    seat, card = np.unravel_index(np.abs(plain - 0.3).argmin(), plain.shape)
    belief = plain.copy()
    belief[:, card] *= 0.2 / (1 - plain[seat, card])
    belief[seat, card] = 0.8
    tilted = view.sample_deals(2000, seed=0, belief=belief)
    assert tilted.hands.mean(0)[seat, card] == pytest.approx(0.8, abs=0.08)
    assert tilted.game(5).position(view.seat) == view.position
    for wrong in (belief[1:], belief * np.nan, belief + 1, "likely"):
        with pytest.raises(envs.ParlourError, match="belief"):
            view.sample_deals(1, belief=wrong)


def test_playouts_in_one_batch_end_as_they_would_alone():
    grandmaster, played = policies.load("grandmaster", "sevens"), after(30, "sevens")
    view = envs.read_position(played.position(played.seat))
    moves, deals = np.flatnonzero(view.mask), view.sample_deals(60, seed=0).games[::10]
    for horizon in (2, 100):
        together = search.play_out(grandmaster, view, moves, deals, horizon)
        alone = [
            search.play_out(grandmaster, view, moves, deal, horizon) for deal in deals[:, None]
        ]
        assert together == pytest.approx(np.hstack(alone), abs=1e-5)
        assert together.std() > 0
