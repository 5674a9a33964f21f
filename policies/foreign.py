"""A user's own bot, given the whole interface of ours."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from parlour.envs import IllegalMove, Rules, View, lineup
from parlour.envs.engine.records import Array
from parlour.envs.errors import quote
from parlour.envs.notation import action_of

from .bots import Bot


class ForeignBot(Bot):
    def __init__(self, bot: Any, name: str, rules: Rules, seed: int) -> None:
        self.bot = bot
        super().__init__(name, rules, seed)
        if lineup.acts_in_batches(bot):
            self.encoding, self.act = bot.encoding, bot.act
            self.history_length = lineup.layout_for(bot, rules).history_length

    def reseed(self, seed: int) -> None:
        lineup.reseed(self.bot, seed)

    def move(self, position: Mapping[str, Any] | View) -> dict[str, Any]:
        if isinstance(position, View) or not hasattr(self.bot, "move"):
            return super().move(position)
        return self.bot.move(position)

    def weigh(self, view: View) -> tuple[int, Array]:
        if lineup.acts_in_batches(self.bot):
            seen = view.observe(lineup.layout_for(self.bot, view.rules))
            action = int(self.bot.act(seen[None], view.mask[None])[0])
        else:
            action = action_of(view.rules, view.seat, self.bot.move(view.position))
        if not 0 <= action < len(view.mask) or not view.mask[action]:
            raise IllegalMove(f"policy {quote(self.name)} chose an illegal move")
        return action, (np.arange(len(view.mask)) == action).astype(float)
