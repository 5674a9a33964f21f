"""The README and the docs, run and held to the code."""

import importlib
import re
import shlex

import pytest
import typer
from helpers import ROOT

from parlour import envs, policies
from parlour.scripts.cli import app
from parlour.training.recipe import Recipe, asked_settings, with_defaults

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.glob("*.md"))]
# These wait for a person, a cluster or minutes of work. Other tests run them on a small scale.
ONLY_PARSED = {"train", "exploit", "serve", "play", "suite", "--ray"}


def read(page):
    return page.read_text(encoding="utf-8")


def layout_table(game):
    rules, rows = envs.Rules.of(game), {}
    for encoding in envs.ENCODINGS:
        layout = envs.layout_of(rules, encoding)
        for block in ("table", "seat"):
            for name, part in getattr(layout, block).items():
                cells = f"{block} | `{name}` | {part.start}:{part.stop}"
                owner = "all" if encoding == "hand" else f"`{encoding}`"
                rows.setdefault(cells, f"| {owner} | {cells} | {layout.meanings[name]} |")
    header = ["| Encoding | Block | Part | Position | Meaning |", "|---|---|---|---|---|"]
    return "\n".join([*header, *rows.values()])


def on_a_small_scale(code):
    code = re.sub(r"(steps=|learn\()[\d_]+", r"\g<1>512", code)
    return re.sub(r"(deals[= ])[\d_]+", r"\g<1>10", code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, cli, tmp_path):
    names, commands = {}, typer.main.get_command(app).commands
    for language, code in re.findall(r"```(\w+)\n(.*?)```", read(page), re.DOTALL):
        if language == "python":
            exec(on_a_small_scale(code), names)
        elif language == "toml":
            (tmp_path / "recipe.toml").write_text(code)
            with_defaults(asked_settings("happy_families", "recipe.toml", {}))
        elif language == "json":
            (tmp_path / "position.json").write_text(code, encoding="utf-8")
            view = envs.read_position(code)
            policies.load("champion", view.rules.game).move(view)
        for line in re.findall(r"^parlour (.*)", on_a_small_scale(code), re.MULTILINE):
            words = shlex.split(line, comments=True)
            if ONLY_PARSED.intersection(words):
                commands[words[0]].make_context(words[0], words[1:])
            else:
                result = cli(*words)
                assert not result.code, result.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target).lower(), re.MULTILINE)
            assert anchor in [heading.replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_games_page_has_its_true_layout_and_every_option(game):
    page = read(DOCS / f"{game}.md")
    assert layout_table(game) in page
    assert [name for name in envs.Rules.of(game).spec.options if f"| `{name}` |" not in page] == []


def test_every_recipe_key_is_explained():
    page = read(DOCS / "training.md")
    assert [key for key in Recipe.model_fields if f"`{key}`" not in page] == []


@pytest.mark.parametrize("package", ["envs", "policies", "evaluation", "training", "frontends"])
def test_every_public_name_exists_and_is_in_the_reference(package):
    module = importlib.import_module(f"parlour.{package}")
    for name in module.__all__:
        assert getattr(module, name)
        assert re.search(rf"`{name}\b", read(DOCS / "api.md")), name
