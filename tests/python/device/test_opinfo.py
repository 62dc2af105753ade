"""A seeded slice of PyTorch's operator suite. `python -m tools.opinfo` runs all of it."""

import random

import pytest
import torch

from tools.opinfo.answers import difference
from tools.opinfo.judge import judge
from tools.opinfo.suite import CHECKS, ENTRIES, EXCEPTIONS, entries_of, is_exception

SLICE = dict.fromkeys(CHECKS, 5) | {"float32": 30, "exports": 3}
PASSING = [
    (check, name)
    for check in CHECKS
    for name in random.Random(check).sample(entries_of(check), SLICE[check])
    if not is_exception(check, name)
]
MISSING = [
    (check, name)
    for each in EXCEPTIONS["miss"]
    for check in each["checks"]
    for name in each["entries"]
]


@pytest.mark.parametrize(("check", "name"), PASSING)
@pytest.mark.policy("always", "never")
def test_a_sample_gives_the_answer_of_the_cpu(check, name):
    finding = judge(check, name, count=1)
    assert not finding.is_miss, finding.detail


@pytest.mark.parametrize(("check", "name"), MISSING)
def test_an_exception_still_misses(check, name):
    assert any(judge(check, name, count).is_miss for count in (2, 20, None))


def test_a_doubt_in_bfloat16_is_settled_only_for_an_answer_as_exact_as_that_of_the_cpu():
    exact = torch.tensor([1.0, 0.0], dtype=torch.float64)
    expected, near, far = (torch.tensor([1, x], dtype=torch.bfloat16) for x in (0.01, -0.005, 0.05))
    assert difference(ENTRIES["add"], near, expected) is not None
    assert difference(ENTRIES["add"], near, expected, lambda: exact) is None
    assert difference(ENTRIES["add"], far, expected, lambda: exact) is not None
