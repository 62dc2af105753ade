"""Times attention on the device against eager PyTorch, which take turns.

python bench/attention.py [CASE ...]
"""

import argparse
import time
from collections.abc import Callable
from typing import NamedTuple

import opwright
import torch
from torch.nn import functional as F


class Case(NamedTuple):
    batch: int
    heads: int
    queries: int
    keys: int
    features: int = 64
    group: int = 1
    is_causal: bool = False
    is_padded: bool = False
    dropout: float = 0.0
    dtype: torch.dtype = torch.float32


CASES = {
    "windows": Case(256, 3, 49, 49, 32),
    "bert": Case(8, 12, 128, 128, is_padded=True),
    "bert_dropout": Case(8, 12, 128, 128, is_padded=True, dropout=0.1),
    "long": Case(1, 2, 4096, 4096),
    "causal": Case(1, 2, 4096, 4096, is_causal=True),
    "narrow": Case(1, 2, 4096, 4096, 16, is_causal=True),
    "grouped": Case(1, 8, 1024, 1024, 128, group=4, is_causal=True),
    "decode": Case(1, 12, 1, 4096),
    "decode_grouped": Case(1, 32, 1, 4096, 128, group=4),
    "decode_bf16": Case(1, 9, 1, 4096, group=3, dtype=torch.bfloat16),
}


def step_of(case: Case, device: str, trains: bool) -> Callable[[], object]:
    """The heads are split off and joined by transposes, as in a model."""
    shared = (case.keys, case.heads // case.group)
    tensors = [
        torch.randn(case.batch, *sizes, case.features).to(device, case.dtype).requires_grad_(trains)
        for sizes in [(case.queries, case.heads), shared, shared]
    ]
    mask = (torch.rand(case.batch, 1, 1, case.keys) < 0.9).to(device) if case.is_padded else None

    def step() -> object:
        query, key, value = (x.transpose(1, 2) for x in tensors)
        output = F.scaled_dot_product_attention(
            query, key, value, mask, case.dropout, case.is_causal, enable_gqa=case.group > 1
        )
        joined = output.transpose(1, 2).flatten(2)
        results = joined, torch.autograd.grad(joined, tensors, joined) if trains else None
        del output
        opwright.sync()
        return results

    return step


def seconds(step: Callable[[], object]) -> float:
    """On one thread this is CPU time, which other processes disturb less."""
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    start = clock()
    step()
    return clock() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE")
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args()
    print(f"{'':26}{'eager, ms':>10}{'opwright':>10}{'ratio':>7}")
    for name in options.cases:
        for trains in (False, True) if CASES[name].queries > 1 else (False,):
            steps = [step_of(CASES[name], device, trains) for device in ("cpu", "opwright")]
            turns = [[seconds(step) for step in steps] for _ in range(options.turns)]
            eager, ours = (1e3 * min(times) for times in zip(*turns, strict=True))
            print(f"{name + ', backward' * trains:26}{eager:10.2f}{ours:10.2f}{ours / eager:7.2f}")


if __name__ == "__main__":
    main()
