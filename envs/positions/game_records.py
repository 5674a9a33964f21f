"""Whole games as JSON: the rules, the deal and the moves, which determine everything else."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from parlour.core.errors import ParlourError, quote, tidy_keys
from parlour.core.files import (
    MEGABYTE,
    FileKind,
    PathLike,
    first_problem,
    parse_json,
    read_bytes,
)
from parlour.envs.game import Game
from parlour.envs.spec.rules import Rules

MOST_BYTES = 50 * MEGABYTE
RECORD = FileKind("a game record", rb'"deck"\s*:.*"moves"\s*:|"moves"\s*:.*"deck"\s*:')


class _Record(BaseModel):
    version: Literal[1]
    game: str
    players: int
    rules: dict[str, Any]
    illegal: str
    seed: int
    dealer: int
    deck: list[str]
    scores: list[int]
    moves: Annotated[list[dict[str, Any]], Field(fail_fast=True)]


def record_of(game: Game) -> dict[str, Any]:
    """Return a game's rules, deal and moves so far, as JSON. This includes every hidden card."""
    (deck, dealer), rules = game.first_deal, game.rules
    heading = {"version": 1, "game": rules.game, "players": rules.players, "rules": rules.changed}
    deal = {"illegal": game.illegal, "seed": game.seed, "dealer": dealer, "deck": deck}
    play = {"scores": game.scores, "moves": game.moves}
    return _Record.model_validate(heading | deal | play).model_dump()


def save_record(game: Game, path: PathLike) -> None:
    """Write `record_of(game)` to a JSON file, atomically. Only a game record is overwritten."""
    RECORD.write(path, json.dumps(record_of(game), ensure_ascii=False).encode() + b"\n")


def load_record(path: PathLike) -> Game:
    """Replay a file that `save_record` wrote, check its scores, and return the game."""
    label = f"record {quote(str(path))}"
    fields = parse_json(read_bytes(path, "record", MOST_BYTES), label)
    try:
        record = _Record.model_validate(tidy_keys(fields, _Record.model_fields))
        rules = Rules.of(record.game, record.players, **record.rules)
        game = Game(rules, record.seed, record.deck, record.dealer, record.illegal)
    except ValidationError as error:
        raise ParlourError(f"{label}: {first_problem(error)}") from None
    except ParlourError as error:
        raise ParlourError(f"{label}: {error}") from None
    for index, move in enumerate(record.moves):
        try:
            game.play(move)
        except ParlourError as error:
            raise ParlourError(f"{label}: moves[{index}]: {error}") from None
    if game.scores != record.scores:
        raise ParlourError(
            f"{label}: its moves lead to the scores {game.scores}, not {quote(record.scores)}"
        )
    return game


def stages(game: Game) -> Iterator[Game]:
    """Replay a game in one new `Game`, and yield that object after the deal and each move."""
    again = Game(game.rules, game.seed, *game.first_deal, game.illegal)
    yield again
    for move in game.moves:
        again.play(move)
        yield again
