"""Writes that are computed from the memory that they overwrite, which XLA does in place."""

import pytest
import torch
from scripts import output_of
from twins import assert_same

pytestmark = pytest.mark.policy("always", "never")


@pytest.mark.parametrize("is_pending", [False, True])
def test_one_view_is_written_from_another(is_pending):
    def overwritten(x):
        y = x.exp() if is_pending else x
        y.view(-1)[:12] = 2 * y[:3, :4].t().flatten()
        y[:2, :3] = 1
        return y

    assert_same(overwritten, torch.arange(24.0).view(4, 6))


def test_a_shift_that_xla_itself_reshapes():
    assert_same(lambda x: x.slice_scatter(2 * x[:-1], 0, 1).cummax(0)[0], torch.arange(16.0))


@pytest.mark.policy("always")
def test_the_same_with_no_kernels():
    output_of("-m", "pytest", __file__, "-k", "not no_kernels", OPWRIGHT_KERNELS=0)
