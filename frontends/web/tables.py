"""The web table's routes. The game stays here, and the browser gets only its own seat's view."""

import dataclasses
import secrets
import threading
from collections.abc import Callable
from typing import Annotated, Any

from cachetools import TTLCache
from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, Response
from pydantic import Field

from parlour.envs import GAMES, ParlourError, Rules, record_of
from parlour.envs.files import PathLike
from parlour.envs.games.asking.deck import TRADES
from parlour.envs.rules import PLAYERS
from parlour.frontends.hosted_game import Sitting
from parlour.frontends.service.queues import WorkQueue
from parlour.frontends.service.requests import Body, parse_body, read_body
from parlour.frontends.service.roster import Roster

MOST_TABLES, IDLE_SECONDS, MOST_EVENTS_SENT = 200, 2 * 3600, 60


class NewTable(Body):
    game: str
    players: int = 4
    rules: dict[str, Any] = Field(default_factory=dict)
    opponents: Annotated[
        list[str],
        Field(max_length=8, description="A policy for each bot; one for every seat to watch"),
    ]
    seed: int | None = None


class Turn(Body):
    move: Annotated[
        dict[str, Any] | None, Field(description="Yours; leave it out to let a bot move")
    ] = None
    seen: Annotated[int, Field(ge=0, description="How many events you have had")] = 0


def table_routes(roster: Roster, searches: WorkQueue, file: PathLike | None) -> APIRouter:
    router = APIRouter(prefix="/table-api", include_in_schema=False)
    tables: TTLCache[str, tuple[Sitting, threading.Lock]] = TTLCache(MOST_TABLES, IDLE_SECONDS)

    async def at_table(key: str, work: Callable[[Sitting], Any]) -> Any:
        if key not in tables:
            raise HTTPException(404, "this table has closed")
        sitting, lock = tables[key] = tables[key]  # Storing it again renews its time.

        def locked() -> Any:
            with lock:
                return work(sitting)

        return await run_in_threadpool(locked)

    @router.get("/games")
    async def games() -> dict[str, Any]:
        return {
            game: {
                "title": title,
                "players": list(PLAYERS),
                "families": Rules.of(game).deck.families,
                "roles": Rules.of(game).deck.roles,
                "trades": TRADES,
            }
            for game, title in GAMES.items()
        }

    @router.post("/tables")
    async def open_table(request: Request) -> dict[str, Any]:
        asked = parse_body(request, await read_body(request, 20_000), NewTable)
        rules = Rules.of(asked.game, asked.players, **asked.rules)
        if len(asked.opponents) not in (rules.players - 1, rules.players):
            raise ParlourError(
                f"opponents needs {rules.players - 1} policies, or {rules.players} to watch"
            )
        policies = [None, *(roster[name] for name in asked.opponents)][-rules.players :]
        key = secrets.token_urlsafe(16)
        tables[key] = (
            await run_in_threadpool(Sitting, rules, policies, asked.seed),
            threading.Lock(),
        )
        return {"id": key}

    @router.get("/tables/{key}")
    async def look(key: str) -> Any:
        return await at_table(key, lambda sitting: _state(sitting, 0))

    @router.post("/tables/{key}/turn")
    async def take_turn(key: str, request: Request) -> Any:
        asked = parse_body(request, await read_body(request, 20_000), Turn)

        def turn(sitting: Sitting) -> dict[str, Any]:
            if asked.move is None:
                sitting.advance()
            else:
                sitting.play(asked.move)
            return _state(sitting, asked.seen)

        return await at_table(key, turn)

    @router.get("/tables/{key}/hint")
    async def hint(key: str) -> Any:
        return await at_table(key, Sitting.hint)

    @router.get("/tables/{key}/record")
    async def record(key: str) -> Response:
        saved = await at_table(key, lambda sitting: sitting.game.over and record_of(sitting.game))
        if not saved:
            raise HTTPException(
                409, "a record names every card, so it waits until the game is over"
            )
        return JSONResponse(
            saved, headers={"Content-Disposition": f'attachment; filename="{saved["game"]}.json"'}
        )

    return router


def _state(sitting: Sitting, seen: int) -> dict[str, Any]:
    game, rules = sitting.game, sitting.rules
    scene, events = game.scene(sitting.viewer), game.events(sitting.viewer)
    return {
        "game": rules.game,
        "rules": rules.changed,
        "families": rules.deck.families,
        "viewer": sitting.viewer,
        "seats": [
            {"name": name, "policy": bot and bot.name, **dataclasses.asdict(place)}
            for name, bot, place in zip(sitting.names, sitting.bots, scene.places, strict=True)
        ],
        "mover": scene.mover,
        "pile": scene.pile if rules.hand_size else None,
        "rows": scene.rows,
        "hand_number": scene.hand_number,
        "winners": scene.winners,
        "stalled": scene.stalled,
        "moves": game.legal_moves() if sitting.persons_turn else [],
        "seen": len(events),
        "events": [
            event | {"talk": sitting.talk(event)} for event in events[seen:][-MOST_EVENTS_SENT:]
        ],
    }
