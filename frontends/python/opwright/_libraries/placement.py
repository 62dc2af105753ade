"""What the libraries' adapters ask about where a model is."""

import torch

from .. import _device, _private
from .._storage import is_on_device


def is_ours(device: torch.device | None) -> bool:
    return device is not None and device.type == _private.DEVICE


def own_device() -> torch.device:
    return torch.device(_private.DEVICE, _device.current_device())


def has_device_weights(model: object) -> bool:
    return isinstance(model, torch.nn.Module) and any(map(is_on_device, model.parameters()))
