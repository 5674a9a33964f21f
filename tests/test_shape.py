"""The shape of the source, where import-linter does not hold it."""

import graphlib

import grimp
from helpers import ROOT

FOLDERS = ("core", "envs", "evaluation", "frontends", "policies", "scripts", "training")


def test_no_module_imports_itself_through_others():
    """Packages count too, as do imports inside functions and under TYPE_CHECKING."""
    graph = grimp.build_graph(*(f"parlour.{name}" for name in FOLDERS), cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 100


def test_no_folder_has_more_than_14_modules():
    modules = [path for name in FOLDERS for path in (ROOT / name).rglob("*.[pj][ys]")]
    folders = [path.parent for path in modules if "node_modules" not in path.parts]
    assert {folder for folder in folders if folders.count(folder) > 14} == set()
