"""A few seconds of the soak. `python -m tools.soak` runs ten minutes, and judges the memory too."""

import sys

import opwright
from scripts import ROOT

sys.path.append(str(ROOT / "tools"))

from soak import soak


def test_eight_threads_give_the_answers_of_the_cpu():
    steps, _ = soak(seconds=4)
    assert opwright.report().fallbacks["aten::nonzero"] == steps["fall_back"] >= 8
