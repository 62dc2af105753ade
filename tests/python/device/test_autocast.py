"""`torch.autocast` does on the device what it does on CUDA, for which no GPU is needed."""

import itertools

import pytest
import torch
from opwright._private import has_kernel, op_named, op_names, tree_leaves
from torch import bfloat16, float16, float32, float64, int64
from torchvision import ops as vision

from tools.dump_schemas import Arrived, BelowAutocast, Placeholder, stand_in

# cuDNN's recurrent op has an autocast kernel of its own, which reads its weights.
OPS = [
    name
    for name in op_names()
    if name.startswith("aten::") and has_kernel(name, "AutocastCUDA") and name != "aten::_cudnn_rnn"
]
# For the first tensor of a call, and for all the others.
DTYPES = list(itertools.product([bfloat16, float16, float32, float64, int64], repeat=2))


class Below(BelowAutocast):
    """Gives each tensor's dtype, and each dtype that is an argument."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        try:
            return super().__torch_dispatch__(func, types, args, kwargs)
        except Arrived as arrived:
            leaves = (getattr(leaf, "dtype", leaf) for leaf in tree_leaves((args, kwargs)))
            arrived.dtypes = [leaf for leaf in leaves if isinstance(leaf, torch.dtype)]
            raise


def under_autocast(op, device, first, others):
    """The dtypes with which the op is called, or `None` if autocast refuses the call."""
    dtypes = itertools.chain([first], itertools.repeat(others))

    def value(argument):
        is_tensor = "Tensor" in str(argument.type)
        tensor = Placeholder(next(dtypes), torch.device(device, 0)) if is_tensor else None
        return stand_in(str(argument.type), tensor)

    with torch.inference_mode():
        required = (each for each in op._schema.arguments if not each.has_default_value())
        arguments = {each.name: value(each) for each in required}
        earlier = torch.get_autocast_dtype(device)
        torch.set_autocast_dtype(device, bfloat16)
        torch.set_autocast_enabled(device, True)
        try:
            with Below():
                op(**arguments)
        except Arrived as arrived:
            # CUDA calls the overload of `norm` that takes a dtype. The device casts the input.
            return arrived.dtypes if arrived.op is op else arrived.dtypes[-1:]
        except RuntimeError as error:
            assert any(word in str(error) for word in ("autocast", "Autocast")), error
            return None
        finally:
            torch.set_autocast_enabled(device, False)
            torch.set_autocast_dtype(device, earlier)


def test_every_op_is_cast_or_refused_as_on_cuda():
    assert len(OPS) > 100
    for name, dtypes in itertools.product(OPS, DTYPES):
        ours, theirs = (under_autocast(op_named(name), on, *dtypes) for on in ("opwright", "cuda"))
        assert ours == theirs, (name, dtypes)


def test_a_banned_op_is_named():
    x = torch.rand(3, device="opwright")
    message = r"aten::binary_cross_entropy: .*unsafe to autocast"
    with torch.autocast("opwright"), pytest.raises(RuntimeError, match=message):
        torch.nn.functional.binary_cross_entropy(x, x)


BOXES = torch.tensor([[0, 0, 0, 4, 4], [0, 1, 0.5, 4, 4], [0, 3, 3, 5, 5]])
VISION = {
    "nms": lambda x, boxes: vision.nms(boxes[:, 1:], x.flatten()[:3], 0.5),
    "deform_conv2d": lambda x, boxes: vision.deform_conv2d(
        x, boxes.new_full((1, 2, 5, 5), 0.25), boxes.new_ones(3, 4, 1, 1)
    ),
    **{
        name: lambda x, boxes, name=name: getattr(vision, name)(x, boxes, 2)
        for name in ("roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool")
    },
}


@pytest.mark.parametrize("name", VISION)
def test_torchvisions_ops_compute_in_float32_as_on_cuda(name):
    assert has_kernel(f"torchvision::{name}", "AutocastCUDA")
    x = torch.randn(1, 4, 5, 5, generator=torch.manual_seed(0)).bfloat16()
    on_cpu, on_device = x.clone().requires_grad_(), x.to("opwright").requires_grad_()
    expected = VISION[name](on_cpu.float(), BOXES)
    with torch.autocast("opwright", bfloat16):
        actual = VISION[name](on_device, BOXES.to("opwright"))
    if expected.is_floating_point():
        expected = expected.bfloat16()
    torch.testing.assert_close(actual.cpu(), expected)
    if expected.requires_grad:
        (expected.sum() + actual.sum().cpu()).backward()
        torch.testing.assert_close(on_device.grad.cpu(), on_cpu.grad)
