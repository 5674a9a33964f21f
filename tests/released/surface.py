"""All that a program can call: public names with their members and arguments, and flags."""

import dataclasses
import importlib
import inspect

import typer

from parlour.scripts.cli import app

PACKAGES = ("envs", "policies", "evaluation", "training", "frontends")


def arguments(function):
    """Each argument's name, marked `*` if only a keyword can give it and `?` if it is optional."""
    marks = {"KEYWORD_ONLY": "*", "VAR_KEYWORD": "**", "VAR_POSITIONAL": "..."}
    return [
        marks.get(found.kind.name, "") + name + "?" * (found.default is not found.empty)
        for name, found in inspect.signature(function).parameters.items()
    ]


def members(kind):
    homes = "parlour", "stable_baselines3"
    ours = [base for base in kind.__mro__ if base.__module__.startswith(homes)]
    names = {name for base in ours for name in vars(base)}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    return sorted(name for name in names if name == "__init__" or not name.startswith("_"))


def names():
    found = {}
    for package in PACKAGES:
        module = importlib.import_module(f"parlour.{package}")
        for name in module.__all__:
            value = getattr(module, name)
            parts = {name: value}
            if inspect.isclass(value):
                parts |= {f"{name}.{part}": getattr(value, part, None) for part in members(value)}
            for path, part in parts.items():
                called = inspect.isfunction(part) or inspect.ismethod(part)
                found[f"{package}.{path}"] = arguments(part) if called else []
    return found


def flags():
    return {
        name: [flag for option in command.params for flag in option.opts if flag[0] == "-"]
        for name, command in typer.main.get_command(app).commands.items()
    }
