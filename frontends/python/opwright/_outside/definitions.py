"""Defines an outside crate's ops in PyTorch, or adopts the definitions that the program gives."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.library import Library

from .. import _bridge, _private
from .._private import library, patches
from . import cpu, fake, gradient
from .entry import ENTRIES, Entry

# Registrations last as long as their library.
_libraries: list[Library] = []
# The ops that have our definition, and those that still have our kernel for the CPU.
_defined: set[str] = set()
_cpu_kernels: dict[str, Library] = {}


def check(entries: Sequence[Entry]) -> None:
    """Refuses a definition that the program has already given, if it does not fit."""
    for entry in entries:
        if (schema := library.schema_if_defined(entry.name)) is None:
            continue
        _require_schema(entry, schema, ImportError)
        if _private.has_kernel(entry.name, "CompositeImplicitAutograd"):
            raise ImportError(f"PyTorch expands {entry.name}, so its entry would never be used.")


def register(entries: Sequence[Entry]) -> None:
    ENTRIES.update((entry.name, entry) for entry in entries)
    for entry in entries:
        if library.schema_if_defined(entry.name) is None:
            _define(entry)
        _bridge.route(entry.name, "core")
        _complete(entry.name)
    patches.wrap(Library, "define", _define_once)
    library.after_each_custom_op(_complete)


def _require_schema(entry: Entry, schema: str, error: type[Exception]) -> None:
    if not library.is_same_signature(schema, entry.schema):
        raise error(
            f"The program and the registry disagree on the schema of {entry.name}.\n"
            f"  The program has  {schema[schema.index('(') :]}\n"
            f"  The registry has {entry.schema[entry.schema.index('(') :]}"
        )


def _new_library(entry: Entry) -> Library:
    _libraries.append(Library(entry.name.partition("::")[0], "FRAGMENT"))
    return _libraries[-1]


def _define(entry: Entry) -> None:
    tags = [torch.Tag.pt2_compliant_tag, *[torch.Tag.nondeterministic_seeded] * entry.draws]
    signature = entry.schema[entry.schema.index("(") :]
    torch.library.define(entry.name, signature, lib=_new_library(entry), tags=tags)
    library.track_views(_libraries[-1], entry.op)
    _defined.add(entry.name)
    # Under this key it also takes a call with no tensor, and gives way to any kernel for the CPU.
    _cpu_kernels[entry.name] = _new_library(entry)
    kernel = functools.partial(cpu.call_on_device, entry)
    _cpu_kernels[entry.name].impl(entry.name, kernel, "CompositeExplicitAutograd")


def _define_once(
    define: Callable[..., Any], self: Library, schema: str, *rest: Any, **keywords: Any
) -> Any:
    """Lets the program define an op after the import. It then brings its own kernel for the CPU."""
    name = schema.partition("(")[0].strip().removeprefix(f"{self.ns}::")
    if entry := ENTRIES.get(f"{self.ns}::{name}"):
        _require_schema(entry, schema, ValueError)
        if kernels := _cpu_kernels.pop(entry.name, None):
            library.destroy(kernels)
        if entry.name in _defined:
            return name
    return define(self, schema, *rest, **keywords)


def _complete(name: str) -> None:
    """Gives the op a fake kernel and a gradient, where the program has given none."""
    if not (entry := ENTRIES.get(name)):
        return
    with _private.replacing_kernels():
        library.fake_by_default(name, functools.partial(fake.results, entry), _new_library(entry))
        keys = ["AutogradPrivateUse1"] if entry.backward else []
        keys += [] if library.has_fixed_gradient(name) and name not in _defined else ["Autograd"]
        for key in keys:
            kernel = functools.partial(gradient.call, entry, key == "Autograd")
            _libraries[-1].impl(name, kernel, key, with_keyset=True)
