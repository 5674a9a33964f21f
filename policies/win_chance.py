"""Corrections to a network's chance of winning. frontends/js/src/win-chance.js does the same."""

import numpy as np

from parlour.envs import Layout, Rules, View, layout_of
from parlour.envs.engine.records import Array

# Fitted by maximum likelihood to `grandmaster` self-play matches: 2 to 8 players, three decks.
# To "go out" is to play one's last card.
SHORT_HAND_EDGE = 1.2  # Another seat's odds of going out first scale as size ** -SHORT_HAND_EDGE.
# A seat that does not go out, and has `turns` turns left in this hand, is estimated to end with
# size - CARDS_A_TURN * turns + STUCK_CARDS * sqrt(turns) cards.
CARDS_A_TURN, STUCK_CARDS = 0.87, 0.29
THIS_HAND_VARIANCE, LATER_HAND_VARIANCE = 1.9, 0.54
SHARPNESS, SHARPEST_PLAYERS = 0.2, 5


def as_single_hand(layout: Layout, observations: Array) -> Array:
    """Observations of a Sevens match, changed as if the current hand were the whole game."""
    parts = layout.split(single := observations.copy())
    parts["total"][:] = parts["hands_left"][:] = parts["rules"][:, 2] = 0
    return single


def match_chances(layout: Layout, observations: Array, orders: Array | None, out: Array) -> Array:
    """The chance of winning a Sevens match. `out` is the chance of going out first in this hand.

    For each seat that may go out first, this estimates the mean and variance of every final total.
    The axes are the row, the seat that goes out, and the seat whose total it is.
    """
    rules, parts, seats = layout.rules, layout.split(observations), np.arange(layout.players)
    points = _points(rules) if orders is None else _points(rules)[orders][:, None]
    unseen = 1 - parts["hand"] - parts["down"]
    pools = np.stack([parts["hand"], *[unseen] * (len(seats) - 1)], 1).astype(float)
    pools /= pools.sum(2, keepdims=True).clip(1)
    each, each_squared = ((pools * points**power).sum(2)[:, None] for power in (1, 2))
    sizes = _counts(parts["size"], len(rules.deck.cards)).clip(1)[:, None, :, 0]

    turns = (sizes - (seats == 0)).transpose(0, 2, 1)  # Turns left for the other seats.
    held = np.minimum(sizes, (sizes - CARDS_A_TURN * turns).clip(1) + STUCK_CARDS * turns**0.5)
    held *= seats[:, None] != seats
    mean = _counts(parts["total"], 100)[:, None, :, 0] + held * each
    later = _counts(parts["hands_left"], 100)[:, None] * (_points(rules) ** 2).sum() / len(seats)
    variance = THIS_HAND_VARIANCE * (held - 1).clip(0) * (turns > 0) * each**2
    variance += held * (each_squared - each**2) + LATER_HAND_VARIANCE * later
    behind = 2 * (mean[..., :1] - mean) / np.sqrt(variance[..., :1] + variance + 0.05)
    wins = np.exp(-np.logaddexp.reduce(behind, 2))

    odds = sizes[:, 0, 1:] ** -SHORT_HAND_EDGE
    chance = (out * wins[:, 0] + (1 - out) * (odds * wins[:, 1:]).sum(1) / odds.sum(1)).clip(0, 1)
    # The seats' luck is not independent, so that estimate is too close to an equal share.
    others, power = len(seats) - 1, min(len(seats), SHARPEST_PLAYERS) ** SHARPNESS
    return (sharp := (others * chance) ** power) / (sharp + others * (1 - chance) ** power)


def share_bounds(view: View) -> tuple[float, float]:
    """The lowest and highest share of the win that the mover's side can get, with any play."""
    rules = view.rules
    if rules.spec.rule_set not in _SCORE_BOUNDS:
        return 0, 1
    layout = layout_of(rules, "hand")
    best, worst = _SCORE_BOUNDS[rules.spec.rule_set](rules, layout.split(view.observe(layout)))
    least = [_share(own, np.delete(best, side)) for side, own in enumerate(worst)]
    if rules.option("tiebreak") == "replay":  # After a tie, every side starts again.
        return (least[0], least[0]) if 1 in least else (0, 1)
    return least[0], _share(best[0], worst[1:])


def _share(own: float, others: Array) -> float:
    """A side's share of the win, given the final scores. The lowest score wins."""
    return float(own <= others.min()) / (1 + int((others == own).sum()))


def _asking_bounds(rules: Rules, parts: dict[str, Array]) -> tuple[Array, Array]:
    """Each side's best and worst final number of families, negated so that the lowest wins."""
    families, limit = len(rules.deck.families), rules.option("stall_limit")
    laid = _counts(parts["score"], families).reshape(-1, rules.sides).sum(0)
    sizes, pile = _counts(parts["size"][:, 0], len(rules.deck.cards)), parts["pile"].any()
    can_gain = sizes.reshape(-1, rules.sides).any(0) | pile
    in_time = _counts(parts["stall"][0], limit) + sizes[1:].sum() <= limit
    if np.count_nonzero(sizes[1:]) == 1 and not pile and in_time:  # Every ask will hit.
        laid[0] += families - laid.sum()
    return -laid - can_gain * (families - laid.sum()), -laid


def _sevens_bounds(rules: Rules, parts: dict[str, Array]) -> tuple[Array, Array]:
    """Each seat's lowest and highest final total."""
    points, hand = _points(rules), parts["hand"] > 0
    unseen = ~hand & (parts["down"] == 0)
    # With start="domino" any card can be played first, so ignore `playable` until a card is down.
    playable = (parts["playable"] > 0) & parts["down"].any()
    free = (hand & playable).reshape(rules.deck.shape)  # The cards that nobody else can block.
    for _ in rules.deck.roles:
        beside = np.pad(free, [(0, 0), (1, 1)])
        free |= (beside[:, 2:] | beside[:, :-2]) & hand.reshape(free.shape)

    sizes = _counts(parts["size"][:, 0], len(points)).astype(int)
    fewest, most, shortest = np.zeros_like(sizes), sizes.copy(), sizes[1:].min()
    most[0] -= min(free.sum(), shortest)
    if not most[0]:  # The mover goes out first.
        fewest[1:] = sizes[1:] - (sizes[0] - 1)
    elif shortest < sizes[0] and playable[unseen].all():  # Another seat goes out first.
        fewest[0], most[1 + sizes[1:].argmin()] = sizes[0] - shortest, 0

    pools = [np.sort(points[unseen if seat else hand]) for seat in range(rules.players)]
    lowest = [pool[:count].sum() for pool, count in zip(pools, fewest, strict=True)]
    highest = [pool[::-1][:count].sum() for pool, count in zip(pools, most, strict=True)]
    worst_hand = np.sort(points)[-len(points) // rules.players :].sum()
    totals = _counts(parts["total"][:, 0], 100)
    return totals + lowest, totals + highest + _counts(parts["hands_left"], 100) * worst_hand


def _points(rules: Rules) -> Array:
    """What each card of Sevens costs the seat that is left with it."""
    ranks = np.arange(len(rules.deck.cards)) % len(rules.deck.roles)
    return 1.0 + ranks * (rules.option("scoring") == "pips")


def _counts(scaled: Array, scale: int) -> Array:
    return np.rint(scaled.astype(float) * scale)


_SCORE_BOUNDS = {"asking": _asking_bounds, "sevens": _sevens_bounds}
