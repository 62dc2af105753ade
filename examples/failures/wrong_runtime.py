"""Trains an LSTM. If OPWRIGHT_PJRT_PLUGIN names a plugin of the wrong version, it says so."""

import opwright
import torch

try:
    lstm = torch.nn.LSTM(16, 16).to("opwright")
except RuntimeError as error:
    print(f"cannot start: {error}")
else:
    optimizer = torch.optim.SGD(lstm.parameters(), lr=0.1)
    for _ in range(3):
        optimizer.zero_grad()
        lstm(torch.randn(10, 4, 16, device="opwright"))[0].square().mean().backward()
        optimizer.step()
    print(opwright.report())
