"""Programs whose memory laziness could blow up. Each takes a device and a scale.

At the scale 10, a program's tensors are ten times as large.
"""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint
from workloads import WORKLOADS, optimizer, train_step

Case = Callable[[str, int], torch.Tensor]
CASES: dict[str, Case] = {}


def case(program: Case) -> Case:
    CASES[program.__name__] = program
    return program


def block(width: int, hidden: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))


def gradient_norms(model: nn.Module) -> torch.Tensor:
    return torch.stack([p.grad.norm() for p in model.parameters() if p.grad is not None]).cpu()


@case
def checkpointing(device: str, scale: int) -> torch.Tensor:
    blocks = nn.ModuleList(block(128, 2048) for _ in range(8)).to(device)
    y = torch.randn(8192 * scale, 128).to(device)
    for each in blocks:
        y = y + checkpoint(each, y, use_reentrant=False)
    y.square().mean().backward()
    return gradient_norms(blocks)


@case
def chunked_search(device: str, scale: int) -> torch.Tensor:
    points = torch.randn(40_000 * scale, 32).to(device)
    chunks = points[:40_000].split(1000)
    # Each point is its own nearest neighbour.
    nearest = [torch.cdist(chunk, points).topk(2, largest=False).values[:, 1] for chunk in chunks]
    return torch.cat(nearest).cpu()


@case
def micro_batches(device: str, scale: int) -> torch.Tensor:
    model = nn.Sequential(*(block(128, 1024) for _ in range(4))).to(device)
    for _ in range(16):
        model(torch.randn(4096 * scale, 128).to(device)).square().mean().backward()
    return gradient_norms(model)


@case
def evaluation(device: str, scale: int) -> torch.Tensor:
    model = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 16, 3)).to(device)
    total = torch.zeros((), device=device)
    with torch.no_grad():
        for _ in range(200):
            total += model(torch.randn(64 * scale, 3, 64, 64).to(device)).square().mean()
    return total.cpu()


@case
def attention(device: str, scale: int) -> torch.Tensor:
    q, k, v = (torch.randn(scale, 8, 8192, 64).to(device) for _ in range(3))
    return F.scaled_dot_product_attention(q, k, v).square().mean().cpu()


@case
def encoder_training(device: str, scale: int) -> torch.Tensor:
    layers = (nn.TransformerEncoderLayer(256, 8, 1024, 0.0, batch_first=True) for _ in range(4))
    model = nn.Sequential(*layers).to(device)
    model(torch.randn(scale, 4096, 256).to(device)).abs().mean().backward()
    return gradient_norms(model)


@case
def row_writes(device: str, scale: int) -> torch.Tensor:
    buffer = torch.zeros(10_000 * scale, 10_000, device=device)
    sums = []
    for row in range(30):
        buffer[row * 7] = torch.randn(10_000).to(device)
        sums.append(buffer[row * 7].sum().cpu())
    return torch.stack(sums)


def training(name: str) -> Case:
    def three_steps(device: str, scale: int) -> torch.Tensor:
        model, inputs, _ = WORKLOADS[name]()
        # The LSTM's tokens have the batch as their second axis.
        axes = (1, 0) if name == "lstm_train" else (0, 0)
        batch = tuple(
            torch.cat([x] * scale, at).to(device) for x, at in zip(inputs, axes, strict=True)
        )
        steps = optimizer(model.to(device))
        return torch.stack([train_step(model, steps, batch).cpu() for _ in range(3)])

    return three_steps


CASES |= {name: training(name) for name in WORKLOADS if name.endswith("_train")}
