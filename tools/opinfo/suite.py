"""OpInfo's entries and samples, and the verdicts on them."""

import enum
import random
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

DTYPES = ("float32", "float64", "bfloat16", "complex64", "int64", "bool")
CHECKS = (*DTYPES, "exports", "errors")

# `jiterator` compiles CUDA source, and `sparse` takes sparse tensors.
ENTRIES = {
    entry.full_name: entry
    for entry in op_db
    if "sparse" not in entry.full_name and "jiterator" not in entry.full_name
}

EXCEPTIONS = tomllib.loads(Path(__file__).with_name("exceptions.toml").read_text())


class Verdict(enum.StrEnum):
    RIGHT = "right"
    ON_HOST = "right, with a fallback"
    RAISES = "raises"
    WRONG = "wrong"
    # PyTorch itself runs, or exports, none of the samples.
    NO_SAMPLES = "no samples"


class Finding(NamedTuple):
    verdict: Verdict
    detail: str = ""

    @property
    def is_miss(self) -> bool:
        return self.verdict in (Verdict.RAISES, Verdict.WRONG)


def raised(error: BaseException) -> Finding:
    return Finding(Verdict.RAISES, f"{type(error).__name__}: {error}")


def dtype_of(check: str) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, check, torch.float32)
    return dtype


def entries_of(check: str) -> list[str]:
    def applies(entry: Any) -> bool:
        if check == "errors":
            return entry.error_inputs_func is not None
        return dtype_of(check) in entry.supported_dtypes("cpu")

    return [name for name, entry in ENTRIES.items() if applies(entry)]


def is_exception(check: str, name: str) -> bool:
    return any(check in each["checks"] and name in each["entries"] for each in EXCEPTIONS["miss"])


def samples_of(entry: Any, dtype: torch.dtype, count: int | None, has_gradient: bool) -> list[Any]:
    """A seeded choice of `count` samples, or all of them."""
    torch.manual_seed(0)
    samples = entry.sample_inputs("cpu", dtype, requires_grad=has_gradient)
    dense = [s for s in samples if all(x.layout == torch.strided for x in tensors(arguments_of(s)))]
    return random.Random(0).sample(dense, min(count or len(dense), len(dense)))


def arguments_of(sample: Any) -> Any:
    return (sample.input, *sample.args), sample.kwargs


def tensors(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class _DrawWatcher(TorchDispatchMode):
    """Sees a call draw random numbers, although OpInfo restores the generator afterwards."""

    has_drawn = False

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        state = torch.get_rng_state()
        results = op(*args, **(kwargs or {}))
        self.has_drawn |= not torch.equal(state, torch.get_rng_state())
        return results


def has_open_elements(entry: Any, arguments: Any) -> bool:
    """Whether this call draws random numbers, or leaves elements undefined. It may write."""
    with _DrawWatcher() as watcher:  # type: ignore[no-untyped-call]
        entry(*arguments[0], **arguments[1])
    return watcher.has_drawn or entry.has_nondeterministic_output or "empty" in entry.name
