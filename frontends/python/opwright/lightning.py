"""Lightning on the device: `lightning.Trainer(strategy=opwright.lightning.Strategy())`.

`lightning` and `pytorch_lightning` are two copies of one library, and each knows only its own
classes. So this module imports neither, and a strategy gets its base class from the Trainer.
"""

import functools
import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

import torch

from . import _device, _private
from ._libraries import imports
from ._libraries.lightning import PACKAGES

if TYPE_CHECKING:
    from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy
else:
    DDPStrategy = SingleDeviceStrategy = object

__all__ = ["Strategy"]


class Strategy:
    """Trains on the device, with as many processes as the Trainer's `devices` and `num_nodes` say.

    `options` are those of `DDPStrategy`, such as `find_unused_parameters=True`.
    """

    strategy_name = _private.DEVICE

    def __init__(self, **options: Any) -> None:
        # The Trainer reads these, and sets those that are missing.
        self._accelerator = _Accelerator()
        self._checkpoint_io = options.pop("checkpoint_io", None)
        self._precision_plugin = options.pop("precision_plugin", None)
        self.cluster_environment = options.pop("cluster_environment", None)
        self.parallel_devices: Any = None
        self.num_nodes = 1
        self._layer_sync = None
        self._options = options
        self._bases: tuple[Any, ...] = (type(self),)

    def _configure_launcher(self: Any) -> None:
        """The Trainer calls this once it has handed over all its settings."""
        if len(self._bases) == 1:
            self._become_lightnings()
        _move_mixed_precision(self._bases[1], self.precision_plugin)
        _base_of(*self._bases[1:])._configure_launcher(self)

    def _become_lightnings(self: Any) -> None:
        """A DDP strategy of one process would resample the data, and refuse the Tuner."""
        plugin = vars(self).pop("precision_plugin")
        shared = {
            "accelerator": vars(self).pop("accelerator"),
            "checkpoint_io": vars(self).pop("checkpoint_io", None),
            "precision_plugin": plugin,
        }
        devices, nodes = vars(self).pop("parallel_devices"), vars(self).pop("num_nodes")
        is_parallel = len(devices) * nodes > 1
        self._bases += (_package_of(plugin), is_parallel)
        self.__class__ = _class_of(*self._bases)
        base, layer_sync = _base_of(*self._bases[1:]), self._layer_sync
        if not is_parallel:
            base.__init__(self, devices[0], **shared)
            return
        # A notebook has no script that could be started again.
        options = {"start_method": "fork" if hasattr(sys, "ps1") else "popen"} | self._options
        cluster = self.cluster_environment
        base.__init__(
            self, parallel_devices=devices, cluster_environment=cluster, **shared, **options
        )
        self.num_nodes, self._layer_sync = nodes, layer_sync
        self.set_world_ranks()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle could not find a class of `_class_of` by its name."""
        return _blank, self._bases, self.__getstate__()


class _OneProcess(SingleDeviceStrategy):
    cluster_environment: Any

    def setup(self, trainer: Any) -> None:
        # Under a launcher, each process would train a copy of its own, and all would save.
        if trainer.state.fn == "fit":
            self.cluster_environment.validate_settings(num_devices=1, num_nodes=1)
        super().setup(trainer)


class _SeveralProcesses(DDPStrategy):
    _bases: tuple[Any, ...]

    def setup_environment(self) -> None:
        # Only torchrun sets this, by which the device counts this machine's processes.
        os.environ.setdefault("LOCAL_WORLD_SIZE", str(self.num_processes))
        super().setup_environment()

    def determine_ddp_device_ids(self) -> None:
        """With any, Lightning would make a CUDA stream."""

    def _register_ddp_hooks(self) -> None:
        """Lightning would ignore `ddp_comm_hook` on any device but CUDA."""
        overrides = importlib.import_module(f"{self._bases[1]}.overrides.distributed")
        overrides._register_ddp_comm_hook(
            self.model, self._ddp_comm_state, self._ddp_comm_hook, self._ddp_comm_wrapper
        )


class _Accelerator:
    """Each of Lightning's `devices` is a process."""

    @staticmethod
    def name() -> str:
        return _private.DEVICE

    @staticmethod
    def is_available() -> bool:
        return True

    @staticmethod
    def auto_device_count() -> int:
        return int(os.environ.get("LOCAL_WORLD_SIZE", "1"))

    @staticmethod
    def parse_devices(devices: Any) -> int:
        if str(devices) == "-1":
            return _Accelerator.auto_device_count()
        if str(devices).isdecimal():
            return int(devices)
        if isinstance(devices, list | tuple) and list(devices) == list(range(len(devices))):
            return len(devices)
        raise ValueError(
            f"On the opwright device, `devices` is the number of processes on each machine, "
            f"but it is {devices!r}."
        )

    @staticmethod
    def get_parallel_devices(devices: int) -> list[torch.device]:
        return [torch.device(_private.DEVICE, index) for index in range(devices)]

    def setup_device(self, device: torch.device) -> None:
        _device.set_device(device)

    def setup(self, trainer: Any) -> None:
        pass

    def teardown(self) -> None:
        _device.synchronize()

    def get_device_stats(self, device: Any) -> dict[str, Any]:
        return {"allocated_bytes": _device.memory_allocated()}


def _package_of(plugin: object) -> str:
    """The copy of Lightning that a precision plugin comes from."""
    modules = [kind.__module__ for kind in type(plugin).__mro__]
    return next(package for module in modules for package in PACKAGES if module.startswith(package))


def _base_of(package: str, is_parallel: bool) -> Any:
    strategies = importlib.import_module(package).strategies
    return strategies.DDPStrategy if is_parallel else strategies.SingleDeviceStrategy


@functools.cache
def _class_of(own: type, package: str | None = None, is_parallel: bool = False) -> type:
    """`own` is `Strategy`, or a user's subclass of it."""
    if package is None:
        return own
    changes = _SeveralProcesses if is_parallel else _OneProcess
    return type(own.__name__, (own, changes, _base_of(package, is_parallel)), {})


def _blank(*bases: Any) -> object:
    return object.__new__(_class_of(*bases))


def _move_mixed_precision(package: str, plugin: Any) -> None:
    """Lightning makes this plugin for CUDA, where it would silently do nothing."""
    plugins = importlib.import_module(package).plugins
    if isinstance(plugin, plugins.MixedPrecision) and plugin.device != _private.DEVICE:
        plugin.device = _private.DEVICE
        if plugin.scaler is not None:
            plugin.scaler = torch.amp.GradScaler(_private.DEVICE)


def _register(package: Any) -> None:
    package.strategies.Strategy.register(Strategy)
    package.accelerators.Accelerator.register(_Accelerator)


for _package in PACKAGES:
    imports.when_imported(_package, _register)
