"""What a program can ask of the device. The modes hold for all threads."""

from collections.abc import Iterator
from contextlib import contextmanager

from opwright_core import _native

from . import _device, _private

_strict_blocks: list[None] = []
forced_to_host: list[str] = []


def sync() -> None:
    """Computes all that is pending, and waits for it. A failed check raises here."""
    _device.synchronize()


@contextmanager
def strict() -> Iterator[None]:
    """Within this, an op that would run on the host raises a `RuntimeError`."""
    _native.set_strict(True)
    _strict_blocks.append(None)
    try:
        yield
    finally:
        _strict_blocks.pop()
        _native.set_strict(bool(_strict_blocks))


def is_strict() -> bool:
    return bool(_strict_blocks)


@contextmanager
def on_host(*ops: str) -> Iterator[None]:
    """Within this, these ops take PyTorch's CPU kernel: `"aten::add"`, or `"aten::add.Tensor"`."""
    names = [_checked(op if "::" in op else f"aten::{op}") for op in ops]
    forced_to_host.extend(names)
    _native.set_on_host(forced_to_host)
    try:
        yield
    finally:
        for name in names:
            forced_to_host.remove(name)
        _native.set_on_host(forced_to_host)


def _checked(op: str) -> str:
    overloads = [name for name in _private.op_names() if op in (name, name.partition(".")[0])]
    if not overloads:
        raise ValueError(f"There is no op named {op}.")
    if all(map(_is_expanded, overloads)):
        raise ValueError(
            f"PyTorch expands {op} into other ops before a device sees it. Name one of those, "
            f"which `opwright.coverage` lists."
        )
    return op


def _is_expanded(name: str) -> bool:
    is_composite = _private.has_kernel(name, "CompositeImplicitAutograd")
    return is_composite and not _private.has_kernel(name, "PrivateUse1")
