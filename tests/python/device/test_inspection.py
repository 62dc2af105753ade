"""`verify` and `coverage`."""

import json

import opwright
import pytest
import torch
from outside_packages import with_faulty
from recurring import runs
from scripts import output_of, script
from torch import nn
from twins import mlp


@torch.library.custom_op("tests::slope", mutates_args=())
def slope(x: torch.Tensor, factor: float) -> torch.Tensor:
    return x * factor


def keep_factor(ctx, inputs, output):
    ctx.factor = inputs[1]


slope.register_autograd(lambda ctx, x: (-slope(x, -ctx.factor), None), setup_context=keep_factor)


@opwright.decomposition("tests::slope")
def wrong_if_negative(x, factor):
    return x * abs(factor)


class Slope(nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def forward(self, x):
        return slope(x, self.factor)


def test_a_right_model_passes_and_is_left_as_it_was():
    model = mlp(nn.BatchNorm1d(8), nn.Dropout())
    opwright.verify(model, torch.randn(6, 4))
    assert model[0].weight.is_cpu and model[0].weight.grad is None
    assert model[2].num_batches_tracked == 0 and runs() > 0


@pytest.mark.parametrize(("factor", "is_backward"), [(-2.0, False), (2.0, True)])
def test_the_first_wrong_op_is_named_with_its_origin(factor, is_backward):
    with pytest.raises(opwright.Mismatch, match=r"with float32\[6, 8\], -2.0") as caught:
        opwright.verify(mlp(Slope(factor)), torch.randn(6, 4))
    found, line = caught.value, Slope.forward.__code__.co_firstlineno + 1
    assert (found.op, found.module, found.is_backward) == ("tests::slope", "2", is_backward)
    assert found.line == f"{__file__}:{line}" and found.inputs[0].shape == (6, 8)


def test_a_wrong_entry_of_the_registry_is_named(tmp_path):
    code = """
        import opwright, torch
        opwright.load_ops("faulty._core")
        model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Linear(8, 2))
        try:
            opwright.verify(model, torch.randn(6, 4))
        except opwright.Mismatch as found:
            print(found.op, found.module, found.is_backward)
    """
    assert output_of(script(with_faulty(tmp_path), code)) == "aten::tanh_backward 1 True\n"


def test_the_weights_that_a_function_closes_over_keep_their_gradients():
    layer = nn.Linear(4, 2).to("opwright")
    layer.bias.grad = torch.ones(2, device="opwright")
    opwright.verify(lambda x: layer(x), torch.randn(6, 4))
    assert layer.weight.grad is None and layer.bias.grad.tolist() == [1, 1]


def test_the_signs_of_singular_vectors_are_no_mismatch():
    opwright.verify(lambda x: torch.linalg.svd(x).U.square(), torch.randn(4, 4))
    assert runs() > 0


def test_coverage_names_what_falls_back_and_where():
    class Positive(nn.Module):
        def forward(self, x):
            return x.flatten()[x.flatten().gt(0).nonzero()]

    coverage = opwright.coverage(nn.Sequential(mlp(), Positive()), torch.randn(6, 4))
    assert coverage.on_host == {"aten::nonzero"}
    assert f"{__file__}:{Positive.forward.__code__.co_firstlineno + 1}" in str(coverage)
    statuses = {op["name"]: op["status"] for op in json.loads(coverage.render("json"))["ops"]}
    assert (statuses["aten::nonzero"], statuses["aten::tanh_backward"]) == ("host", "lowered")
