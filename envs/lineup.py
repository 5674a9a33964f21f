"""TEMPORARY: see parlour.policies.seating."""

import importlib
from typing import Any

_OLD = {
    "has_memory": lambda bot: bot.has_memory,
    "layout_for": lambda bot, rules: bot.at(rules).layout,
    "choose": lambda bot, batch, rows: bot.choose(batch, rows)[0],
}


def __getattr__(name: str) -> Any:
    return _OLD.get(name) or getattr(importlib.import_module("parlour.policies.seating"), name)
