"""Adapts transformers, which knows only the devices that it names."""

import functools
import inspect
from pathlib import Path
from typing import Any

import torch

from .. import _choosers, _device, _private
from .._private.patches import Original
from . import accelerate, imports
from .placement import has_device_weights, is_ours, own_device


def register() -> None:
    imports.wrap("kernels._internals.layer.kernelize", "_validate_device_type", _validate_device)
    imports.wrap("transformers.pipelines.base", "Pipeline.__init__", _start_pipeline)
    imports.wrap("transformers.training_args", "is_torch_bf16_gpu_available", _has_bf16)
    imports.when_imported("transformers.training_args", _take_device_from_accelerate)
    methods: dict[str, Original] = {
        "create_accelerator_and_postprocess": _follow_model,
        "_move_model_to_device": _move_model,
        "_save_rng_state": _save_rng_state,
        "_load_rng_state": _load_rng_state,
    }
    for name, patch in methods.items():
        imports.wrap("transformers.trainer", f"Trainer.{name}", patch)


def _validate_device(usual: Original, device_type: str) -> None:
    """A model asks the Hub for its device's kernels. A layer with none keeps its own code."""
    if device_type != _private.DEVICE:
        usual(device_type)


def _start_pipeline(usual: Original, *arguments: Any, **keywords: Any) -> None:
    """With no device named, a pipeline would move its model to the first that it knows."""
    given = inspect.signature(usual).bind_partial(*arguments, **keywords).arguments
    model = given.get("model")
    is_mapped = getattr(model, "hf_device_map", None) is not None
    if given.get("device") is None and not is_mapped and has_device_weights(model):
        keywords["device"] = own_device()
    usual(*arguments, **keywords)


def _has_bf16(usual: Original) -> Any:
    """The arguments are checked before Trainer sees the model that it may follow."""
    return _choosers.has_accelerate_chosen() or _choosers.is_accelerator() or usual()


def _take_device_from_accelerate(module: Any) -> None:
    """With one process Trainer chooses again, and would put a GPU first, or miss `--cpu`."""
    usual = vars(module.TrainingArguments).get("_setup_devices")
    if not isinstance(usual, functools.cached_property):
        return

    @functools.wraps(usual.func)
    def setup_devices(self: Any) -> Any:
        device, state = usual.func(self), self.distributed_state
        if state is None or not (is_ours(device) or is_ours(state.device)):
            return device
        # With more, Trainer would wrap the model in `DataParallel`.
        self._n_gpu = min(self._n_gpu, 1)
        return state.device

    module.TrainingArguments._setup_devices = patched = functools.cached_property(setup_devices)
    patched.__set_name__(module.TrainingArguments, "_setup_devices")


def _follow_model(usual: Original, self: Any) -> None:
    """A model that the program has put on the device is trained there, even with no `enable()`."""
    if not has_device_weights(getattr(self, "model", None)) or self.args.use_cpu:
        usual(self)
        return
    with accelerate.choosing_device():
        if not is_ours(self.args.device):
            del self.args._setup_devices
            _ = self.args.device
        usual(self)


def _move_model(usual: Original, self: Any, model: torch.nn.Module, device: torch.device) -> Any:
    """A model from `model_init` comes too late to be followed."""
    accelerate.warn_if_model_leaves(model, self.accelerator.state)
    return usual(self, model, device)


def _save_rng_state(usual: Original, self: Any, output_dir: str) -> None:
    usual(self, output_dir)
    if is_ours(self.args.device):
        torch.save(_device.get_rng_state(), _rng_file(self.args, output_dir))


def _load_rng_state(usual: Original, self: Any, checkpoint: str | None) -> None:
    usual(self, checkpoint)
    if checkpoint is None or not is_ours(self.args.device):
        return
    if (path := _rng_file(self.args, checkpoint)).is_file():
        _device.set_rng_state(torch.load(path, weights_only=True))


def _rng_file(arguments: Any, folder: str) -> Path:
    rank = f"_{arguments.process_index}" if arguments.world_size > 1 else ""
    return Path(folder, f"opwright_rng_state{rank}.pth")
