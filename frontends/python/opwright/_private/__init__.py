"""All that the package takes from PyTorch's private names, behind one check of its version."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import ModuleType
from typing import Any, TypeVar

import torch

# pyproject.toml admits the same versions, and a slow test tries each.
SUPPORTED = ("2.15", "2.16")
VERSION = ".".join(torch.__version__.split(".")[:2])
if VERSION not in SUPPORTED:
    raise ImportError(
        f"opwright needs PyTorch {' or '.join(SUPPORTED)}, but this is {torch.__version__}. It "
        f"builds on parts of PyTorch that change with each version. "
        f"Run `pip install 'torch=={SUPPORTED[-1]}.*'`."
    )

from torch._ops import OpOverload  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only  # noqa: E402

__all__ = ["OpOverload", "TorchDispatchMode", "tree_leaves", "tree_map", "tree_map_only"]

DEVICE = "opwright"
CXX11_ABI = int(torch._C._GLIBCXX_USE_CXX11_ABI)
# The code through which every module is called.
MODULE_CALL = torch.nn.Module._call_impl.__code__
_C: Any = torch._C
_generators: list[torch.Generator] = []

Function = TypeVar("Function", bound=Callable[..., Any])


def name_device(module: ModuleType) -> None:
    torch.utils.rename_privateuse1_backend(DEVICE)
    torch._register_device_module(DEVICE, module)
    torch.utils.generate_methods_for_privateuse1_backend()


def keep_default_generator() -> None:
    """Call this while PyTorch takes the device for its accelerator, whose generator it gives."""
    _generators.append(_C._accelerator_getDefaultGenerator(0))


def default_generator() -> torch.Generator:
    return _generators[0]


def untraced(function: Function, callees_too: bool = True) -> Function:
    """Keeps Dynamo from compiling a patch or a hook that it meets between a program's graphs.

    `torch.compiler.disable` would import Dynamo, which takes seconds, and would break graphs.
    """
    frames = _C._dynamo.eval_frame
    callees = frames._FrameAction.SKIP if callees_too else frames._FrameAction.DEFAULT
    strategy = frames._FrameExecStrategy(frames._FrameAction.SKIP, callees)
    frames.set_code_exec_strategy(function.__code__, strategy)
    return function


def constant_when_traced(function: Function) -> Function:
    """Has Dynamo call `function` as it traces, and keep the result."""
    vars(function)["_dynamo_marked_constant"] = True
    return untraced(function)


def without_torch_functions() -> AbstractContextManager[None]:
    """Within this, no `__torch_function__` sees a call."""
    context: AbstractContextManager[None] = _C.DisableTorchFunction()
    return context


def profiled(name: str) -> AbstractContextManager[None]:
    """A range for the profiler. Unlike `record_function`, it calls no op."""
    context: AbstractContextManager[None] = _C._profiler._RecordFunctionFast(name)
    return context


def stored_values(tensor: torch.Tensor) -> torch.Tensor:
    """The values of a sparse tensor, coalesced or not. Any other tensor is its own."""
    return tensor._values() if tensor.is_sparse else tensor


def implementation_of(storage: torch.UntypedStorage) -> int:
    """The address of its `StorageImpl`."""
    return int(storage._cdata)


def takes_state_hooks(optimizer: torch.optim.Optimizer) -> bool:
    """A wrapper of other optimizers may never have called `Optimizer.__init__`."""
    return hasattr(optimizer, "_optimizer_state_dict_pre_hooks")


def op_names() -> list[str]:
    return list(_C._dispatch_get_all_op_names())


def op_named(name: str) -> OpOverload:
    """The overload with a full name such as `aten::add.Tensor`."""
    namespace, _, rest = name.partition("::")
    base, _, overload = rest.partition(".")
    op: OpOverload = getattr(getattr(getattr(torch.ops, namespace), base), overload or "default")
    return op


def has_kernel(name: str, key: str) -> bool:
    return bool(_C._dispatch_has_kernel_for_dispatch_key(name, key))


def runs_on_cpu(name: str) -> bool:
    return bool(_C._dispatch_has_computed_kernel_for_dispatch_key(name, "CPU"))


def call_on_device(op: OpOverload, /, *arguments: Any, **keywords: Any) -> Any:
    """Calls the device's kernel, even if no argument is a tensor."""
    return op._op_dk(_C.DispatchKey.PrivateUse1, *arguments, **keywords)


def expand(op: OpOverload, *arguments: Any, **keywords: Any) -> Any:
    """Calls the ops that PyTorch makes a composite one of."""
    return op._op_dk(_C.DispatchKey.CompositeImplicitAutograd, *arguments, **keywords)


@contextmanager
def replacing_kernels() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        yield


def overload_of(op: Any) -> OpOverload:
    """The overload behind a name, a `custom_op` or an op that has only one."""
    if isinstance(op, str):
        return op_named(op)
    overload: OpOverload = getattr(op, "_opoverload", None) or getattr(op, "default", op)
    return overload
