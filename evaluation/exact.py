"""The exact exploitability of a policy in a small configuration, computed by OpenSpiel."""

import random
from collections.abc import Iterator
from typing import Any

from parlour.core.errors import require_extra
from parlour.envs import ParlourError, Rules, make_openspiel, read_position
from parlour.envs.adapters.game_tree import CHANCE, TERMINAL, Node
from parlour.policies import Bot
from parlour.policies.loading import load_for

MOST_HISTORIES, LONGEST_HISTORY = 300_000, 100
_PROBES = 500


def nash_conv(
    game: str, policy: Any, players: int = 2, *, temperature: float = 0, **options: Any
) -> float:
    """The win rate that each seat would gain by a best response, summed over the seats.

    This is 0 at a Nash equilibrium.

    Args:
        policy: Anything that `policies.load` takes, or an OpenSpiel policy for the game that
            `make_openspiel` gives.
        temperature: Above 0, a network plays its softmax distribution at this temperature.
        **options: The game's options, which must make its tree small.
    """
    rules = Rules.of(game, players, **options)
    require_extra("openspiel", "pyspiel")
    import pyspiel
    from open_spiel.python.algorithms import exploitability

    if hasattr(policy, "action_probabilities"):
        if temperature:
            raise ParlourError("an OpenSpiel policy takes no temperature")
        count_histories(rules)
        spiel = make_openspiel(rules.game, rules.players, **rules.changed)
        total = exploitability.nash_conv(spiel, policy)
    else:
        bot = load_for(policy, rules, 0, temperature)
        spiel, decisions = native_copy(rules)
        strategy = {
            name: list(enumerate(_probabilities(bot, decisions[int(name.rpartition("-")[2])])))
            for name in pyspiel.UniformRandomPolicy(spiel).policy_table()
        }
        total = pyspiel.nash_conv(spiel, strategy)
    return max(0.0, float(total))  # Rounding errors can make it negative.


def native_copy(rules: Rules) -> tuple[Any, list[Node]]:
    """The tree as a Gambit game, which OpenSpiel walks without calling Python.

    Also returns a list with one node for each information state. In the Gambit game, a state is
    named by its index in that list, and a move by its index among the legal moves.
    """
    import pyspiel

    seats = " ".join(f'"{seat}"' for seat in range(rules.players))
    lines, decisions = [f'EFG 2 R "" {{ {seats} }}'], list[Node]()
    labels: list[dict[str, str]] = [{} for _ in range(rules.players)]
    for count, node in enumerate(_histories(rules), 1):
        if node.player == TERMINAL:
            lines.append(f't "" {count} "" {{ {" ".join(map(str, node.returns()))} }}')
        elif node.player == CHANCE:
            cards = (f'"{place}" {chance:.17f}' for place, (_, chance) in enumerate(node.chances()))
            lines.append(f'c "" {count} "" {{ {" ".join(cards)} }} 0')
        else:
            known, key = labels[node.player], node.in_play.information_state(node.player)
            if key not in known:
                known[key] = f'{node.player + 1} {len(known) + 1} "{len(decisions)}"'
                decisions.append(node)
            moves = " ".join(f'"{place}"' for place in range(len(node.actions())))
            lines.append(f'p "" {known[key]} {{ {moves} }} 0')
    return pyspiel.load_efg_game("\n".join(lines)), decisions


def count_histories(rules: Rules) -> int:
    return sum(1 for _ in _histories(rules))


def _histories(rules: Rules) -> Iterator[Node]:
    """The nodes of the game tree, each before its children, which come in order."""
    _check_size(rules)
    waiting, count = [(Node(rules), 0)], 0
    while waiting:
        (node, depth), count = waiting.pop(), count + 1
        if count > MOST_HISTORIES or depth > LONGEST_HISTORY:
            raise _too_large(rules)
        yield node
        if node.player != TERMINAL:
            waiting += [(node.child(action), depth + 1) for action in reversed(node.actions())]


def _check_size(rules: Rules) -> None:
    """Refuse a large tree quickly, using Knuth's estimate of its size from random paths."""
    root, chance, estimate = Node(rules), random.Random(0), 0.0
    for _ in range(_PROBES):
        node, width = root, 1.0
        while node.player != TERMINAL:
            actions = node.actions()
            node, width = node.child(chance.choice(actions)), width * len(actions)
            if (estimate := estimate + width / _PROBES) > 1.5 * MOST_HISTORIES:
                raise _too_large(rules)


def _too_large(rules: Rules) -> ParlourError:
    return ParlourError(
        f"{rules} is too large to solve exactly: the limit is {MOST_HISTORIES:,} tree nodes and "
        f"a depth of {LONGEST_HISTORY} steps. Use a deck of about 6 to 10 cards"
        + ", and a stall_limit of a few asks"
        * bool(rules.option("stall_limit"))
    )


def _probabilities(bot: Bot, node: Node) -> list[float]:
    """The probability that the bot makes each legal move."""
    if len(actions := node.actions()) == 1:
        return [1.0]
    return bot.decide(read_position(node.in_play.position(node.player))).strategy[actions].tolist()
