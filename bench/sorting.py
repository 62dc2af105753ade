"""Times sorting and selection of 2 million elements against eager PyTorch.

`OPWRIGHT_COMPILE=never` or `always` chooses the side.
"""

from collections.abc import Callable
from functools import partial

import opwright  # noqa: F401
import torch
from turns import heading, ratio, row, take_turns, timed

LENGTH = 2_000_000
INPUTS: dict[str, Callable[[], torch.Tensor]] = {
    "`float32`": lambda: torch.randn(LENGTH),
    "`int64`": lambda: torch.randint(2**40, (LENGTH,)),
    "`int64` below 1,000": lambda: torch.randint(1000, (LENGTH,)),
    "`float32`, rows of 1,000": lambda: torch.randn(LENGTH // 1000, 1000),
}
FUNCTIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "sort": lambda x: x.sort().values,
    "topk(10)": lambda x: x.topk(10).values,
    "topk(a tenth)": lambda x: x.topk(x.shape[-1] // 10).values,
    "median": lambda x: x.median() if x.dim() == 1 else x.median(-1).values,
    "unique": torch.unique,
    "argmax": lambda x: x.argmax(-1),
}


def measure(function: Callable[[torch.Tensor], torch.Tensor], x: torch.Tensor) -> str:
    inputs = {device: x.to(device) for device in ("cpu", "opwright")}

    def step(device: str) -> torch.Tensor:
        return function(inputs[device]).cpu()

    torch.testing.assert_close(step("opwright"), step("cpu"), rtol=0, atol=0)
    times = take_turns({device: timed(partial(step, device)) for device in inputs}, 3)
    return ratio(times["opwright"], times["cpu"])


def main() -> None:
    torch.manual_seed(0)
    inputs = [make() for make in INPUTS.values()]
    print(heading("Function", *(f"{name}, ÷ eager" for name in INPUTS)))
    for name, function in FUNCTIONS.items():
        print(row(f"`{name}`", *(measure(function, x) for x in inputs)), flush=True)


if __name__ == "__main__":
    main()
