"""A hook sees a library whether it is imported before or after the hook is set."""

import importlib
import importlib.util
import sys

import pytest
from opwright._libraries import imports


@pytest.fixture
def library(tmp_path, monkeypatch):
    (tmp_path / "a_library.py").write_text("value = 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(imports, "_hooks", dict(imports._hooks))
    yield "a_library"
    del sys.modules["a_library"]


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_hook_runs_once_on_the_finished_module(library, is_imported):
    seen = []
    if is_imported:
        importlib.import_module(library)
    imports.when_imported(library, lambda module: seen.append(module.value))
    assert importlib.util.find_spec(library).loader.get_source(library) == "value = 1"
    assert seen == [1] * is_imported and (library in sys.modules) == is_imported
    module = importlib.import_module(library)
    assert seen == [1]
    assert type(module.__loader__) is type(module.__spec__.loader) is type(imports.__loader__)
