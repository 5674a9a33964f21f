"""A policy whose probabilities the learner copies. It reads the games in its own encoding."""

import contextlib
from collections.abc import Sequence

from parlour.envs import Batch, Layout, ParlourError, Rules, lineup
from parlour.envs.engine.records import Array
from parlour.policies.bots import Bot, probabilities
from parlour.policies.loading import load_for


class Teacher:
    """`tables` are those that the policy fits, among some of one size and deck."""

    _bot: Bot

    def __init__(self, policy: str | None, tables: Sequence[Rules], seed: int) -> None:
        self.tables: list[Rules] = []
        for rules in tables if policy else ():
            with contextlib.suppress(ParlourError):
                self._bot = load_for(self._bot if self.tables else policy, rules, seed)
                self.tables.append(rules)

    def needs_events(self, layout: Layout) -> bool:
        """Whether it reads more of the log than a learner with this layout does."""
        if not self.tables or not lineup.needs_events(self._bot):
            return False
        if lineup.has_memory(self._bot) or not lineup.acts_in_batches(self._bot):
            return True
        return lineup.layout_for(self._bot, self.tables[0]).history_length > layout.history_length

    def probabilities(self, batch: Batch, rows: Array) -> Array:
        return probabilities(self._bot, batch, rows)
