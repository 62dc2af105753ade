"""What samples cannot show of some rare ops: how Python reaches them, and their host kernels."""

import pytest
import torch
from torch.func import _random
from torch.quasirandom import SobolEngine
from twins import assert_same


def test_stateless_keys_give_the_cpus_numbers():
    def drawn(key, low):
        keys = _random.split(_random.fold_in(key, 2**64 - 1), 3)[:, None]
        spread = _random.uniform(keys, (3, 70), low=low, high=4.0)
        slope = torch.autograd.grad(spread.sum(), low)
        return spread, slope, _random.normal(key, (101,)), _random.randint(keys, (3, 9), high=1000)

    assert_same(drawn, _random.key(7), torch.rand(70, requires_grad=True))


def test_a_sobol_engine_runs_with_its_state_on_the_device():
    def drawn(out):
        engine = SobolEngine(5, scramble=True, seed=1)
        engine.draw(3, out=out)
        engine.quasi, engine.sobolstate = (
            x.to(out.device) for x in (engine.quasi, engine.sobolstate)
        )
        return out, engine.fast_forward(1000).draw(70), engine.draw(2, dtype=torch.float64)

    assert_same(drawn, torch.empty(0), rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore:FOUND weight out of range")
def test_composite_ops_that_read_memory_are_taken_whole():
    def results(state, matrices, x):
        torch._sobol_engine_initialize_state_(state, 3)
        torch._sobol_engine_scramble_(state, matrices, 3)
        bounds = torch.choose_qparams_optimized(x, 40, 20, 0.16, 4)
        pruned = torch._rowwise_prune(x, x[:, 0] > 0, torch.int32)
        reshaped = torch._reshape_from_tensor(x, torch.tensor([4, -1]))
        return state, bounds, pruned, reshaped, torch._saturate_weight_to_fp16(x * 1e5)

    given = torch.zeros(3, 30).long(), torch.randint(2, (3, 30, 30)).tril(), torch.randn(8, 5)
    on_host = ["_sobol_engine_initialize_state_", "choose_qparams_optimized", "nonzero"]
    assert_same(results, *given, fallbacks=[f"aten::{name}" for name in on_host])


def test_a_file_is_read_and_never_shared(tmp_path):
    path = tmp_path / "numbers"
    torch.arange(4.0).numpy().tofile(path)
    assert torch.from_file(str(path), size=3, device="opwright").tolist() == [0, 1, 2]
    with pytest.raises(RuntimeError, match="cannot share its memory"):
        torch.from_file(str(path), shared=True, size=3, device="opwright")


def test_products_with_a_wider_result_take_an_out():
    x = torch.randn(2, 3, 3).bfloat16()
    on_device, out = x.to("opwright"), torch.empty(0, device="opwright")
    assert torch.bmm(on_device, on_device, torch.float32, out=out) is out
    torch.testing.assert_close(out.cpu(), x.float() @ x.float())
