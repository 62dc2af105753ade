"""Importing this defines the ops of `torch.ops.mylib`."""

import opwright

opwright.load_ops("mylib_core._core")
