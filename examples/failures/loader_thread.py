"""Makes, copies, pickles and views device tensors in other threads, while this one syncs."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import opwright
import torch


def load(number: int) -> torch.Tensor:
    batch: torch.Tensor = pickle.loads(pickle.dumps(torch.full((8,), number).to("opwright")))
    return batch.clone().as_strided((3, 4), (2, 1))


total = torch.zeros((), dtype=torch.int64, device="opwright")
with ThreadPoolExecutor(4) as loaders:
    for batch in loaders.map(load, range(20)):
        total += batch.sum()
        opwright.sync()
print(f"total {total.item()}")
print(opwright.report())
