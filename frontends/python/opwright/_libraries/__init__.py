"""Adapts the libraries that know only the devices which they name, and imports none of them."""

from . import accelerate, fastai, lightning, safetensors, transformers


def register() -> None:
    for library in accelerate, fastai, lightning, safetensors, transformers:
        library.register()
