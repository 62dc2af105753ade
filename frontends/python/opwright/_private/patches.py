"""Patches of PyTorch's private functions. docs/process.md lists them."""

import functools
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch
from torch._library import custom_ops
from torch.profiler import ProfilerActivity

from . import DEVICE, VERSION, untraced

Original = Callable[..., Any]


def wrap(owner: object, name: str, patch: Callable[..., Any]) -> None:
    """Sends the calls of a function to `patch`, which takes that function as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def patched(*arguments: Any, **keywords: Any) -> Any:
        return patch(original, *arguments, **keywords)

    # What they call may be the user's own code, which Dynamo must still see.
    untraced(patch, callees_too=False)
    setattr(owner, name, untraced(patched, callees_too=False))


def for_each_custom_op(action: Callable[[str], None]) -> None:
    """Gives `action` the name of each `torch.library.custom_op`, those defined later too.

    Those of torch.distributed are left out: they are written for any device.
    """

    def tell(op: Any) -> None:
        if not str(getattr(op._init_fn, "__module__", "")).startswith("torch.distributed."):
            action(op._qualname)

    def define_and_tell(define: Original, self: Any, *arguments: Any) -> None:
        define(self, *arguments)
        tell(self)

    wrap(custom_ops.CustomOpDef, "_define_dispatcher_op", define_and_tell)
    for op in list(custom_ops.OPDEFS.values()):
        tell(op)


def replace_storage_files(is_ours: Callable[[torch.UntypedStorage], bool]) -> None:
    """Has pickle, and the old format of `torch.save`, go through a copy on the CPU."""

    def write(write_file: Original, self: Any, *arguments: Any) -> Any:
        return write_file(self.cpu() if is_ours(self) else self, *arguments)

    def read(set_from_file: Original, self: Any, *arguments: Any) -> Any:
        if not is_ours(self):
            return set_from_file(self, *arguments)
        return self.copy_(set_from_file(torch.UntypedStorage(self.nbytes()), *arguments))

    wrap(torch.UntypedStorage, "_write_file", write)
    wrap(torch.UntypedStorage, "_set_from_file", read)


def reducer_of(kind: type) -> Original:
    """How multiprocessing pickles this type at present."""
    reducers: dict[type, Original] = vars(ForkingPickler)["_extra_reducers"]
    return reducers[kind]


def print_from_cpu(is_ours: Callable[[object], bool]) -> None:
    """Makes printing one read. PyTorch would choose its format with ops on the device."""

    def from_cpu(elements: Original, tensor: torch.Tensor, indent: int) -> Any:
        return elements(tensor.cpu() if is_ours(tensor) else tensor, indent)

    wrap(torch._tensor_str, "_tensor_str", from_cpu)


def run_backward_in_place(before: Callable[[Any], None], displaced: torch.device | None) -> None:
    """Has a backward pass run on its caller's thread, whose graph its ops then belong to.

    Autograd asserts that a GPU's node has a stream, and gives one only to the accelerator's. That
    error gets an explanation, which names the accelerator that the device has `displaced`.
    """

    def run_or_explain(run: Original, roots: Any, *arguments: Any, **keywords: Any) -> Any:
        before(roots)
        try:
            with torch.autograd.set_multithreading_enabled(False):
                return run(roots, *arguments, **keywords)
        except RuntimeError as error:
            if not displaced or "opt_ready_stream && opt_parent_stream" not in str(error):
                raise
            raise RuntimeError(
                f"A backward pass cannot run on {displaced.type} in a process that has used the "
                f"{DEVICE} device. PyTorch's autograd serves one accelerator in a process, and "
                f"{DEVICE} took that place at its first use. Give each a process of its own."
            ) from error

    for module in (torch.autograd.graph, torch.autograd):
        wrap(module, "_engine_run_backward", run_or_explain)


def before_unscaling(action: Callable[[torch.optim.Optimizer], None]) -> None:
    """Calls `action` before a `GradScaler` notes anything about an optimizer's step."""

    def unscale(original: Original, self: Any, optimizer: Any, *rest: Any, **keywords: Any) -> Any:
        action(optimizer)
        return original(self, optimizer, *rest, **keywords)

    wrap(torch.amp.GradScaler, "_unscale_grads_", unscale)


def profile_only_in_use(is_in_use: Callable[[], bool]) -> None:
    """By default PyTorch 2.15 profiles any device that has a name, which would be its first use."""

    def without_unused(supported: Original) -> Any:
        return supported() - (set() if is_in_use() else {ProfilerActivity.PrivateUse1})

    if VERSION == "2.15":
        wrap(torch.autograd, "_supported_activities", without_unused)


def redirect_inductor(is_ours: Callable[[object], bool], backend: Callable[..., Any]) -> None:
    """Has plain `torch.compile` take `backend` for a graph that has device tensors."""

    def choose(
        inductor: Original, self: Any, graph: torch.fx.GraphModule, inputs: Any, **options: Any
    ) -> Any:
        values = (node.meta.get("example_value") for node in graph.graph.nodes)
        if not any(map(is_ours, values)):
            return inductor(self, graph, inputs, **options)
        return backend(graph, inputs)

    wrap(torch._TorchCompileInductorWrapper, "__call__", choose)
