"""Hugging Face's Trainer and accelerate on the device: `opwright.huggingface.enable()`."""

import functools
import os
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import parse_flag_from_env
from transformers import Trainer, training_args

from . import _device, _private

__all__ = ["enable"]

_RANDOM_STATE = "opwright_rng_state.pth"


def enable() -> None:
    """Makes Trainer and accelerate use the device, unless they are asked for the CPU.

    Call it before `TrainingArguments` is made.
    """
    if parse_flag_from_env("ACCELERATE_USE_CPU"):
        return
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise RuntimeError(
            "accelerate cannot run several processes on the opwright device: it would take each "
            "for the main one. Use one process, or `DistributedDataParallel` without Trainer."
        )
    _device.init()
    os.environ["ACCELERATE_TORCH_DEVICE"] = _private.DEVICE
    # The hub has no kernels for the device, and `device_map=` would ask it for some.
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    _patch_accelerate()
    _patch_trainer()


@functools.cache
def _patch_accelerate() -> None:
    """accelerate would put the variable that names the device before `cpu=True`."""
    state: Any = PartialState
    set_device = state.set_device

    def set_device_unless_cpu(self: Any) -> None:
        if self._cpu and self.device is not None and self.device.type == _private.DEVICE:
            self.device = None
        set_device(self)

    state.set_device = set_device_unless_cpu


@functools.cache
def _patch_trainer() -> None:
    """Trainer keeps the random state, and allows bf16, only for the devices that it names."""
    trainer: Any = Trainer
    save, load = trainer._save_rng_state, trainer._load_rng_state

    def save_too(self: Trainer, folder: str) -> None:
        save(self, folder)
        if self.args.device.type == _private.DEVICE:
            torch.save(_device.get_rng_state(), Path(folder, _RANDOM_STATE))

    def load_too(self: Trainer, folder: str | None) -> None:
        load(self, folder)
        if folder is not None and (path := Path(folder, _RANDOM_STATE)).is_file():
            _device.set_rng_state(torch.load(path))

    trainer._save_rng_state, trainer._load_rng_state = save_too, load_too
    vars(training_args)["is_torch_bf16_gpu_available"] = _device.is_bf16_supported
