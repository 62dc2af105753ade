"""Gives the device the ops of an outside crate, whose extension is a whole core that has them."""

import importlib

from opwright_core import _native

from .. import _bridge, _control, _gradients, _setup
from . import definitions, entry

_loaded: list[str] = []


def load_ops(extension: str) -> None:
    """Adds the ops of an outside crate's extension module, such as `"mylib_core._core"`.

    That crate's package calls this when it is imported. It must come before the device's first use,
    and a process can have one such extension.
    """
    if extension in _loaded:
        return
    core = getattr(importlib.import_module(extension), "native", None)
    if not hasattr(core, "build") or core is None:
        raise ImportError(f"{extension} was not made by `opwright_python::extension!`.")
    _require_fit(extension, core.build())
    known = {*_native.own_gradients(), *_native.expansions()}
    gradients = core.own_gradients()
    if changed := sorted(op for op, *_ in known - {*gradients, *core.expansions()}):
        raise ImportError(
            f"{extension} replaces {', '.join(changed)}, with another `backward` or `expansion`. "
            "The device cannot take back those of a built-in entry, so repeat them in yours."
        )
    # The passes of one of PyTorch's ops are defined as the built-in ones are.
    passes = {backward for _, backward, _ in gradients}
    passes |= {forward[0] for op, *_ in gradients if (forward := core.own_forward(op))}
    entries = [entry.Entry(**each) for each in core.new_ops() if each["name"] not in passes]
    definitions.check(entries)

    autocast = set(_native.autocast_ops())
    # Every module has the one `_native`, which from here on names the new core's items.
    vars(_native).update({name: getattr(core, name) for name in core.__all__})
    _loaded.append(extension)
    _setup.connect_core()
    _native.set_on_host(_control.forced_to_host)
    _gradients.register(known)
    for name in set(_native.autocast_ops()) - autocast:
        _bridge.route(name, "autocast")
    definitions.register(entries)


def _require_fit(extension: str, build: str) -> None:
    if build != _native.build():
        raise ImportError(
            f"{extension} was built with opwright {build}, but the installed package is "
            f"{_native.build()}. Build both from the same version and commit of opwright."
        )
    if _loaded:
        raise ImportError(
            f"{extension} cannot add its ops, since {_loaded[0]} has added its own, and a process "
            "has one core. Build one package, whose `extension!` lists the registries of both."
        )
    if _setup.is_in_use():
        raise ImportError(
            f"{extension} cannot add its ops, since the opwright device is already in use. "
            "Import its package before the first device tensor or compiled call."
        )
