"""Adapts the libraries that know only the devices which they name, and imports none of them."""

from . import accelerate, fastai, safetensors, transformers


def register() -> None:
    for library in accelerate, fastai, safetensors, transformers:
        library.register()
