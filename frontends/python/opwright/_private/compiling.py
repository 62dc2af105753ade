"""What the backend of `torch.compile` takes from PyTorch's private names."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

from . import _C, OpOverload

Subclass = TypeVar("Subclass", bound=torch.Tensor)


def schema_of(op: OpOverload) -> str:
    return str(op._schema)


def wrapper_name(target: object) -> str | None:
    """The name of a higher-order op."""
    return target.name() if isinstance(target, torch._ops.HigherOrderOperator) else None


def writes(op: object) -> bool:
    return isinstance(op, OpOverload) and op._schema.is_mutable


def is_first_trace() -> bool:
    """Whether the graph that is being compiled is the first for its frame."""
    compile_id = torch._guards.CompileContext.current_compile_id()
    return compile_id is None or not compile_id.frame_compile_id


def is_in_fake_mode() -> bool:
    return _C._get_dispatch_mode(_C._TorchDispatchModeKey.FAKE) is not None


def is_in_users_mode() -> bool:
    """Whether there is a dispatch mode, besides AOTAutograd's check of a graph's first call."""
    if not _C._len_torch_dispatch_stack():
        return False
    from torch._functorch._aot_autograd.runtime_wrappers import _AnalyzeCustomOpInputOutputMode

    modes = torch.utils._python_dispatch._get_current_dispatch_mode_stack()
    return not all(isinstance(mode, _AnalyzeCustomOpInputOutputMode) for mode in modes)


def is_gradient(placeholder: torch.fx.Node) -> bool:
    return "tangents" in str(placeholder.target)


def is_batched(value: object) -> bool:
    """Whether `vmap` wraps it, as it does a gradient under `is_grads_batched`."""
    functorch = _C._functorch
    return isinstance(value, torch.Tensor) and bool(
        functorch.is_legacy_batchedtensor(value) or functorch.is_batchedtensor(value)
    )


def negated_view(tensor: torch.Tensor) -> torch.Tensor:
    return torch._neg_view(tensor)


def without_memory(kind: type[Subclass], like: torch.Tensor) -> Subclass:
    """A CPU tensor of a subclass, which has only the dtype and geometry of `like`."""
    make: Any = kind._make_wrapper_subclass
    geometry = like.shape, like.stride(), like.storage_offset()
    tensor: Subclass = make(kind, *geometry, dtype=like.dtype, device="cpu")
    return tensor


def asks_for_metadata(function: Any) -> bool:
    """Whether a torch function reads a property, or is what AOTAutograd asks of a saved tensor."""
    return getattr(function, "__name__", None) in ("__get__", "_is_view")


call_as_plain_tensor = _C._disabled_torch_function_impl
unseen_by_modes = _C._DisableTorchDispatch


def are_saved_tensors_read() -> bool:
    """Whether a hook, or compiled autograd, will get what is now saved for the backward pass."""
    has_hooks = _C._autograd._top_saved_tensors_default_hooks(True) is not None
    dynamo: Any = torch._dynamo
    return bool(
        has_hooks
        or dynamo.config.compiled_autograd
        or dynamo.compiled_autograd.compiled_autograd_enabled
    )


def with_autograd(
    forward: Callable[..., Any], other: Callable[..., Any]
) -> Callable[[torch.fx.GraphModule, list[Any]], Any]:
    """A backend of `torch.compile`, from compilers of forward graphs that save, and of the rest."""
    from torch._dynamo.backends.common import aot_autograd

    return aot_autograd(
        fw_compiler=forward,
        bw_compiler=other,
        inference_compiler=other,
        # Without this, PyTorch refuses some writes to inputs, such as `x.data = y`.
        keep_inference_input_mutations=True,
    )


@contextmanager
def decomposing(op: OpOverload, function: Callable[..., Any]) -> Iterator[None]:
    """Has tracing expand a composite op with `function`. Other calls of the op are unchanged."""
    kernels = dict(op.py_kernels)
    for key in _C.DispatchKey.CompositeImplicitAutograd, _C.DispatchKey.AutogradPrivateUse1:
        op.py_kernels[key] = function
    op._dispatch_cache.clear()
    try:
        yield
    finally:
        op.py_kernels.clear()
        op.py_kernels.update(kernels)
        op._dispatch_cache.clear()


def is_wrapper(tensor: torch.Tensor) -> bool:
    """Whether it is of a subclass that tracing sees through, and that has its own rules for ops."""
    return bool(torch.utils._python_dispatch.is_traceable_wrapper_subclass(tensor))


def user_output_count() -> int:
    """How many results of the forward graph being compiled are not just saved for the backward."""
    context: Any = torch._guards.TracingContext.get()
    # The tokens that order effects come first.
    return int(len(context.fw_metadata.tokens) + context.fw_metadata.num_forward_returns)


def boxed(function: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any]:
    """Marks a compiled graph as taking one list, which it empties to free what it has read."""
    function._boxed_call = True  # type: ignore[attr-defined]
    return function
