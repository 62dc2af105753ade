"""Training that is aware of quantization, and weights of four bits, stay on the device."""

import pytest
import torch
from torch.ao import quantization
from twins import assert_same

pytestmark = pytest.mark.filterwarnings("ignore:.*(deprecated|reduce_range)")


@pytest.mark.parametrize(
    "observer", ["default_fused_act_fake_quant", "default_fused_per_channel_wt_fake_quant"]
)
def test_a_fused_observer_follows_its_batches(observer):
    def observe(module, batches):
        rounded = torch.stack([module(batch) for batch in batches])
        return rounded, torch.autograd.grad(rounded.sum(), batches), list(module.buffers())

    batches = torch.randn(3, 4, 2, 5) * torch.tensor([1, 3, 0.5]).view(3, 1, 1, 1)
    assert_same(observe, getattr(quantization, observer)(), batches.requires_grad_())


def test_weights_of_four_bits_give_the_cpus_product_in_either_layout():
    # Whole blocks of rows and a part of one, for any vector instructions.
    levels = torch.randint(16, (144, 256), dtype=torch.int32)
    x, parameters = torch.randn(3, 256), torch.randn(4, 144, 2) / 100

    def in_the_cpus_layout(x, levels, parameters):
        packed = torch._convert_weight_to_int4pack_for_cpu(levels, 2)
        return packed, torch._weight_int4pack_mm_for_cpu(x, packed, 64, parameters)

    assert_same(in_the_cpus_layout, x, levels, parameters)
    pairs = (levels[:, ::2] << 4 | levels[:, 1::2]).to("opwright", torch.uint8)
    for inner in (2, 8):
        tiles = torch._convert_weight_to_int4pack(pairs, inner)
        product = torch._weight_int4pack_mm(x.to("opwright"), tiles, 64, parameters.to("opwright"))
        torch.testing.assert_close(product.cpu(), in_the_cpus_layout(x, levels, parameters)[1])
