"""Sparse gradients across processes."""

import opwright
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel


def train(rank, count, device):
    def weights(device, ranks, wrap):
        torch.manual_seed(0)
        layers = nn.Embedding(12, 4, padding_idx=3, sparse=True), nn.Linear(4, 1)
        model = wrap(nn.Sequential(*layers).to(device))
        optimizers = [
            torch.optim.SparseAdam(layers[0].parameters(), 0.1),
            torch.optim.SGD(layers[1].parameters(), 0.1),
        ]
        for batch in torch.randint(12, (3, count, 5)):
            model.zero_grad()
            model(batch[ranks].to(device)).square().mean().backward()
            assert layers[0].weight.grad.is_sparse
            for optimizer in optimizers:
                optimizer.step()
        return list(model.parameters())

    actual = weights(device, rank, DistributedDataParallel)
    assert all(each.is_opwright for each in actual) and not opwright.report().fallbacks
    expected = weights("cpu", slice(None), lambda model: model)
    torch.testing.assert_close([each.cpu() for each in actual], expected)
