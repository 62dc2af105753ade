import opwright
import pytest
import torch


@pytest.fixture(autouse=True)
def fresh_device():
    opwright.sync()
    opwright.reset_report()
    torch.manual_seed(0)
