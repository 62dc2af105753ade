"""Runs PyTorch's own operator suite, OpInfo, on the device against the CPU, forward and backward.

    python tools/opinfo.py --samples 3             a seeded slice of every entry
    python tools/opinfo.py nn.functional.conv2d    all the samples of the entries that start so

It prints each entry that is not right on XLA alone, and then the totals. Where a sample draws
random numbers or leaves elements undefined, only dtypes and sizes are compared.
"""

import argparse
import collections
import enum
import random
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import opwright
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

# What PyTorch's `test_compare_cpu` allows between two devices.
BETWEEN_DEVICES = {"atol": 1e-3, "rtol": 1e-3}


class Verdict(enum.IntEnum):
    """From the best to the worst."""

    RIGHT = 0
    ON_HOST = 1
    RAISES = 2
    WRONG = 3


class DrawWatcher(TorchDispatchMode):
    """Sees a call draw random numbers, although OpInfo restores the generator afterwards."""

    has_drawn = False

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        state = torch.get_rng_state()
        results = op(*args, **(kwargs or {}))
        self.has_drawn |= not torch.equal(state, torch.get_rng_state())
        return results


def on_device(tensor: torch.Tensor) -> torch.Tensor:
    """With its strides and offset, which some ops read."""
    moved = opwright._storage.moved_with_geometry(tensor.detach(), "opwright")
    return moved.detach().requires_grad_(tensor.requires_grad)


def copied(tensor: torch.Tensor) -> torch.Tensor:
    """So that an op in place leaves the expected answer alone."""
    return opwright._storage.moved_with_geometry(tensor.detach(), "cpu")


def tensors(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def call(entry: Any, arguments: Any, process: Callable[[Any], Any]) -> Any:
    """The results, and the gradients of a weighted sum of them."""
    first, args, kwargs = arguments
    results = entry(first, *args, **kwargs)
    results = process(list(results) if isinstance(results, tuple) else results)
    leaves = [each for each in tensors(arguments) if each.requires_grad]
    outputs = [each for each in tensors(results) if each.requires_grad]
    if not (leaves and outputs):
        return results, []
    generator = torch.Generator().manual_seed(0)
    weights = [torch.rand(each.shape, generator=generator).to(each) for each in outputs]
    return results, torch.autograd.grad(outputs, leaves, weights, allow_unused=True)


def pairs(entry: Any, dtype: torch.dtype, count: int | None) -> Iterator[tuple[Any, Any]]:
    """The device's pending answer and the CPU's, for each sample that the CPU accepts."""
    has_gradient = entry.supports_autograd and dtype in entry.supported_backward_dtypes("cpu")
    torch.manual_seed(0)
    samples = list(entry.sample_inputs("cpu", dtype, requires_grad=has_gradient))
    for sample in random.Random(0).sample(samples, min(count or len(samples), len(samples))):
        arguments = sample.input, sample.args, sample.kwargs
        moved = tree_map_only(torch.Tensor, on_device, arguments)
        if "device" in sample.kwargs:
            moved[2]["device"] = "opwright"
        if entry.name == "tensor_split":
            moved = moved[0], sample.args, moved[2]  # Its indices must stay on the CPU.
        try:
            expected = call(entry, arguments, sample.output_process_fn_grad)
        except (RuntimeError, TypeError):
            continue
        actual = call(entry, moved, sample.output_process_fn_grad)
        first, args, kwargs = tree_map_only(torch.Tensor, copied, arguments)
        with DrawWatcher() as watcher:  # type: ignore[no-untyped-call]
            entry(first, *args, **kwargs)
        if watcher.has_drawn or entry.has_nondeterministic_output or "empty" in entry.name:
            actual, expected = tree_map_only(torch.Tensor, torch.zeros_like, (actual, expected))
        yield actual, expected


def judge(entry: Any, dtype: torch.dtype, count: int | None) -> tuple[Verdict, str]:
    opwright.reset_report()
    try:
        answers = list(pairs(entry, dtype, count))
        opwright.sync()  # One graph for all the samples compiles much faster.
        fetched = [tree_map_only(torch.Tensor, torch.Tensor.cpu, actual) for actual, _ in answers]
    except Exception as error:
        return Verdict.RAISES, f"{type(error).__name__}: {error}"
    tolerances: Any = BETWEEN_DEVICES if dtype.itemsize > 2 else {"atol": 5e-2, "rtol": 2e-2}
    for actual, (_, expected) in zip(fetched, answers, strict=True):
        try:
            torch.testing.assert_close(actual, expected, equal_nan=True, **tolerances)
        except AssertionError as error:
            return Verdict.WRONG, str(error)
    fallbacks = opwright.report().fallbacks
    return (Verdict.ON_HOST, ", ".join(fallbacks)) if fallbacks else (Verdict.RIGHT, "")


def chosen(prefixes: Sequence[str], dtype: torch.dtype) -> list[Any]:
    def applies(entry: Any) -> bool:
        is_elsewhere = "sparse" in entry.name or "jiterator" in entry.name
        return not is_elsewhere and dtype in entry.supported_dtypes("cpu")

    return [e for e in op_db if applies(e) and e.full_name.startswith(tuple(prefixes) or "")]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("entries", nargs="*", help="the starts of entries' names")
    parser.add_argument("--dtype", default="float32", type=lambda name: getattr(torch, name))
    parser.add_argument("--samples", type=int, help="at most this many for each entry")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    totals = collections.Counter[Verdict]()
    for entry in chosen(arguments.entries, arguments.dtype):
        verdict, detail = judge(entry, arguments.dtype, arguments.samples)
        totals[verdict] += 1
        if verdict != Verdict.RIGHT:
            print(
                f"{verdict.name:8}{entry.full_name}: {' '.join(detail.split())[:300]}", flush=True
            )
    print(", ".join(f"{verdict.name}: {totals[verdict]}" for verdict in Verdict))


if __name__ == "__main__":
    main()
