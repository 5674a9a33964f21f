"""The true exploitability of a policy at a small table, by OpenSpiel's algorithms."""

import random
from collections.abc import Iterator
from typing import Any

from parlour.envs import ParlourError, Rules, make_openspiel, read_position
from parlour.envs.adapters.game_tree import TERMINAL, Node
from parlour.policies import Bot
from parlour.policies.loading import load_for

MOST_HISTORIES, LONGEST_HISTORY = 300_000, 100
_PROBES = 500


def nash_conv(
    game: str, policy: Any, players: int = 2, *, temperature: float = 0, **rules: Any
) -> float:
    """What each seat could gain in its share of wins, if it alone left the policy, summed.

    It is 0 at a Nash equilibrium. `policy` is anything that `policies.load` takes, or an
    OpenSpiel policy for `make_openspiel`'s game.
    """
    table = Rules.of(game, players, **rules)
    spiel = make_openspiel(table.game, table.players, **table.changed)
    from open_spiel.python.algorithms import exploitability

    count_histories(table)
    if not hasattr(policy, "action_probabilities"):
        policy = _Strategy(load_for(policy, table, 0, temperature))
    elif temperature:
        raise ParlourError("an OpenSpiel policy takes no temperature")
    return max(0.0, float(exploitability.nash_conv(spiel, policy)))  # Rounding can dip below.


def count_histories(rules: Rules) -> int:
    """The nodes of the game tree. A tree that is too large is refused, most often unwalked."""
    root, chance, estimate = Node(rules), random.Random(0), 0.0
    for _ in range(_PROBES):
        # Knuth's estimate: as if every node had as many children as those on one random path.
        node, width = root, 1.0
        while node.player != TERMINAL:
            actions = node.actions()
            node, width = node.child(chance.choice(actions)), width * len(actions)
            if (estimate := estimate + width / _PROBES) > 1.5 * MOST_HISTORIES:
                raise _too_large(rules)
    count = 0
    for count, depth in enumerate(_depths(root), 1):
        if count > MOST_HISTORIES or depth > LONGEST_HISTORY:
            raise _too_large(rules)
    return count


def _depths(root: Node) -> Iterator[int]:
    waiting = [(root, 0)]
    while waiting:
        node, depth = waiting.pop()
        yield depth
        if node.player != TERMINAL:
            waiting += [(node.child(action), depth + 1) for action in node.actions()]


def _too_large(rules: Rules) -> ParlourError:
    return ParlourError(
        f"{rules} is too large to solve exactly: the limit is {MOST_HISTORIES:,} histories of "
        f"{LONGEST_HISTORY} steps, which takes a deck of about 6 to 10 cards"
        + ", and a stall_limit of a few asks"
        * bool(rules.option("stall_limit"))
    )


class _Strategy:
    """A bot as an OpenSpiel policy. It is asked once for each information state."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._known: dict[str, dict[int, float]] = {}

    def action_probabilities(self, state: Any, _player: int | None = None) -> dict[int, float]:
        if len(actions := state.legal_actions()) == 1:
            return {actions[0]: 1.0}
        if (key := state.information_state_string()) not in self._known:
            chances = self._bot.strategy(read_position(state.position(state.current_player())))
            self._known[key] = {action: float(chances[action]) for action in actions}
        return self._known[key]
