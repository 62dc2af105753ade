"""Trains an adapter behind frozen weights. Its `silu_backward` has a default kernel in PyTorch."""

import opwright
import torch
from torch import nn

frozen = nn.Linear(32, 32).requires_grad_(False)
model = nn.Sequential(frozen, nn.Linear(32, 8), nn.SiLU(), nn.Linear(8, 1)).to("opwright")
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
x = torch.randn(64, 32, device="opwright")

with opwright.strict():
    for _ in range(20):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(x), x[:, :1])
        torch.autograd.backward(loss)
        optimizer.step()
print(f"loss {loss.item():.3f}")
print(opwright.report())
