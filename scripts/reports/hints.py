"""Check hints against the map: python -m parlour.scripts.reports.hints [GAMES].

The map is the probability that each seat holds each card, as "Who holds what" shows it.
"""

import collections
import itertools
import re
import sys
from collections.abc import Iterator

from parlour.envs import Game, Rules, View, read_position
from parlour.envs.spec import Move
from parlour.policies.loading import load_for
from parlour.policies.reasons import percentages

ASKING, OPPONENTS = ("happy_families", "sept_familles"), ("easy", "expert", "hard")


def contradictions(game: Game, view: View, move: Move, why: str) -> Iterator[str]:
    """How a hint to the mover disagrees with the map, or the map with the true hands."""
    table = percentages(view)
    asks = [(ask["card"], table[ask["card"]][ask["target"]]) for ask in game.legal_moves()]
    best = max(chance for _, chance in asks)
    percent, quoted = table[move["card"]][move["target"]], re.search(r"(\d+)% likely", why)
    if not percent and best:
        yield "it is sure to miss"
    if any(card == move["card"] and chance > percent + 10 for card, chance in asks):
        yield "another seat is over 10 points likelier to hold that card"
    guess = max((chance for _, chance in asks if chance < 100), default=0)
    if guess >= percent + 25 and f"({guess}%), but" not in why:
        yield "it passes over a much likelier guess with no reason"
    if ("guess" in why) != (0 < percent < 100) or ("miss" in why) != (percent == 0):
        yield "its wording (certain, guess or miss) does not match the map"
    if "guess" in why and not (quoted and int(quoted[1]) == percent):
        yield "it does not give the map's chance"
    if (percent < best == 100) != ("can wait" in why):
        yield "it passes over a sure card with no reason"
    for seat in range(game.players):
        hand = game.position(seat)["hand"]
        if any(row[seat] == 100 * (card not in hand) for card, row in table.items()):
            yield "the map is sure, and wrong"


def follow_hints(rules: Rules, opponent: str, seed: int) -> collections.Counter[str]:
    """Counts from a game in which seat 0 takes every hint."""
    game, counts = Game(rules, seed), collections.Counter(games=1)
    hint, network, others = (
        load_for(name, rules, seed) for name in ("hint", "grandmaster", opponent)
    )
    while game.seat is not None:
        view = read_position(game.position(game.seat))
        if game.seat:
            game.play(others.move(view))
            continue
        advice = hint.advise(view, explain=True)
        counts["hints"] += 1
        counts["unlike grandmaster"] += advice["move"] != network.move(view)
        counts["contradictions"] += any(contradictions(game, view, advice["move"], advice["why"]))
        game.play(advice["move"])
    return counts


def main(games: int) -> None:
    totals = {name: collections.Counter[str]() for name in ASKING}
    settings = itertools.cycle(itertools.product(OPPONENTS, (4, 3, 4, 6), ASKING))
    for seed, (opponent, players, name) in zip(range(games), settings, strict=False):
        totals[name].update(follow_hints(Rules.of(name, players), opponent, seed))
    for name, counts in totals.items():
        print(f"{name}:", ", ".join(f"{count:,} {what}" for what, count in counts.items()))
    sys.exit(any(counts["contradictions"] for counts in totals.values()))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
