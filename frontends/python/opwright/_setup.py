"""Makes PyTorch know the device. Nothing here starts XLA: the first tensor does.

docs/process.md lists all that this changes in the process.
"""

import atexit
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Sequence
from pathlib import Path

import opwright_core
import torch
from opwright_core import _native

from . import (
    _bridge,
    _choosers,
    _compiler,
    _device,
    _distributed,
    _gradients,
    _kernels,
    _libraries,
    _optimizers,
    _private,
    _storage,
)
from ._private import patches

_preparing = threading.Lock()
_is_prepared = False


def connect_core() -> None:
    hidden = [Path(torch.__file__).parent, Path(__file__).parent]
    libraries = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    core = _native.configure(
        opwright_core.installed_plugin(),
        [f"{folder}{os.sep}" for folder in hidden],
        [f"{folder}{os.sep}" for folder in libraries],
        _distributed.local_ranks,
        _private.MODULE_CALL,
    )
    _bridge.connect(core)
    os.register_at_fork(after_in_child=_native.note_fork)


def is_in_use() -> bool:
    return _is_prepared or _native.has_started()


def register_device() -> None:
    connect_core()
    _private.name_device(_device)
    _bridge.install(_on_first_use)
    _private.keep_default_generator()
    _bridge.redirect()
    _kernels.register()
    _gradients.register()
    _distributed.register()
    _libraries.register()
    patches.profile_only_in_use(_choosers.is_accelerator)
    patches.redirect_inductor(_storage.is_on_device, _compiler.backend)


@_private.untraced
def _on_first_use() -> None:
    """Makes the changes that only device tensors need. The bridge calls it before there is one."""
    global _is_prepared
    with _preparing:
        if _is_prepared:
            return
        _is_prepared = True
        # XLA sizes its pool when it starts, which may be before any op is called.
        _native.set_threads(torch.get_num_threads())
        _kernels.claim_custom_ops()
        _storage.register()
        _optimizers.register()
        _distributed.join_groups()
        atexit.register(_report_unread_errors)
        patches.print_from_cpu(_storage.is_on_device)
        displaced = torch.accelerator.current_accelerator()
        patches.run_backward_in_place(_end_distributed_forward, displaced)
        torch.get_device_module.cache_clear()


def _end_distributed_forward(roots: Sequence[object]) -> None:
    """An error in the middle of a backward pass would leave DDP unable to go on."""
    has_group = torch.distributed.is_initialized()
    if has_group and any(map(_storage.is_on_device, roots)):
        _native.flush()


def _report_unread_errors() -> None:
    # A program that was interrupted should end at once.
    if not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        _native.report_unread_errors()
