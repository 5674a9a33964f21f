"""The web table's routes. The server holds the game, and the browser gets only its seat's view."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, Response
from pydantic import Field

from parlour.core.errors import whole
from parlour.envs import ParlourError, Rules, record_of
from parlour.frontends.hosted_game import BOT_NAMES, HostedGame
from parlour.frontends.service.requests import Body, Name, WorkQueue, parse_body, read_body
from parlour.frontends.service.roster import Roster

from . import choices, reviews, states
from .store import Seating, TableStore

MOST_BYTES = 50_000
REVIEWS_KEPT = 32


class TableChoice(Body):
    game: Name
    players: int = 4
    rules: dict[str, Any] = Field(default_factory=dict)


class NewTable(TableChoice):
    opponents: Annotated[list[Name], Field(max_length=len(BOT_NAMES))]
    """A policy for each bot. To watch a game, give one for every seat."""
    seed: int | None = None


class Turn(Body):
    move: dict[str, Any] | None = None
    """The person's move. Without one, a bot moves."""
    seen: Annotated[int, Field(ge=0)] = 0
    """How many events the page has received."""
    turn: int | None = None
    """How many moves the page has seen. If the game is at another turn, the request is refused."""


class Tables:
    """Each request replays its game from the stored actions."""

    def __init__(self, roster: Roster, store: TableStore) -> None:
        self.roster, self.store = roster, store
        self.review = functools.lru_cache(REVIEWS_KEPT)(self._review)

    def open(self, asked: NewTable) -> str:
        rules = Rules.of(asked.game, asked.players, **asked.rules)
        if len(asked.opponents) not in (rules.players - 1, rules.players):
            raise ParlourError(
                f"opponents needs {rules.players - 1} policies, or {rules.players} to watch"
            )
        names = [None, *asked.opponents][-rules.players :]
        hosted = HostedGame(rules, self._policies(names), asked.seed)
        hosted.check_bots()
        return self.store.add(
            Seating(game=rules.game, rules=rules.changed, policies=names, seed=hosted.game.seed)
        )

    def load(self, key: str) -> HostedGame:
        with _reporting_damage():
            seating, actions = self.store.load(key)
            rules = Rules.of(seating.game, len(seating.policies), **seating.rules)
        policies = self._policies(seating.policies)  # The server may no longer offer one.
        with _reporting_damage():
            return HostedGame(rules, policies, seating.seed, actions)

    def load_finished(self, key: str) -> HostedGame:
        hosted = self.load(key)
        if not hosted.game.over:
            raise HTTPException(409, "this shows every card, so it is available after the game")
        return hosted

    def take_turn(self, key: str, hosted: HostedGame, asked: Turn) -> Response:
        turn = hosted.turn
        if asked.move is None:
            hosted.advance()
        else:
            hosted.play(asked.move)
        if hosted.turn > turn and not self.store.add_move(key, hosted.actions):
            raise _out_of_date()
        return JSONResponse(states.state(hosted, asked.seen))

    def _review(self, key: str) -> dict[str, Any]:
        return reviews.review(self.load_finished(key))

    def _policies(self, names: list[str | None]) -> list[Any]:
        return [None if name is None else self.roster[name] for name in names]


def _out_of_date() -> HTTPException:
    return HTTPException(409, "the game has moved on")


@contextlib.contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError):
        raise HTTPException(410, "the stored copy of this game is damaged") from None


def table_routes(roster: Roster, searches: WorkQueue, store: TableStore) -> APIRouter:
    router, tables = APIRouter(prefix="/table-api", include_in_schema=False), Tables(roster, store)

    @router.get("/games")
    def games() -> Any:
        return choices.games()

    @router.post("/preview")
    async def preview(request: Request) -> Any:
        asked = parse_body(request, await read_body(request, MOST_BYTES), TableChoice)
        return await run_in_threadpool(
            choices.preview, roster, asked.game, asked.players, asked.rules
        )

    @router.post("/tables")
    async def open_table(request: Request) -> Any:
        asked = parse_body(request, await read_body(request, MOST_BYTES), NewTable)
        return {"id": await run_in_threadpool(tables.open, asked)}

    @router.get("/tables/{key}")
    def look(key: str, seen: str = "0") -> Response:
        hosted = tables.load(key)
        return JSONResponse(
            states.state(hosted, _number("seen", seen, len(hosted.narrator.events)))
        )

    @router.get("/tables/{key}/about")
    def about(key: str) -> Any:
        return states.about(tables.load(key).rules)

    @router.get("/tables/{key}/summary")
    def summary(key: str) -> Any:
        return states.summary(tables.load(key))

    @router.post("/tables/{key}/turn")
    async def take_turn(key: str, request: Request) -> Response:
        asked = parse_body(request, await read_body(request, MOST_BYTES), Turn)
        hosted = await run_in_threadpool(tables.load, key)
        if asked.turn not in (None, hosted.turn):
            raise _out_of_date()
        work, seat = functools.partial(tables.take_turn, key, hosted, asked), hosted.game.seat
        if seat is not None and hosted.policies[seat] == "search":
            return await searches.run(request, work)
        return await run_in_threadpool(work)

    @router.get("/tables/{key}/hint")
    def hint(key: str) -> Any:
        hosted = tables.load(key)
        return hosted.hint() | {"turn": hosted.turn}

    @router.get("/tables/{key}/holders")
    def holders(key: str, turn: str = "") -> Any:
        """The page may still be animating a move, so it names the turn that it shows."""
        hosted = tables.load(key)
        if turn and (told := _number("turn", turn, hosted.turn)) < hosted.turn:
            hosted = hosted.rewound(told)
        return {"holders": hosted.holders()}

    @router.get("/tables/{key}/review")
    async def review(key: str, request: Request) -> Any:
        return await searches.run(request, functools.partial(tables.review, key))

    @router.get("/tables/{key}/review/{turn}")
    def step(key: str, turn: str) -> Any:
        hosted = tables.load_finished(key)
        return states.open_state(hosted.rewound(_number("turn", turn, hosted.turn)))

    @router.get("/tables/{key}/record")
    def record(key: str) -> Response:
        return JSONResponse(record_of(tables.load_finished(key).game))

    return router


def _number(what: str, text: str, most: int) -> int:
    """Parse a number in the URL. FastAPI's own check would not use our error format."""
    return whole(what, int(text) if text.isdecimal() and len(text) < 20 else text, 0, most)
