"""Makes PyTorch know the device. Nothing here starts XLA: the first tensor does."""

import os
import site
import sysconfig
from pathlib import Path

import opwright_core
import torch
from opwright_core import _native
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from . import _bridge, _device, _distributed, _gradients, _kernels, _private, _storage


def register_device() -> None:
    hidden = [Path(torch.__file__).parent, Path(__file__).parent]
    libraries = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    core = _native.configure(
        opwright_core.installed_plugin(),
        [f"{folder}{os.sep}" for folder in hidden],
        [f"{folder}{os.sep}" for folder in libraries],
        _device.device_count,
    )
    _bridge.load()
    _private.name_device(_device)
    _bridge.install(core)
    _kernels.register()
    _gradients.register()
    _storage.register()
    _distributed.register()
    _private.print_from_cpu(_storage.is_on_device)
    _private.redirect_inductor(_storage.is_on_device)
    os.register_at_fork(after_in_child=_native.note_fork)
    # A step ends the graph, so that a loop needs no `sync` and its graphs are alike.
    register_optimizer_step_pre_hook(lambda *_: _native.flush_gradients())
    register_optimizer_step_post_hook(lambda *_: _native.flush())
