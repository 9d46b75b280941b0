"""What import-linter does not see: cycles within a folder, and how many files lie loose."""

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


def test_no_modules_import_each_other_in_a_cycle(imports):
    assert set(TopologicalSorter(imports).static_order()) == set(imports)


@pytest.mark.parametrize("folder", ["tui", "supervisor"])
def test_a_top_folder_has_few_loose_files(folder):
    assert len([each for each in (ROOT / folder).glob("[!.]*") if each.is_file()]) <= 12
