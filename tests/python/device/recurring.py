"""A step that XLA takes over under the default policy, and loops that wait for that by counting."""

import opwright
import torch


def step(x, turns=2):
    """Much cheap arithmetic in few ops, so that it soon repays a compile."""
    y = x[:, None] * x[:1024]
    for _ in range(turns):
        y = y + y - y * y
    return y.sum()


def data(device="opwright"):
    return torch.linspace(0, 1, 4096).to(device)


def repeat(action, until, most=50_000):
    """Gives what `action` gave each time."""
    results = []
    while not until():
        assert len(results) < most, opwright.report()
        results.append(action())
    return results


def has_reached_xla():
    return opwright.report().compiled > 0


def runs():
    report = opwright.report()
    return report.interpreted + report.compiled
