"""The shape of the source, read from its import statements wherever they stand."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["tui", "supervisor", "recovery"]


@pytest.fixture(scope="module")
def imports():
    """Each of Heeler's modules, with those of them that it imports."""
    files = {
        ".".join(["heeler", *file.relative_to(ROOT).with_suffix("").parts]): file
        for layer in LAYERS
        for file in (ROOT / layer).rglob("*.py")
    }
    modules = {name.removesuffix(".__init__") for name in files}

    def imported(name):
        for node in ast.walk(ast.parse(files[name].read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name(
                    "." * node.level + (node.module or ""), name.rpartition(".")[0]
                )
                for alias in node.names:
                    yield member if (member := f"{source}.{alias.name}") in modules else source

    found = {name.removesuffix(".__init__"): set(imported(name)) & modules for name in files}
    assert "heeler.recovery.errors" in found["heeler.tui.cli.program"]
    return found


def test_imports_run_from_tui_to_supervisor_to_recovery(imports):
    def layer(module):
        return LAYERS.index(module.split(".")[1])

    backwards = [(a, b) for a, others in imports.items() for b in others if layer(b) < layer(a)]
    assert backwards == []


def test_no_modules_import_each_other_in_a_cycle(imports):
    assert set(TopologicalSorter(imports).static_order()) == set(imports)
