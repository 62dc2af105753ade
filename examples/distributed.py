"""Trains one model in several processes. Start it with `torchrun`."""

import os

import opwright
import torch

torch.distributed.init_process_group("gloo")
device = f"opwright:{os.environ['LOCAL_RANK']}"
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 2).to(device))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(3):
    optimizer.zero_grad()
    model(torch.randn(8, 4, device=device)).square().mean().backward()
    optimizer.step()
print(opwright.report())
torch.distributed.destroy_process_group()
