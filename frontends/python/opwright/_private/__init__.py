"""All that the package takes from PyTorch's private names, behind one check of its version."""

import functools
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import torch
from opwright_core import _native

_SUPPORTED = ".".join(_native.pytorch_version().split(".")[:2])
if not torch.__version__.startswith(f"{_SUPPORTED}."):
    raise ImportError(
        f"opwright needs PyTorch {_SUPPORTED}, but this is {torch.__version__}. "
        f"Run `pip install 'torch=={_SUPPORTED}.*'`."
    )

from torch._library import custom_ops  # noqa: E402
from torch._ops import OpOverload  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only  # noqa: E402

__all__ = ["OpOverload", "TorchDispatchMode", "tree_leaves", "tree_map", "tree_map_only"]

DEVICE = "opwright"
CXX11_ABI = int(torch._C._GLIBCXX_USE_CXX11_ABI)
_C: Any = torch._C


def name_device(module: ModuleType) -> None:
    torch.utils.rename_privateuse1_backend(DEVICE)
    torch._register_device_module(DEVICE, module)
    torch.utils.generate_methods_for_privateuse1_backend()


def default_generator() -> torch.Generator:
    generator: torch.Generator = _C._accelerator_getDefaultGenerator(0)
    return generator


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


def call_on_device(op: OpOverload, *arguments: Any) -> Any:
    """Calls the device's kernel, even if no argument is a tensor."""
    return op._op_dk(_C.DispatchKey.PrivateUse1, *arguments)


def expand(op: OpOverload, *arguments: Any, **keywords: Any) -> Any:
    """Calls the ops that PyTorch makes a composite one of."""
    return op._op_dk(_C.DispatchKey.CompositeImplicitAutograd, *arguments, **keywords)


@contextmanager
def replacing_kernels() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        yield


def for_each_custom_op(action: Callable[[str], None]) -> None:
    """Gives `action` the name of each `torch.library.custom_op`, those defined later too."""
    for name in list(custom_ops.OPDEFS):
        action(name)
    define = custom_ops.CustomOpDef._define_dispatcher_op

    def define_and_tell(self: Any, *arguments: Any) -> None:
        define(self, *arguments)
        action(self._qualname)

    custom_ops.CustomOpDef._define_dispatcher_op = define_and_tell  # type: ignore[method-assign,assignment]


def overload_of(op: Any) -> OpOverload:
    """The overload behind a name, a `custom_op` or an op that has only one."""
    if isinstance(op, str):
        return op_named(op)
    overload: OpOverload = getattr(op, "_opoverload", None) or getattr(op, "default", op)
    return overload


def replace_storage_files(is_ours: Callable[[torch.UntypedStorage], bool]) -> None:
    """Has pickle, and the old format of `torch.save`, go through a copy on the CPU."""
    storage: Any = torch.UntypedStorage
    write_file, set_from_file = storage._write_file, storage._set_from_file

    def _write_file(self: Any, *arguments: Any) -> Any:
        return write_file(self.cpu() if is_ours(self) else self, *arguments)

    def _set_from_file(self: Any, *arguments: Any) -> Any:
        if not is_ours(self):
            return set_from_file(self, *arguments)
        return self.copy_(set_from_file(storage(self.nbytes()), *arguments))

    storage._write_file, storage._set_from_file = _write_file, _set_from_file


def replace_alias_tests(is_ours: Callable[[object], bool]) -> None:
    """PyTorch's own ask two different storages for their pointers. `opcheck` calls them."""

    def storages(tree: object) -> set[torch.UntypedStorage]:
        return {leaf.untyped_storage() for leaf in tree_leaves(tree) if is_ours(leaf)}

    def test(original: Callable[..., bool], first: object, second: object) -> bool:
        ours = storages(first), storages(second)
        return not ours[0].isdisjoint(ours[1]) if any(ours) else original(first, second)

    for name in ("_is_alias_of", "_overlaps"):
        setattr(_C, name, functools.partial(test, getattr(_C, name)))


def print_from_cpu(is_ours: Callable[[object], bool]) -> None:
    """Makes printing one read. PyTorch would choose its format with ops on the device."""
    printing: Any = torch._tensor_str
    elements = printing._tensor_str
    printing._tensor_str = lambda x, indent: elements(x.cpu() if is_ours(x) else x, indent)


def finished_work(result: list[torch.Tensor]) -> Any:
    """A `Work` of torch.distributed that is done, as a kernel returns one."""
    future: torch.futures.Future[list[torch.Tensor]] = torch.futures.Future()
    future.set_result(result)
    return _C._distributed_c10d._create_work_from_future(future).boxed()


def redirect_inductor(is_ours: Callable[[object], bool]) -> None:
    """Has plain `torch.compile` take our backend for a graph that has device tensors."""
    wrapper: Any = torch._TorchCompileInductorWrapper
    inductor = wrapper.__call__

    def choose(self: Any, graph: torch.fx.GraphModule, inputs: list[Any], **options: Any) -> Any:
        values = (node.meta.get("example_value") for node in graph.graph.nodes)
        if not any(map(is_ours, values)):
            return inductor(self, graph, inputs, **options)
        from .._compiler import backend

        return backend(graph, inputs)

    wrapper.__call__ = choose
