"""Many architectures, with no fallback: forward and backward on the device, and as archives."""

import architectures
import opwright
import pytest
import torch
from command import assert_close, largest, run, save
from torch.utils._pytree import tree_leaves
from twins import moved

ALWAYS_RUN = {"fcos", "mixtral", "torch_transformer"}
each_architecture = pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in ALWAYS_RUN else pytest.mark.slow)
        for name in architectures.NAMES
    ],
)


def outputs_and_gradients(model, inputs):
    outputs = tree_leaves(model(*inputs))
    generator = torch.Generator().manual_seed(0)
    weights = [torch.randn(each.shape, generator=generator).to(each.device) for each in outputs]
    torch.autograd.backward(outputs, weights)
    gradients = {name: p.grad for name, p in model.named_parameters() if p.grad is not None}
    return {str(number): each.detach() for number, each in enumerate(outputs)}, gradients


@each_architecture
@pytest.mark.policy("always", "never")
def test_on_the_device(name):
    case = architectures.build(name)
    with opwright.strict():
        actual = outputs_and_gradients(*moved((case.model, case.args)))
        opwright.sync()
    assert all(each.device.type == "opwright" for each in tree_leaves(actual))
    (outputs, gradients), expected = (
        moved(actual, "cpu"),
        outputs_and_gradients(case.model, case.args),
    )
    assert_close(outputs, expected[0], case.tolerance)
    assert gradients.keys() == expected[1].keys()
    # A gradient that should be zero is all rounding, so it is measured against the others.
    floor = 1e-3 * max(map(largest, expected[1].values()))
    for key, gradient in expected[1].items():
        atol = case.tolerance * max(floor, largest(gradient))
        torch.testing.assert_close({key: gradients[key]}, {key: gradient}, rtol=0, atol=atol)


@each_architecture
def test_as_an_archive(name, tmp_path):
    case = architectures.build(name)
    save(tmp_path, case, case.export())
    assert_close(run(tmp_path), case.expected(), case.tolerance)
    (tmp_path / "model.pt2").unlink()


@pytest.mark.policy("always", "never")
def test_the_fused_layers_of_inference():
    case = architectures.build("torch_transformer")
    model, inputs = moved((case.model, case.args))
    with torch.no_grad(), opwright.strict():
        assert_close({"output_0": model(*inputs).cpu()}, case.expected(), case.tolerance)
