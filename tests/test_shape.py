"""The shape of the source, where import-linter does not hold it."""

import graphlib

import grimp

FOLDERS = ("core", "envs", "evaluation", "frontends", "policies", "scripts", "training")


def test_no_module_imports_itself_through_others():
    """Packages count too, as do imports inside functions and under TYPE_CHECKING."""
    graph = grimp.build_graph(*(f"parlour.{name}" for name in FOLDERS), cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 100
