"""Calls an op of another library on device tensors, with no copy or sync written by hand."""

import opwright
import torch
from torchvision.ops import nms

corners = torch.rand(100, 2, device="opwright")
boxes = torch.cat([corners, corners + 0.5], dim=1)
kept = nms(boxes, torch.rand(100, device="opwright"), iou_threshold=0.3)
print(f"{len(kept)} boxes kept, on {kept.device}")
print(opwright.report())
