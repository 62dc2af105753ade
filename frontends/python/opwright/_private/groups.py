"""What torch.distributed keeps private about its process groups."""

from collections.abc import Callable
from typing import Any

import torch
from torch.distributed import ProcessGroup, distributed_c10d

from . import DEVICE
from .patches import Original, wrap


def for_each_group(action: Callable[[ProcessGroup], None]) -> None:
    """Gives `action` each process group, those made later too."""

    def make_and_tell(make: Original, *arguments: Any, **keywords: Any) -> Any:
        group, store = make(*arguments, **keywords)
        if isinstance(group, ProcessGroup):
            action(group)
        return group, store

    wrap(distributed_c10d, "_new_process_group_helper", make_and_tell)
    for group in list(distributed_c10d._world.pg_map):
        action(group)


def share_gloo(group: ProcessGroup) -> None:
    """If the group has gloo for only one of the CPU and the device, gives it to the other."""
    both = {torch.device("cpu"), torch.device(DEVICE)}
    if len(served := both.intersection(group._device_types)) == 1:
        backend = group._get_backend(*served)
        if backend.name() == "gloo":
            group._register_backend((both - served).pop(), ProcessGroup.BackendType.GLOO, backend)
