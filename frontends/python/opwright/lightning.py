"""Lightning on the device: `lightning.Trainer(strategy=opwright.lightning.Strategy())`."""

from typing import Any

import torch
from lightning.pytorch import accelerators, strategies
from lightning.pytorch.plugins import MixedPrecision, Precision

from . import _device, _private

__all__ = ["Strategy"]


class _Accelerator(accelerators.Accelerator):
    @staticmethod
    def name() -> str:
        return _private.DEVICE

    @staticmethod
    def is_available() -> bool:
        return True

    @staticmethod
    def auto_device_count() -> int:
        return 1

    @staticmethod
    def parse_devices(devices: Any) -> int:
        if devices not in (1, "1", [0]):
            raise ValueError(f"opwright's strategy has one device, but `devices` is {devices!r}.")
        return 1

    @staticmethod
    def get_parallel_devices(devices: Any) -> list[torch.device]:
        return [torch.device(_private.DEVICE, 0)]

    def setup_device(self, device: torch.device) -> None:
        _device.init()

    def teardown(self) -> None:
        _device.synchronize()

    def get_device_stats(self, device: Any) -> dict[str, Any]:
        return {"allocated_bytes": _device.memory_allocated()}


class Strategy(strategies.SingleDeviceStrategy):
    """Trains on the device, in one process. It follows the Trainer's `precision`."""

    strategy_name = _private.DEVICE

    def __init__(self) -> None:
        super().__init__(torch.device(_private.DEVICE, 0), _Accelerator())

    @property
    def precision_plugin(self) -> Precision:
        return super().precision_plugin

    @precision_plugin.setter
    def precision_plugin(self, plugin: Precision | None) -> None:
        # Lightning makes this plugin for CUDA, where it would silently do nothing.
        if isinstance(plugin, MixedPrecision) and plugin.device != _private.DEVICE:
            needs_scaler = plugin.precision == "16-mixed"
            scaler = torch.amp.GradScaler(_private.DEVICE) if needs_scaler else None
            plugin = MixedPrecision(
                "16-mixed" if needs_scaler else "bf16-mixed", _private.DEVICE, scaler
            )
        self._precision_plugin = plugin
