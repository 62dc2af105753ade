"""Archives with the ops that PT2E quantization writes."""

import pytest
import torch
import torch.ao.quantization.fx._decomposed
from cases import Case
from command import assert_close, run, save
from torch.nn import functional

ops = torch.ops.quantized_decomposed
LEVELS = (-128, 127, torch.int8)


class Quantized(torch.nn.Module):
    """A layer with a fixed grid for its input, and then one that chooses its grid at each call."""

    def __init__(self):
        super().__init__()
        self.register_buffer("weight", torch.randint(-127, 128, (6, 6), dtype=torch.int8))
        self.register_buffer("scales", torch.rand(6) / 100)
        self.register_buffer("zeros", torch.zeros(6, dtype=torch.int64))

    def forward(self, x):
        weight = ops.dequantize_per_channel(self.weight, self.scales, self.zeros, 0, *LEVELS)
        fixed = (0.02, 5, *LEVELS)
        x = ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *fixed), *fixed)
        x = functional.linear(x, weight)
        chosen = (*ops.choose_qparams.tensor(x, -128, 127, 1e-7, torch.int8), *LEVELS)
        x = ops.dequantize_per_tensor.tensor(ops.quantize_per_tensor.tensor(x, *chosen), *chosen)
        return functional.linear(x, weight)


@pytest.mark.parametrize("decomposed", [False, True])
def test_static_and_dynamic_quantization_stay_on_xla(decomposed, tmp_path):
    torch.manual_seed(0)
    case = Case(Quantized(), (torch.randn(4, 6),))
    program = case.export().run_decompositions() if decomposed else case.export()
    assert "quantized_decomposed.choose_qparams" in str(program.graph)
    save(tmp_path, case, program)
    assert_close(run(tmp_path), case.expected(), 1e-5)
