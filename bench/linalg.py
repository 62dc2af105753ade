"""Times factorizations on the device against LAPACK in eager PyTorch."""

from collections.abc import Callable
from functools import partial

import opwright  # noqa: F401
import torch
from turns import heading, ratio, row, take_turns, timed

SIZES = (32, 128)
FUNCTIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "inv": torch.linalg.inv,
    "cholesky": torch.linalg.cholesky,
    "svdvals": torch.linalg.svdvals,
}


def measure(function: Callable[[torch.Tensor], torch.Tensor], size: int) -> str:
    factor = torch.randn(size, size)
    matrix = factor @ factor.T / size + torch.eye(size)

    def step(device: str) -> torch.Tensor:
        return function(matrix.to(device)).cpu()

    torch.testing.assert_close(step("opwright"), step("cpu"), rtol=1e-4, atol=1e-4)
    times = take_turns({device: timed(partial(step, device)) for device in ("cpu", "opwright")}, 3)
    return ratio(times["opwright"], times["cpu"])


def main() -> None:
    print(heading("Function", *(f"{size} rows, ÷ eager" for size in SIZES)))
    for name, function in FUNCTIONS.items():
        print(row(f"`{name}`", *(measure(function, size) for size in SIZES)), flush=True)


if __name__ == "__main__":
    main()
