"""What the ops of outside crates take from the private names of `torch.library`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._library import autograd, custom_ops
from torch._subclasses.fake_tensor import DynamicOutputShapeException
from torch.library import Library
from torch.utils._pytree import tree_flatten

from . import _C, OpOverload, has_kernel, patches, replacing_kernels

flattened = tree_flatten
require: Callable[[Any], None] = torch._check


def schema_if_defined(name: str) -> str | None:
    base, _, overload = name.partition(".")
    try:
        return str(_C._dispatch_find_schema_or_throw(base, overload).schema())
    except RuntimeError:
        return None


def is_same_signature(first: str, second: str) -> bool:
    """An `int` may be a `SymInt`, as `custom_op` makes it, and an alias may have any name."""

    def described(schema: str) -> object:
        parsed = _C.parse_schema(schema)
        arguments = [(x.name, x.kwarg_only, x.default_value) for x in parsed.arguments]
        typed = (*parsed.arguments, *parsed.returns)
        return arguments, [(str(x.type), x.alias_info and x.alias_info.is_write) for x in typed]

    return described(first) == described(second)


def destroy(library: Library) -> None:
    library._destroy()


def after_each_custom_op(action: Callable[[str], None]) -> None:
    """Gives `action` the name of each `custom_op` from now on, once it has its kernels."""

    def register(original: Callable[..., None], self: Any, *arguments: Any) -> None:
        with replacing_kernels():
            original(self, *arguments)
        custom_ops.OPDEFS[self._qualname] = self
        action(self._qualname)

    patches.wrap(custom_ops.CustomOpDef, "_register_to_dispatcher", register)


def fake_by_default(name: str, kernel: Callable[..., Any], library: Library) -> None:
    """A fake kernel that the program has registered, or registers later, comes first."""
    if custom := custom_ops.OPDEFS.get(name):
        custom._abstract_fn = custom._abstract_fn or kernel
    elif not has_kernel(name, "Meta"):
        # A fake kernel of an op from C++ would otherwise need that library's consent.
        fakes = torch._library.simple_registry.singleton.find(name).fake_impl
        fakes.register(kernel, __file__, library)


def has_fixed_gradient(name: str) -> bool:
    """Whether the op has a kernel for autograd, other than a `custom_op`'s."""
    return name not in custom_ops.OPDEFS and has_kernel(name, "Autograd")


def registered_gradient(name: str) -> Callable[..., Any] | None:
    """Autograd's kernel for a `custom_op`, if the program has given it a formula."""
    custom = custom_ops.OPDEFS.get(name)
    return _gradient_kernel(custom) if custom and custom._backward_fn else None


@functools.cache
def _gradient_kernel(custom: Any) -> Callable[..., Any]:
    return autograd.make_autograd_impl(custom._opoverload, custom)


def call_below_autograd(op: OpOverload, keys: Any, /, *arguments: Any, **keywords: Any) -> Any:
    with _C._AutoDispatchBelowAutograd():
        return op.redispatch(keys & _C._after_autograd_keyset, *arguments, **keywords)


def is_view(op: OpOverload) -> bool:
    return bool(op._schema._is_view_op())


def track_views(library: Any, op: OpOverload) -> None:
    """Has autograd know the result of a view as one."""
    if is_view(op):
        library.m.register_ad_inplace_or_view_fallback(op.name().partition("::")[2])


def written_places(op: OpOverload) -> list[int]:
    arguments = enumerate(op._schema.arguments)
    return [at for at, each in arguments if each.alias_info and each.alias_info.is_write]


def as_call(op: OpOverload, values: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
    """The arguments and the keywords for values in the schema's order."""
    declared = op._schema.arguments
    if len(values) > len(declared):
        raise RuntimeError(f"{op._schema} was given {len(values)} arguments.")
    named = list(zip(declared, values, strict=False))
    keywords = {each.name: value for each, value in named if each.kwarg_only}
    return [value for each, value in named if not each.kwarg_only], keywords


def as_returned(op: OpOverload, values: Sequence[Any], returns: Sequence[list[Any]]) -> Any:
    """What a kernel gives, from the arguments and the tensors of each return."""

    def returned(declared: Any, tensors: list[Any]) -> Any:
        for argument, value in zip(op._schema.arguments, values, strict=True):
            result, given = declared.alias_info, argument.alias_info
            if result and given and result.before_set == given.before_set:
                return value
        return tensors if isinstance(declared.type, _C.ListType) else tensors[0]

    results = tuple(map(returned, op._schema.returns, returns))
    return results if len(results) > 1 else next(iter(results), None)


def text_of(symbol: torch.SymInt) -> str:
    """Unlike its `str`, this stays the same when a guard fixes the symbol."""
    return str(symbol.node._expr)


def example_of(number: int | torch.SymInt) -> int:
    """Its value in the traced call, with no guard. One that depends on the data gets any."""
    if isinstance(number, int):
        return number
    return 8 if number.node.hint is None else int(number.node.hint)


def needs_values(op: OpOverload) -> Exception:
    """On this error of a fake kernel, Dynamo leaves the call out of its graph."""
    return DynamicOutputShapeException(op)
