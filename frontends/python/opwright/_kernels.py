"""Registers each op's kernel. PyTorch's default kernels may read memory, so all are overridden."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from opwright_core import _native

from . import _bridge, _private
from ._private import patches

Function = TypeVar("Function", bound=Callable[..., Any])


def _is_sparse(kernel: str) -> bool:
    """Such a kernel takes only the calls that have a sparse tensor."""
    return kernel.startswith("sparse_")


# The ops that are about storages and transfers, and not about values.
_BRIDGE_KERNELS = {
    name: kernel for name, kernel in _native.bridge_kernels().items() if not _is_sparse(kernel)
}

# Registrations last as long as their library.
_libraries: dict[str, torch.library.Library] = {}
_decomposed: set[str] = set()


def register() -> None:
    # A kernel for a composite op would take its gradient away.
    kernels = dict.fromkeys(_native.non_composite_ops(), "core") | _BRIDGE_KERNELS
    for name, kernel in (*kernels.items(), *_sparse_kernels()):
        _bridge.route(name, kernel)
    for name in _native.autocast_ops():
        _bridge.route(name, "autocast")


def _sparse_kernels() -> Iterator[tuple[str, str]]:
    """PyTorch's own code for each op that has any, unless the registry names another kernel."""
    named = _native.bridge_kernels()
    for name in _native.non_composite_ops():
        if _private.has_kernel(name, "SparseCPU"):
            yield name, named[name] if _is_sparse(named.get(name, "")) else "sparse"
        if _private.has_kernel(name, "SparseCsrCPU"):
            yield name, "compressed"
    for name in _private.op_names():
        if name.startswith("c10d::") and _private.has_kernel(name, "SparseCPU"):
            yield name, "sparse_collective"


@functools.cache
def claim_custom_ops() -> None:
    patches.for_each_custom_op(_claim)


def _claim(name: str) -> None:
    """A `custom_op` that names no device is written for the CPU, and may well call NumPy."""
    if not _private.has_kernel(name, "PrivateUse1"):
        _bridge.route(name, "core")


def bypasses_registry(name: str) -> bool:
    """Whether the op is about storages, or has a kernel in Python."""
    return _BRIDGE_KERNELS.get(name) not in (None, "dense_only", "whole") or name in _decomposed


def implement(name: str, function: Callable[..., Any], key: str = "PrivateUse1") -> None:
    namespace, _, op = name.partition("::")
    if namespace not in _libraries:
        _libraries[namespace] = torch.library.Library(namespace, "IMPL")
    with _private.replacing_kernels():
        _libraries[namespace].impl(op, function, key, allow_override=True)


def decomposition(op: Any) -> Callable[[Function], Function]:
    """Keeps `op` on XLA, by computing it on the device with the decorated function.

    `op` is a `custom_op`, an op of `torch.ops`, or a name such as `"mylib::swish"`. The function
    takes the op's arguments. The op keeps its own gradient, and its kernel on the CPU.
    """
    name = _private.overload_of(op).name()
    if _private.has_kernel(name, "CompositeImplicitAutograd"):
        raise ValueError(
            f"PyTorch expands {name} into other ops, and a kernel would take its gradient away. "
            "Decompose those ops."
        )

    def register_for_op(function: Function) -> Function:
        implement(name, function)
        _decomposed.add(name)
        return function

    return register_for_op
