"""A checked recipe as text: the whole of it as TOML, and its main settings on a few lines."""

from pathlib import Path
from typing import Any

import tomlkit

from parlour.core.errors import printable

from .layers import FITTED
from .recipe import Recipe
from .tables import NULL

_MAIN_KEYS = (
    ("network", "encoding", "canonical", "width", "init", "teacher"),
    ("opponents", "score_reward", "win_reward", "reward_function"),
    ("algo", "optimizer", "learning_rate", "games", "rollout_steps"),
    ("minutes", "steps", "seed", "device", "threads"),
)


def as_toml(recipe: Recipe) -> str:
    """A file that `--config` reads. A comment gives the source of each value."""
    lines = _lines(recipe)
    for name, stage in recipe.stages.items():
        lines += ["", f"[stages.{tomlkit.key(name).as_string()}]", *_lines(stage)]
    return "\n".join(lines) + "\n"


def summary(recipe: Recipe, folder: Path) -> str:
    stated, lines = recipe.stated(), [f"training {folder} for {recipe.main_table()}"]
    for keys in _MAIN_KEYS:
        shown = [key for key in keys if stated.get(key) is not None]
        lines.append("  " + ", ".join(f"{key} = {_toml(stated[key])}" for key in shown))
    if (source := recipe.source_of("threads")).startswith("reduced"):
        lines.append(f"  threads is {source}")
    return "\n".join(map(printable, lines))


def _lines(recipe: Recipe) -> list[str]:
    """A key with no value or no effect is commented out, because a file cannot set it."""
    asked = recipe.model_dump(mode="json")
    lines = []
    for key, value in recipe.as_run().model_dump(mode="json", exclude={"stages"}).items():
        source = printable(recipe.source_of(key) if value == asked[key] else FITTED)
        if key == "network" and key not in recipe.model_fields_set:
            lines.append('network = "<module>"  # pass your module to train again')
        elif value is None:
            lines.append(f"# {key} is not set")
        else:
            prefix = "" if key in recipe.model_fields_set else "# "
            text = _toml(value, multiline=key == "tables" and not prefix)
            lines.append(f"{prefix}{key} = {text}  # {source}")
    return lines


def _toml(value: Any, multiline: bool = False) -> str:
    return _item(value).multiline(True).as_string() if multiline else _item(value).as_string()


def _item(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _item(entry) for key, entry in value.items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array
    return tomlkit.item(NULL if value is None else value)
