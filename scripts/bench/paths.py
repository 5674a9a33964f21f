"""The interfaces that `make bench` times.

Each function returns a *burst*: a function that makes some steps and returns their number.
"""

import functools
import random
import tempfile
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from parlour import envs, evaluation, policies
from parlour.envs.engine.records import MAX_SEATS
from parlour.policies.choosing import best_actions, new_stream

from .peers import Burst, play_turn_env

SIZE, EVENTS = 1024, 100
EVENTS_IN_SHORT_GAMES = {"sevens": 40}
LARGEST_PUBLISHED = {"happy_families": 7, "sept_familles": 6, "sevens": 8}


def batched(
    game: str, encoding: str, players: int = 4, size: int = SIZE, threads: int = 1, **options: Any
) -> Burst:
    batch = envs.batch(game, size, players, 0, encoding, threads=threads, **options)
    batch.reset()

    def burst(steps: int = 1) -> int:
        for _ in range(steps):
            batch.step(batch.random_actions())
        return steps * size

    burst(300)  # Warm up, so that the games are at different stages.
    return burst


def writing_only(game: str, encoding: str) -> Burst:
    """Only fill the observations and masks with a constant, for a lower bound on a step's cost."""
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


def turn_env(game: str, **options: Any) -> Burst:
    return functools.partial(play_turn_env, envs.make(game, **options))


def parallel_env(game: str) -> Burst:
    env = envs.make_parallel(game, canonical=True, reward="score")

    def burst() -> int:
        seen, steps = env.reset()[0], 0
        while env.agents:
            legal = {agent: seen[agent]["action_mask"].nonzero()[0] for agent in env.agents}
            seen = env.step({agent: random.choice(legal[agent]) for agent in legal})[0]
            steps += 1
        return steps

    return burst


def collector(game: str, steps: int = 16) -> Burst:
    from parlour.training import Collector

    games, stream = Collector(game, size=SIZE, canonical=True, seed=0), new_stream(0)

    def act(_observations: Any, masks: Any) -> Any:
        return best_actions(np.zeros(masks.shape, np.float32), masks, stream)

    def burst() -> int:
        games.collect(act, steps)
        return steps * SIZE

    return burst


def learner_env(game: str, opponents: str) -> Burst:
    env = gymnasium.make(envs.Rules.of(game).spec.env_id, opponents=opponents)
    env.reset(seed=0)

    def burst() -> int:
        seen, steps, over = env.reset()[0], 0, False
        while not over:
            seen, _, over, _, _ = env.step(random.choice(seen["action_mask"].nonzero()[0]))
            steps += 1
        return steps

    return burst


def vector_env(game: str, opponents: str, **options: Any) -> Burst:
    name = envs.Rules.of(game).spec.env_id
    env = gymnasium.make_vec(name, SIZE, opponents=opponents, **options)
    masks = env.reset(seed=0)[0]["action_mask"]
    ties, stream = np.zeros(masks.shape, np.float32), new_stream(0)

    def burst() -> int:
        masks[:] = env.step(best_actions(ties, masks, stream))[0]["action_mask"]
        return SIZE

    for _ in range(40):  # Warm up, as in `batched`.
        burst()
    return burst


def vector_env_against_own_file(game: str) -> Burst:
    """The opponent is what a short run of `parlour train --encoding events` writes."""
    from parlour.training import train

    with tempfile.TemporaryDirectory() as folder:
        run = train(game, out=folder, encoding="events", steps=300_000, checks=1, quiet=True)
        return vector_env(game, str(run.policy))


def match(game: str) -> Burst:
    """This burst counts whole games instead of steps."""
    return lambda: evaluation.evaluate(game, "grandmaster", "champion", deals=100).games


def late_positions(name: str, count: int = 20) -> list[dict[str, object]]:
    """Positions late in a hand that have more than one legal move."""
    wanted, bot = EVENTS_IN_SHORT_GAMES.get(name, EVENTS), policies.load("novice", name, seed=0)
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


def bot_moves(game: str, policy: str, count: int = 20) -> Burst:
    bot, positions = policies.load(policy, game, seed=0), late_positions(game, count)
    return lambda: len([bot.move(position) for position in positions])


def _largest(path: Callable[..., Burst], *arguments: str) -> Callable[[str], Burst]:
    return lambda game: path(game, *arguments, LARGEST_PUBLISHED.get(game, MAX_SEATS))


PATHS: dict[str, Callable[[str], Burst]] = {
    **{f"Batch, `{name}`": functools.partial(batched, encoding=name) for name in envs.ENCODINGS},
    "Batch, `knowledge`, `threads=2`": lambda game: batched(game, "knowledge", threads=2),
    "Batch, `knowledge`, `canonical=True`": lambda game: batched(game, "knowledge", canonical=True),
    "Playouts, with no observation": playouts,
    "PettingZoo AEC loop, `-v0`": turn_env,
    "PettingZoo AEC loop, `-v1`": lambda game: turn_env(game, canonical=True, reward="score"),
    "PettingZoo Parallel loop, `-v1`": parallel_env,
    "`Collector` in self-play, `canonical=True`": collector,
    "One Gymnasium env against `expert`": lambda game: learner_env(game, "expert"),
    "One Gymnasium env against `grandmaster`": lambda game: learner_env(game, "grandmaster"),
    "`make_vec` against `expert`": lambda game: vector_env(game, "expert"),
    "The same with `canonical=True`": lambda game: vector_env(game, "expert", canonical=True),
    "`make_vec` against `champion`": lambda game: vector_env(game, "champion"),
    "`make_vec` against `grandmaster`": lambda game: vector_env(game, "grandmaster"),
    "`make_vec` against a user's `events` file": vector_env_against_own_file,
    "`evaluate` of `grandmaster` against `champion`, in games": match,
    "`bot.move` of `champion`": lambda game: bot_moves(game, "champion"),
    "`bot.move` of `search`": lambda game: bot_moves(game, "search", 5),
    "Most players: `hand`": _largest(batched, "hand"),
    "Most players: `knowledge`": _largest(batched, "knowledge"),
    "Most players: playouts": _largest(playouts),
    "Only writing `hand`": lambda game: writing_only(game, "hand"),
    "Only writing `knowledge`": lambda game: writing_only(game, "knowledge"),
}
