"""Models that torchao's PT2E flow has quantized run from an archive, and export as one module."""

import pytest
import torch
from cases import Case, convnet
from command import assert_close, opwright, run, save
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e, prepare_qat_pt2e
from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86
from torchao.testing.pt2e import _xnnpack_quantizer as xnnpack


def transformer():
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, batch_first=True)
    return nn.Sequential(nn.Embedding(20, 16), layer, nn.Linear(16, 5)).eval()


def symmetric(**options):
    config = xnnpack.get_symmetric_quantization_config(**options)
    return xnnpack.XNNPACKQuantizer().set_global(config)


def for_x86(**options):
    config = x86.get_default_x86_inductor_quantization_config(**options)
    return x86.X86InductorQuantizer().set_global(config)


MODELS = {
    "convnet": (convnet, lambda batch: torch.randn(batch, 3, 8, 8)),
    "transformer": (transformer, lambda batch: torch.randint(20, (batch, 6))),
}
# Each quantizer, and an op that it must write.
WAYS = {
    "per_tensor": (symmetric, "quantize_per_tensor.default"),
    "per_channel": (for_x86, "dequantize_per_channel"),
    "dynamic": (lambda: symmetric(is_per_channel=True, is_dynamic=True), "choose_qparams"),
    "trained": (lambda: symmetric(is_per_channel=True, is_qat=True), "dequantize_per_channel"),
}


@pytest.mark.parametrize(
    "way", ["per_tensor", "per_channel", "dynamic", pytest.param("trained", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("name", MODELS)
def test_a_quantized_model_runs_and_exports(name, way, tmp_path, jax):
    torch.manual_seed(0)
    (build, batch_of), (quantizer, op) = MODELS[name], WAYS[way]
    example, sizes = (batch_of(2),), ({0: torch.export.Dim.AUTO},)
    prepare = prepare_qat_pt2e if way == "trained" else prepare_pt2e
    observed = prepare(Case(build(), example, dynamic=sizes).export().module(), quantizer())
    observed(batch_of(8))

    case = Case(convert_pt2e(observed), example, dynamic=sizes, other_args=(batch_of(3),))
    program = case.export()
    assert f"quantized_decomposed.{op}" in str(program.graph)
    save(tmp_path, case, program)
    expected = case.expected()
    assert_close(run(tmp_path), expected, 1e-5)

    export = ("export", "model.pt2", "--input", "in.safetensors", "--output", "module")
    result = opwright(tmp_path, *export)
    assert result.returncode == 0, result.stderr
    assert_close(jax(tmp_path), expected, 1e-5)
