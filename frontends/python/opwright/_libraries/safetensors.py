"""Lets safetensors take the device's name: it reads on the CPU, and each tensor is uploaded."""

from typing import Any

import torch

from .. import _private
from . import imports

_PYTORCH = ("pt", "torch", "pytorch")


def register() -> None:
    imports.when_imported("safetensors", _replace_safe_open)


def _replace_safe_open(library: Any) -> None:
    """The class is native, and can be neither patched nor subclassed. So its names are rebound."""
    usual = library.safe_open
    imports.rebind(usual, _stand_in(usual), spared=("safetensors._",))


def _stand_in(usual: type) -> type:
    class Kind(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, usual | _File)

    def open_file(cls: type, filename: Any, framework: str, *device: Any, **options: Any) -> Any:
        target = device[0] if device else options.get("device")
        is_name = isinstance(target, str | torch.device)
        if framework in _PYTORCH and is_name and str(target).partition(":")[0] == _private.DEVICE:
            options.pop("device", None)
            return _File(usual(filename, framework, **options), torch.device(str(target)))
        return usual(filename, framework, *device, **options)

    return Kind(usual.__name__, (), {"__new__": open_file, "__doc__": usual.__doc__})


class _Uploader:
    """Passes on what gives no tensor, such as `keys` and `get_shape`."""

    def __init__(self, source: Any, device: torch.device) -> None:
        self._source = source
        self._device = device

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_source"), name)


class _File(_Uploader):
    def __enter__(self) -> "_File":
        self._source.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._source.__exit__(*error)

    def get_tensor(self, name: str) -> Any:
        return self._source.get_tensor(name).to(self._device)

    def get_tensors(self) -> dict[str, Any]:
        return {name: self.get_tensor(name) for name in self._source.offset_keys()}

    def get_slice(self, name: str) -> "_Slice":
        return _Slice(self._source.get_slice(name), self._device)


class _Slice(_Uploader):
    def __getitem__(self, index: Any) -> Any:
        return self._source[index].to(self._device)
