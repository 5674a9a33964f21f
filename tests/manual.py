"""Running the code blocks of a page of the manual, on a small scale."""

import re
import shlex
from pathlib import Path

import typer

from parlour import envs, policies
from parlour.scripts.cli import app
from parlour.training.layers import asked_settings, with_defaults

# These wait for a person, a cluster or minutes of work. Other tests run them on a small scale.
ONLY_PARSED = {"train", "exploit", "serve", "play", "suite", "--ray"}


def on_a_small_scale(code):
    code = re.sub(r"(steps=|learn\()[\d_]+", r"\g<1>512", code)
    return re.sub(r"(deals[= ])[\d_]+", r"\g<1>10", code)


def run_page(text, cli, only_parsed=ONLY_PARSED):
    names, commands = {"__name__": "page"}, typer.main.get_command(app).commands
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(on_a_small_scale(code), names)
        elif language == "toml":
            Path("recipe.toml").write_text(code)
            with_defaults(asked_settings("happy_families", "recipe.toml", {}))
        elif language == "json":
            Path("position.json").write_text(code, encoding="utf-8")
            view = envs.read_position(code)
            policies.load("champion", view.rules.game).move(view)
        for line in re.findall(r"^parlour (.*)", on_a_small_scale(code), re.MULTILINE):
            words = shlex.split(re.sub(r"--minutes \d+", "--steps 512", line), comments=True)
            if only_parsed.intersection(words):
                commands[words[0]].make_context(words[0], words[1:])
            else:
                result = cli(*words)
                assert not result.code, result.err
