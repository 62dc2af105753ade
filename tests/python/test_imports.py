"""The package's modules import each other without a cycle."""

import ast
import graphlib
import importlib.util

from command import ROOT

SOURCE = ROOT / "frontends/python"
FILES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.glob("opwright/**/*.py")
}


def imported(module, tree):
    """The package's modules that `tree`, which is part of `module`, imports."""
    package = module if FILES[module].name == "__init__.py" else module.rpartition(".")[0]
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            members = (f"{base}.{each.name}" for each in node.names)
            names |= {member if member in FILES else base for member in members}
    return names & FILES.keys()


def parsed():
    return {module: ast.parse(path.read_text()) for module, path in FILES.items()}


def test_the_imports_have_no_cycle():
    edges = {module: imported(module, tree) for module, tree in parsed().items()}
    assert "opwright._compiler" in edges["opwright._setup"]
    graphlib.TopologicalSorter(edges).prepare()


def test_no_function_imports_a_module_of_the_package():
    inner = [
        (module, node.name)
        for module, tree in parsed().items()
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef) and imported(module, node)
    ]
    assert inner == []
