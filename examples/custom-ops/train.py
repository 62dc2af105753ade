"""Trains a layer through the fused op. Run `pip install .` in this folder first."""

import mylib  # noqa: F401
import opwright
import torch

x = torch.randn(64, 8, device="opwright")
target = torch.ops.mylib.feed_forward(x, torch.rand(4, 8, device="opwright"))
weight = torch.full((4, 8), 0.1, device="opwright", requires_grad=True)
optimizer = torch.optim.Adam([weight], lr=0.05)


@torch.compile(backend="opwright", fullgraph=True)
def loss_of(weight: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.mse_loss(torch.ops.mylib.feed_forward(x, weight), target)


with opwright.strict():
    first = loss_of(weight).item()
    for _ in range(100):
        optimizer.zero_grad()
        loss_of(weight).backward()
        optimizer.step()
    print(first, loss_of(weight).item())
