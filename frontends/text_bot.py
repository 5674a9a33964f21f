"""A language model as a bot."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np

from parlour.core.errors import quote, whole
from parlour.envs import Batch, IllegalMove, ParlourError, Rules, View, layout_of, read_position
from parlour.envs.engine.encoding import EVENT_WIDTH
from parlour.envs.engine.log import FOUL
from parlour.envs.engine.records import Array
from parlour.policies.policy import NO_MOVE, Bot, Decision, State
from parlour.policies.user_bots import blaming

from .games import narrator_of
from .prompts import how_to_answer, prompt
from .replies import MOST_READ, parse_move

MOST_RETRIES, MOST_WORKERS = 100, 1024
MOST_ROUNDS_OF_FOULS = 10


class TextBot(Bot):
    """A bot made from any function from chat messages to text. It plays under any rules.

    Each move is a new conversation, which opens with `prompt(position)`. It is not asked for a
    forced move. In a match, its illegal moves are forfeited unless `illegal="raise"` is given.

    Args:
        reply: Takes a list of `{"role": ..., "content": ...}`, and returns the model's text.
        retries: How many times the model is asked again after an unclear or illegal reply. After
            that, the move counts as illegal.
        workers: The maximum number of concurrent calls of `reply`, each in a thread and for a
            different game. With 1, they are made in the caller's thread.
        name: Its name in results.
    """

    reads_positions = is_slow = True
    illegal = "forfeit"

    def __init__(
        self,
        reply: Callable[[list[dict[str, str]]], str | None],
        retries: int = 2,
        workers: int = 8,
        *,
        name: str = "TextBot",
    ) -> None:
        if not callable(reply):
            raise ParlourError(f"reply must be a function of the messages, not {quote(reply)}")
        super().__init__(str(name), None, 0)  # type: ignore[arg-type]  # See `for_rules`.
        self.reply = reply
        self.retries = whole("retries", retries, 0, MOST_RETRIES)
        self.workers = whole("workers", workers, 1, MOST_WORKERS)

    def check_fits(self, rules: Rules) -> None:
        """Raise `ParlourError` unless these rules can be described in words."""
        narrator_of(rules)

    def decide(self, view: View) -> Decision:
        """Ask the model about one position. If the retries run out, raise `IllegalMove`."""
        return Decision.certain(self._ask(view, threading.Event()), view.rules)

    def choose(self, batch: Batch, rows: Array, state: State = None) -> tuple[Array, State]:
        """Ask the model about many games concurrently. A forfeited move is `NO_MOVE`."""
        stopped = threading.Event()

        def action_at(view: View) -> int:
            try:
                return self._ask(view, stopped)
            except IllegalMove:
                if self.illegal == "forfeit":
                    return NO_MOVE
                raise

        batch._check_plain_order()
        actions, asked = np.full(len(rows), NO_MOVE), ~_only_fouls_lately(batch, rows)
        views = list(map(read_position, batch.positions(rows[asked])))
        if self.workers == 1:
            actions[asked] = list(map(action_at, views))
            return actions, None
        pool = ThreadPoolExecutor(self.workers)
        try:
            calls = [pool.submit(action_at, view) for view in views]
            for call in as_completed(calls):
                call.result()  # The first failure ends the wait.
            actions[asked] = [call.result() for call in calls]
            return actions, None
        finally:  # Calls cost money: after a failure or Ctrl-C, no more are started.
            stopped.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def _ask(self, view: View, stopped: threading.Event) -> int:
        if len(legal := view.mask.nonzero()[0]) == 1:
            return int(legal[0])
        messages = [{"role": "user", "content": prompt(view)}]
        while True:
            text = self._reply_to(messages)
            try:
                return view.rules.action_of(parse_move(view, text), view.seat)
            except IllegalMove as error:
                if len(messages) > 2 * self.retries or stopped.is_set():
                    raise
                correction = f"That did not work: {error}.\n{how_to_answer(view)}"
            # Some servers refuse an empty message, and a runaway reply would fill the context.
            messages.append({"role": "assistant", "content": text[-MOST_READ:].strip() or "..."})
            messages.append({"role": "user", "content": correction})

    def _reply_to(self, messages: list[dict[str, str]]) -> str:
        with blaming(self.name):
            text = self.reply([dict(message) for message in messages])
            if not isinstance(text, str | None):  # Chat APIs give None for a refusal.
                raise ParlourError(f"reply must return the model's text, not {quote(text)}")
        return text or ""


def _only_fouls_lately(batch: Batch, rows: Array) -> Array:
    """Whether every seat has done nothing but foul for `MOST_ROUNDS_OF_FOULS` rounds.

    Such a game would go on to the stall limit, which takes thousands of calls of the model.
    """
    layout = layout_of(batch.rules, "events", MOST_ROUNDS_OF_FOULS * batch.rules.players)
    kinds = layout.split(batch.observe(rows, layout)[0])["events"][:, ::EVENT_WIDTH]
    return np.all(kinds == FOUL + 1, axis=1)
