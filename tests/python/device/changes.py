"""Prints what opwright changes in the process, as JSON, under the headings of docs/process.md."""

import atexit
import json
import os
import signal
import sys
import warnings

import torch
import torch._dynamo
import torch.distributed

WATCHED = {"torch", "multiprocessing", "copyreg", "pickle", "builtins", "threading"}
WATCHED |= {"accelerate", "fastai", "kernels", "safetensors", "transformers"}
WATCHED |= {"lightning", "pytorch_lightning"}
# PyTorch keeps these by itself, for each op that is named or given a kernel, and for each hook.
BOOKKEEPING = (
    "torch._ops.",
    "torch.ops.",
    "torch.library._",
    "torch._library.utils.REGISTRATION_CALLERS",
    "torch.jit._builtins._builtin_table",
    "torch.utils.hooks.RemovableHandle.next_id",
)


def namespaces():
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in WATCHED and getattr(module, "__name__", None) == name:
            yield name, module
            for value in list(vars(module).values()):
                if issubclass(type(value), type) and value.__module__ == name:
                    yield f"{name}.{value.__qualname__}", value


def contents(value, depth=2):
    """Hooks are kept in collections, which change in place."""
    if depth and issubclass(type(value), dict):
        return [(id(key), contents(item, depth - 1)) for key, item in dict.items(value)]
    return list(map(id, value)) if type(value) in (list, set) else id(value)


def snapshot():
    """For each namespace, its values. They are kept alive, so that no `id` is used again."""
    state = {
        name: {key: (value, contents(value)) for key, value in list(vars(owner).items())}
        for name, owner in namespaces()
    }
    state["os.environ"] = {key: (value, value) for key, value in os.environ.items()}
    hooks = {
        "os.register_at_fork": len(fork_hooks),
        "signal.signal": [signal.getsignal(number) for number in signal.Signals],
        "sys.hooks": [sys.excepthook, sys.gettrace(), sys.getprofile()],
        "sys.meta_path": list(sys.meta_path),
        "atexit.register": atexit._ncallbacks(),
        "warnings.filters": list(warnings.filters),
        "torch.modes": (torch._C._len_torch_function_stack(), torch._C._len_torch_dispatch_stack()),
    }
    for name, value in hooks.items():
        owner, _, key = name.partition(".")
        state.setdefault(owner, {})[key] = value, value
    return state


def changed_by(action):
    before = snapshot()
    action()
    after = snapshot()
    names = (
        f"{name}.{key}"
        for name in before.keys() & after.keys()
        for key in before[name].keys() | after[name].keys()
        if before[name].get(key, (0, None))[1] != after[name].get(key, (0, None))[1]
    )
    return sorted(name for name in names if not name.startswith(BOOKKEEPING))


fork_hooks, register_at_fork = [], os.register_at_fork
os.register_at_fork = lambda **hooks: fork_hooks.append(hooks) or register_at_fork(**hooks)
# transformers loads its modules when they are named, and replaces itself as it does.
for _ in range(2):
    from transformers import GenerationMixin, Pipeline, Trainer  # noqa: F401
__import__("lightning"), __import__("pytorch_lightning")
# Without opwright, fastai imports only if it finds this.
torch.jit.script = lambda function: function
__import__("fastai.callback.fp16"), __import__("fastai.distributed")
del torch.jit.script
changes = {
    "At the import": changed_by(lambda: __import__("opwright")),
    "At the first use": changed_by(lambda: torch.ones(1, device="opwright").cpu()),
    "At `huggingface.enable()`": changed_by(lambda: sys.modules["opwright"].huggingface.enable()),
}
print(json.dumps(changes))
