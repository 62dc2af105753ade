"""torch.distributed on device tensors: each collective runs over gloo, on copies on the CPU."""

import functools
from typing import Any

import torch.distributed as dist

from . import _kernels, _private
from ._private import OpOverload, tree_leaves, tree_map
from ._storage import is_on_device


def register() -> None:
    if not dist.is_available():
        return
    dist.Backend.default_device_backend_map[_private.DEVICE] = dist.Backend.GLOO
    for name in _private.op_names():
        if name.startswith("c10d::") and _private.has_kernel(name, "PrivateUse1"):
            _kernels.implement(name, functools.partial(_collective, _private.op_named(name)))


def join_groups() -> None:
    """Gives the device a backend in the groups over gloo, those made earlier too."""
    if dist.is_available() and dist.is_gloo_available():
        dist.Backend.backend_capability[dist.Backend.GLOO].append(_private.DEVICE)
        _private.extend_gloo_groups()


def _collective(op: OpOverload, *arguments: Any) -> Any:
    """It has finished when it returns, so nothing can read a tensor before its write."""
    tensors = [leaf for leaf in tree_leaves(arguments) if is_on_device(leaf)]
    # A collective goes behind autograd, so it reads and writes `data`.
    copies = {id(each): each.data.cpu().contiguous() for each in tensors}
    results = op(*tree_map(lambda leaf: copies.get(id(leaf), leaf), arguments))
    if results is None:
        return None
    work = results[-1] if isinstance(results, tuple) else results
    # These schemas omit their writes, which all go to the first argument.
    written = [leaf for leaf in tree_leaves(arguments[0]) if is_on_device(leaf)]
    if op.name() == "c10d::send":
        return work  # To wait here would deadlock two ranks that both send first.
    dist.Work.unbox(work).wait()
    for tensor in written:
        tensor.data.copy_(copies[id(tensor)])
    if op.name() == "c10d::recv_any_source_":
        return work  # It knows the sender.
    done = _private.finished_work(written)
    return (arguments[0], done) if isinstance(results, tuple) else done
