"""Asking any kind of bot for its moves in some rows of a batch."""

from typing import Any

import numpy as np

from .batch import Batch
from .engine.records import Array
from .errors import ParlourError, quote
from .layout import HISTORY_LENGTH, Layout, layout_of
from .notation import action_of
from .rules import Rules

VIEW = "view"
"""The `encoding` of bots that read compiled views, as `Batch.views` gives them."""


def acts_in_batches(bot: Any) -> bool:
    return hasattr(bot, "encoding") and callable(getattr(bot, "act", None))


def check_bot(bot: Any) -> None:
    if not acts_in_batches(bot) and not callable(getattr(bot, "move", None)):
        raise ParlourError(
            f"{quote(bot)} is not a bot: it needs move(position), "
            "or encoding and act(observations, masks)"
        )


def layout_for(bot: Any, rules: Rules) -> Layout:
    return layout_of(rules, bot.encoding, getattr(bot, "history_length", HISTORY_LENGTH))


def needs_events(bot: Any) -> bool:
    """Whether a batch must keep whole logs to seat this bot."""
    return not acts_in_batches(bot) or bot.encoding == "history"


def reseed(bot: Any, seed: int) -> None:
    if callable(getattr(bot, "reseed", None)):
        bot.reseed(seed)


def choose(bot: Any, batch: Batch, rows: Array) -> Array:
    """The bot's actions for the movers of those rows. They are legal, or this raises."""
    if not acts_in_batches(bot):
        seats = batch.last.seat[rows].tolist()
        moves = map(bot.move, batch.positions(rows))
        actions = np.array(
            [action_of(batch.rules, *pair) for pair in zip(seats, moves, strict=True)]
        )
    elif bot.encoding == VIEW:
        actions = bot.act(batch.views(rows), batch.last.action_mask[rows])
    else:
        actions = bot.act(*batch.observe(rows, layout_for(bot, batch.rules)))
    actions = np.asarray(actions)
    batch.check(actions, rows)
    return actions
