"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from importlib.util import find_spec, resolve_name
from pathlib import Path

import pytest

PACKAGES = ("rbridge", "rbridge_native", "rbridge_r")


def sources(package):
    """Yield each module's name, the package that it lies in, and its syntax tree."""
    root = Path(find_spec(package).origin).parent
    for file in root.rglob("*.py"):
        parts = [package, *file.relative_to(root).with_suffix("").parts]
        name = ".".join(parts).removesuffix(".__init__")
        yield name, ".".join(parts[:-1]), ast.parse(file.read_bytes())


def imported(nodes, package):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("rbridge", {"numba", "llvmlite", "rpy2", "rbridge_native", "rbridge_r"}),
        ("rbridge_native", {"rpy2", "rbridge_r"}),
        ("rbridge_r", {"numba", "llvmlite", "rbridge_native"}),
    ],
)
def test_no_package_imports_another_backend_even_lazily(package, forbidden):
    for name, parent, tree in sources(package):
        roots = {each.partition(".")[0] for each in imported(ast.walk(tree), parent)}
        assert not roots & forbidden, name


def test_modules_form_no_cycle_as_they_load():
    modules = {name: rest for package in PACKAGES for name, *rest in sources(package)}
    graph = {}
    for name, (parent, tree) in modules.items():
        wanted = imported(tree.body, parent)
        graph[name] = {each if each in modules else each.rpartition(".")[0] for each in wanted}
    order = list(TopologicalSorter(graph).static_order())  # raises on a cycle, and names it
    assert order.index("rbridge.problem") < order.index("rbridge.fit")
