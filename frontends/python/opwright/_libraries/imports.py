"""Adapts an optional library when the program imports it, so that opwright never has to."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .._private import patches

Hook = Callable[[Any], None]

_hooks: dict[str, list[Hook]] = {}


def when_imported(name: str, hook: Hook) -> None:
    """Calls `hook` with the module `name`: now if it is imported, or else as soon as it is.

    The packages above that module may then still be half imported.
    """
    _hooks.setdefault(name, []).append(hook)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    if (module := sys.modules.get(name)) is not None:
        hook(module)


def wrap(module: str, path: str, patch: Callable[..., Any]) -> None:
    """`patches.wrap` for a function or a method, such as `Trainer.train`, of an optional library.

    A version of the library that lacks it is left alone, so that it still imports.
    """

    def install(owner: Any) -> None:
        *classes, name = path.split(".")
        for each in classes:
            owner = getattr(owner, each, None)
        if hasattr(owner, name):
            patches.wrap(owner, name, patch)

    when_imported(module, install)


def rebind(usual: object, replacement: object, spared: tuple[str, ...] = ()) -> None:
    """Replaces `usual` in each module that imported it, unless its name starts with `spared`."""
    for name, module in list(sys.modules.items()):
        # A lazy module would load itself if it were asked for its `__dict__` in the usual way.
        if issubclass(type(module), ModuleType) and not name.startswith(spared):
            names = object.__getattribute__(module, "__dict__")
            names.update({key: replacement for key, value in list(names.items()) if value is usual})


class _Finder:
    """Leaves the search to the finders after it, and only wraps the loader that they give."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _hooks:
            return None
        for finder in sys.meta_path[sys.meta_path.index(_Finder) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if spec.loader is not None:
                    loader: Any = _Loader(spec)
                    spec.loader = loader
                return spec
        return None


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        for hook in _hooks[self._spec.name]:
            # A module may put another object in its own place.
            hook(sys.modules.get(self._spec.name, module))
