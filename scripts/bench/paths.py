"""Our ways of stepping a game, for `make bench`. Each gives a burst, which returns its steps."""

import functools
from collections.abc import Callable

from parlour import envs, policies

from .peers import Burst, play_turn_env

SIZE, EVENTS = 1024, 100


def batched(
    game: str, encoding: str, players: int = 4, size: int = SIZE, threads: int = 1
) -> Burst:
    batch = envs.batch(game, size, players, 0, encoding, threads=threads)
    batch.reset()

    def burst(steps: int = 1) -> int:
        for _ in range(steps):
            batch.step(batch.random_actions())
        return steps * size

    burst(300)  # Until the games are no longer all at their start.
    return burst


def writing_only(game: str, encoding: str) -> Burst:
    """Filling a step's observations and masks with a constant: a floor under the cost of a step."""
    step = envs.batch(game, SIZE, encoding=encoding).reset()

    def burst() -> int:
        step.observation.view("u1").fill(1)
        step.action_mask.fill(1)
        return SIZE

    return burst


def playouts(game: str, players: int = 4) -> Burst:
    batch = envs.batch(game, SIZE, players, 0, None)

    def burst() -> int:
        batch.reset()
        return batch.random_playouts()[1]

    return burst


def turn_env(game: str) -> Burst:
    return functools.partial(play_turn_env, envs.make(game))


def late_positions(name: str, count: int = 20) -> list[dict[str, object]]:
    """Positions with a choice after 100 events; a hand of Sevens is shorter, so there after 40."""
    wanted, bot = 40 if name == "sevens" else EVENTS, policies.load("novice", name, seed=0)
    positions: list[dict[str, object]] = []
    for seed in range(100 * count):
        game = envs.new_game(name, seed=seed)
        while game.seat is not None and len(positions) < count:
            position = game.position(game.seat)
            if len(position["events"]) >= wanted and len(game.legal_moves()) > 1:
                positions.append(position)
                break
            game.play(bot.move(position))
    return positions


def bot_moves(game: str) -> Burst:
    bot, positions = policies.load("champion", game), late_positions(game)
    return lambda: len([bot.move(position) for position in positions])


def _largest(game: str) -> int:
    return {"happy_families": 7, "sept_familles": 6, "sevens": 8}[game]


PATHS: dict[str, Callable[[str], Burst]] = {
    "batch, hand": lambda game: batched(game, "hand"),
    "batch, knowledge": lambda game: batched(game, "knowledge"),
    "batch, knowledge, two threads": lambda game: batched(game, "knowledge", threads=2),
    "batch, history": lambda game: batched(game, "history"),
    "PettingZoo loop, knowledge": turn_env,
    "random playouts": playouts,
    "bot.move, champion": bot_moves,
    "largest table: batch, hand": lambda game: batched(game, "hand", _largest(game)),
    "largest table: batch, knowledge": lambda game: batched(game, "knowledge", _largest(game)),
    "largest table: random playouts": lambda game: playouts(game, _largest(game)),
    "only writing: hand": lambda game: writing_only(game, "hand"),
    "only writing: knowledge": lambda game: writing_only(game, "knowledge"),
}
