"""How the suite's population differs in play: python -m parlour.scripts.reports.habits."""

from collections import defaultdict

import numpy as np

from parlour.envs import GAMES, Batch, Rules, held_out_deals
from parlour.envs.engine.records import Array
from parlour.evaluation.suites import POPULATION
from parlour.policies.loading import load_for
from parlour.policies.seating import events_kept_for

DEALS, SEED = 2000, 11
Habits = dict[str, tuple[Array, Array]]
"""For each habit: the positions that give a real choice, and the actions that show it."""


def _unless_forced(legal: Array, habit: Array) -> tuple[Array, Array]:
    return np.logical_and((legal & habit).any(1), (legal & ~habit).any(1)), habit


def asking_habits(rules: Rules, seen: dict[str, Array], legal: Array) -> Habits:
    def by_action(families: Array) -> Array:
        return np.tile(families.repeat(len(rules.deck.roles), 1), rules.players - 1)

    def by_family(cards: Array) -> Array:
        return cards.reshape(len(cards), len(rules.deck.families), -1).sum(2)

    chance = seen["chance"][:, 1:].reshape(len(legal), -1)
    secret = by_action(by_family(seen["shown"][:, 0] + seen["holds"][:, 0]) == 0)
    held, best = by_action(by_family(seen["hand"])), (chance * legal).max(1, keepdims=True)
    return {
        "passes up a card that it is sure of": _unless_forced(legal, chance < 1),
        "makes an ask that is not the likeliest": _unless_forced(legal, chance < best - 1e-6),
        "makes an ask that is sure to miss": _unless_forced(legal, chance == 0),
        "gives away that it holds a family, when it need not": _unless_forced(legal, secret),
        "asks in a family of which it holds one card": _unless_forced(legal, held == 1),
    }


def sevens_habits(_rules: Rules, seen: dict[str, Array], legal: Array) -> Habits:
    hand, rank = seen["hand"].reshape(-1, 4, 13), np.arange(52) % 13
    below = (hand.cumsum(2) - hand).reshape(-1, 52)
    above = (hand.sum(2, keepdims=True) - hand.cumsum(2)).reshape(-1, 52)
    own_beyond = below * (rank <= 6) + above * (rank >= 6)
    ends, sevens = (np.broadcast_to(np.isin(rank, r), legal.shape) for r in ((0, 12), 6))
    following = np.clip(np.arange(52) + np.sign(rank - 6), 0, 51)
    holds_next = (seen["hand"][:, following] > 0) & ~ends & ~sevens
    return {
        "starts a new row": _unless_forced(legal, sevens),
        "plays an ace or a king": _unless_forced(legal, ends),
        "plays a card whose follower it holds too": _unless_forced(legal, holds_next),
        "opens a way along which it holds nothing": _unless_forced(
            legal, (own_beyond == 0) & ~ends
        ),
    }


HABITS = {"asking": asking_habits, "sevens": sevens_habits}


def print_habits(game: str) -> None:
    """Four `champion` play, and at each turn every bot is asked what it would do."""
    rules = Rules.of(game)
    bots = [load_for(name, rules, SEED) for name in POPULATION]
    batch = Batch(rules, DEALS, SEED, redeal=False, **events_kept_for(bots))
    step, made = batch.reset(deals=held_out_deals(SEED, DEALS)), []
    shown: dict[str, list[Array]] = defaultdict(list)
    while len(rows := np.flatnonzero(~step.done)):
        choices = np.array([bot.choose(batch, rows)[0] for bot in bots])
        seen, legal = batch.layout.split(step.observation[rows]), step.action_mask[rows] > 0
        for name, (free, habit) in HABITS[rules.spec.rule_set](rules, seen, legal).items():
            shown[name].append(habit[np.arange(len(rows)), choices][:, free])
        made.append(choices[:, legal.sum(1) > 1])
        step = batch.step(choices[POPULATION.index("champion")], rows)
    # Which of a family's cards to ask for is often a toss-up, so asks agree by seat and family.
    moves = np.hstack(made) // (len(rules.deck.roles) if rules.spec.names_target else 1)
    agreement = (moves[:, None] == moves).mean(2) - np.eye(len(bots))
    shares = {name: np.hstack(parts).mean(1) for name, parts in shown.items()}
    shares["agrees with the nearest other bot"] = agreement.max(1)
    print(f"| {GAMES[game]} |", *(f"`{name}` |" for name in POPULATION))
    print("|---" * (1 + len(bots)) + "|")
    for name, row in shares.items():
        print(f"| {name.capitalize()} |", *(f"{100 * share:.0f} |" for share in row))
    print()


if __name__ == "__main__":
    for name in GAMES:
        print_habits(name)
