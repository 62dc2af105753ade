"""torch.distributed on device tensors, over gloo. `bridge/collectives.h` has the kernel."""

import os

import torch.distributed as dist

from . import _bridge, _private
from ._private import groups


def register() -> None:
    dist.Backend.default_device_backend_map[_private.DEVICE] = dist.Backend.GLOO
    for name in _private.op_names():
        if name.startswith("c10d::") and _private.has_kernel(name, "PrivateUse1"):
            _bridge.route(name, "collective")


def join_groups() -> None:
    """Gives the device a backend in the groups over gloo, those made earlier too."""
    dist.Backend.backend_capability[dist.Backend.GLOO].append(_private.DEVICE)
    groups.for_each_group(groups.share_gloo)


def local_ranks() -> tuple[int, int]:
    """This process's rank on this machine, and their count. No launcher means one machine."""
    rank, count = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    rank = int(os.environ.get("LOCAL_RANK") or rank)
    return rank, int(os.environ.get("LOCAL_WORLD_SIZE") or max(count, rank + 1))
