"""Unpools with indices that are a pending second output: lowered, and then through the fallback."""

import opwright
import torch
from torch.nn import functional as F

x = torch.randn(1, 2, 8, 8, device="opwright")
lowered = F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), kernel_size=[2, 2])
with opwright.on_host("aten::max_unpool2d"):
    on_host = F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), kernel_size=[2, 2])
print(f"equal: {torch.equal(lowered, on_host)}")
print(opwright.report())
