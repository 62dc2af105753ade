"""Times factorizations on the device against LAPACK in eager PyTorch.

`OPWRIGHT_COMPILE=never` times the interpreter, and `always` times XLA's graphs.
"""

from collections.abc import Callable
from functools import partial

import opwright  # noqa: F401
import torch
from turns import heading, ratio, row, take_turns, timed

# The number of matrices, and their rows.
SIZES = ((10_000, 3), (1, 128), (1, 512), (1, 1024))

Function = Callable[[torch.Tensor], tuple[torch.Tensor, ...]]

# Each function, and how to multiply its results out, since the signs of vectors are unspecified.
FUNCTIONS: dict[str, tuple[Function, Callable[..., torch.Tensor]]] = {
    "cholesky": (lambda a: (torch.linalg.cholesky(a),), torch.clone),
    "solve": (lambda a: (torch.linalg.solve(a, a[..., :8].flip(-2)),), torch.clone),
    "inv": (lambda a: (torch.linalg.inv(a),), torch.clone),
    "qr": (torch.linalg.qr, torch.matmul),
    "eigh": (torch.linalg.eigh, lambda values, q: q * values.unsqueeze(-2) @ q.mT),
    "svd": (torch.linalg.svd, lambda u, values, vh: u * values.unsqueeze(-2) @ vh),
    "svdvals": (lambda a: (torch.linalg.svdvals(a),), torch.clone),
}


def measure(name: str, count: int, size: int) -> str:
    function, multiplied_out = FUNCTIONS[name]
    factor = torch.randn(count, size, size)
    matrices = factor @ factor.mT / size + torch.eye(size)

    def step(device: str) -> list[torch.Tensor]:
        return [result.cpu() for result in function(matrices.to(device))]

    ours, eager = (multiplied_out(*step(device)) for device in ("opwright", "cpu"))
    torch.testing.assert_close(ours, eager, rtol=1e-4, atol=1e-4)
    times = take_turns({device: timed(partial(step, device)) for device in ("cpu", "opwright")}, 3)
    return ratio(times["opwright"], times["cpu"])


def main() -> None:
    print(heading("Function, ÷ eager", *(f"{count:,} of {size:,} rows" for count, size in SIZES)))
    for name in FUNCTIONS:
        print(row(f"`{name}`", *(measure(name, *sizes) for sizes in SIZES)), flush=True)


if __name__ == "__main__":
    main()
