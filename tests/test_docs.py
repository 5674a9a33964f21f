"""The README and the docs, run and held to the code."""

import importlib
import inspect
import re
from types import FunctionType

import own_games
import pytest
from helpers import ROOT
from manual import ONLY_PARSED, run_page

from parlour import envs
from parlour.training.recipe import Recipe

DOCS = ROOT / "docs"
REFERENCE = DOCS / "reference"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.rglob("*.md"))]
PACKAGES = ["envs", "policies", "evaluation", "training", "frontends"]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, cli):
    trains = {"train"} if page.stem == "tutorial" else set()  # The rest of it plays that policy.
    with own_games.restored():
        run_page(read(page), cli, ONLY_PARSED - trains)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target).lower(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_games_page_has_its_true_layout_and_every_option(game):
    page = read(REFERENCE / f"{game}.md")
    assert layout_table(game) in page
    assert [name for name in envs.Rules.of(game).spec.options if f"| `{name}` |" not in page] == []


def test_every_recipe_key_is_explained():
    page = read(REFERENCE / "recipes.md")
    assert [key for key in Recipe.model_fields if f"`{key}`" not in page] == []


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_name_exists_and_is_in_the_reference(package):
    module = importlib.import_module(f"parlour.{package}")
    for name in module.__all__:
        assert getattr(module, name)
        assert re.search(rf"`{name}\b", read(REFERENCE / "api.md")), name


def public_parts(name, value):
    yield name, value
    if inspect.isclass(value):
        theirs = [base for base in value.__mro__ if not base.__module__.startswith("parlour")]
        for member, part in vars(value).items():
            part = getattr(part, "__func__", part)
            ours = not any(member in vars(base) for base in theirs)  # A framework documents those.
            if ours and not member.startswith("_") and isinstance(part, FunctionType | property):
                yield f"{name}.{member}", part


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_function_has_a_docstring(package):
    module = importlib.import_module(f"parlour.{package}")
    called = (name for name in module.__all__ if callable(getattr(module, name)))
    parts = (part for name in called for part in public_parts(name, getattr(module, name)))
    assert [name for name, part in parts if not inspect.getdoc(part)] == []
