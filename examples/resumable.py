"""Trains a sharded model, and goes on from its last checkpoint: `torchrun resumable.py FOLDER`."""

import sys
from pathlib import Path

import opwright
import torch
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.checkpoint.state_dict_loader import load
from torch.distributed.checkpoint.state_dict_saver import save
from torch.distributed.fsdp import fully_shard

STEPS = 6

torch.distributed.init_process_group("gloo")
rank, count = torch.distributed.get_rank(), torch.distributed.get_world_size()
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 2)).to("opwright")
fully_shard(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)


# A checkpoint's `.metadata` is written last, so one that was cut short has none.
folder = Path(sys.argv[1])
done = max((int(each.parent.name) for each in folder.glob("*/.metadata")), default=0)
if done:
    weights, moments = get_state_dict(model, optimizer)
    load({"model": weights, "optimizer": moments}, checkpoint_id=folder / str(done))
    set_state_dict(model, optimizer, model_state_dict=weights, optim_state_dict=moments)

for step in range(done + 1, STEPS + 1):
    batch = torch.randn(count, 8, 4, generator=torch.Generator().manual_seed(step))
    optimizer.zero_grad()
    model(batch[rank].to("opwright")).square().mean().backward()
    optimizer.step()
    weights, moments = get_state_dict(model, optimizer)
    save({"model": weights, "optimizer": moments}, checkpoint_id=folder / str(step))
print(f"Rank {rank} ran steps {done + 1} to {STEPS}. {opwright.report()}")
torch.distributed.destroy_process_group()
