import opwright
import pytest
import torch
from opwright_core import _native


@pytest.fixture(autouse=True)
def fresh_device(policy):
    opwright.sync()
    _native.restart_policy()
    opwright.reset_report()
    torch.manual_seed(0)
