"""A seeded slice of PyTorch's operator suite, forward and backward."""

import sys

import pytest
import torch
from scripts import ROOT

sys.path.append(str(ROOT / "tools"))

from opinfo import Verdict, chosen, judge

# The entries that raise, and why. One that starts to pass must be taken out.
EXCEPTIONS = {"chalf": "The device has no complex32."}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("entry", chosen([], torch.float32), ids=lambda entry: entry.full_name)
def test_one_sample_gives_the_answer_of_the_cpu(entry):
    verdict, detail = judge(entry, torch.float32, count=1)
    allowed = (
        {Verdict.RAISES} if entry.full_name in EXCEPTIONS else {Verdict.RIGHT, Verdict.ON_HOST}
    )
    assert verdict in allowed, detail
