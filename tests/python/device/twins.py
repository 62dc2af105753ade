"""Does the same on the CPU and on the device, and compares."""

import copy

import opwright
import torch
from torch import nn
from torch.utils._pytree import tree_leaves, tree_map_only


def moved(tree, device="opwright"):
    def move(value):
        if isinstance(value, nn.Module):
            return copy.deepcopy(value).to(device)
        return value.detach().to(device, copy=True).requires_grad_(value.requires_grad)

    return tree_map_only((torch.Tensor, nn.Module), move, tree)


def assert_same(function, *arguments, fallbacks=(), **tolerances):
    """`function` gives the CPU's results on the device, and only `fallbacks` run on the host."""
    expected = function(*moved(arguments, "cpu"))
    actual = function(*moved(arguments))
    tensors = [leaf for leaf in tree_leaves(actual) if isinstance(leaf, torch.Tensor)]
    assert tensors and all(tensor.device.type == "opwright" for tensor in tensors)
    torch.testing.assert_close(moved(actual, "cpu"), expected, equal_nan=True, **tolerances)
    assert set(opwright.report().fallbacks) == set(fallbacks)


def late(index, device="opwright"):
    """An index that is known only once its graph runs."""
    return torch.arange(index + 1.0, device=device).argmax(0, keepdim=True)


def mlp(*between):
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), *between, nn.Linear(8, 2))


def trained(model, optimizer, x, steps=3):
    for _ in range(steps):
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()
    return list(model.parameters())
