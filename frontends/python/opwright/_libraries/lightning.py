"""Warns when Lightning takes a model off the device. `opwright.lightning` has the strategy."""

import warnings
from typing import Any

from .. import _private
from .._private.patches import Original
from . import imports
from .placement import has_device_weights, is_ours

PACKAGES = ("lightning.pytorch", "pytorch_lightning")


def register() -> None:
    for package in PACKAGES:
        imports.wrap(f"{package}.strategies.strategy", "Strategy.connect", _connect)


def _connect(usual: Original, self: Any, model: Any) -> None:
    if has_device_weights(model) and not is_ours(self.root_device):
        warnings.warn(
            f"Lightning moves this model from {_private.DEVICE} to {self.root_device}. To keep it "
            "on the device, give the Trainer `strategy=opwright.lightning.Strategy()`.",
            stacklevel=1,
        )
    usual(self, model)
