"""Saving, copying and loading tensors that have no memory to show."""

import copy
import ctypes
import io
import pickle
import subprocess

import opwright
import pytest
import safetensors.torch
import torch
from torch.distributed import checkpoint
from torch.utils.cpp_extension import include_paths, library_paths
from torch.utils.data import DataLoader, TensorDataset
from twins import assert_same, mlp, moved


def saved_and_loaded(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    file.seek(0)
    return torch.load(file, weights_only=not options)


def in_the_old_format(value):
    return saved_and_loaded(value, _use_new_zipfile_serialization=False)


@pytest.mark.parametrize("copied", [copy.deepcopy, saved_and_loaded, in_the_old_format])
def test_a_copy_keeps_values_and_sharing(copied):
    def shared(x):
        y = x.t() * 2
        whole, row, flags = copied([y, y[1], y > 0])
        row.zero_()
        return y, whole, flags

    assert_same(shared, torch.randn(3, 4))


def test_pickle():
    assert_same(lambda x: pickle.loads(pickle.dumps([x[1:], x.long()])), torch.randn(3, 2))


def test_a_checkpoint_loads_on_either_device(tmp_path):
    model = mlp(torch.nn.BatchNorm1d(8))
    state = moved(model).state_dict()
    torch.save(state, tmp_path / "state.pt")
    safetensors.torch.save_model(moved(model), tmp_path / "state.safetensors")
    torch.testing.assert_close(torch.load(tmp_path / "state.pt", "cpu"), model.state_dict())
    other = moved(mlp(torch.nn.BatchNorm1d(8)))
    safetensors.torch.load_model(other, tmp_path / "state.safetensors")
    torch.testing.assert_close(other.cpu().state_dict(), model.state_dict())


def test_a_distributed_checkpoint_saves_and_loads(tmp_path):
    saved, loaded = (moved(mlp()).state_dict() for _ in range(2))
    checkpoint.save(saved, checkpoint_id=tmp_path, no_dist=True)
    checkpoint.load(loaded, checkpoint_id=tmp_path, no_dist=True)
    torch.testing.assert_close(moved(loaded, "cpu"), moved(saved, "cpu"), rtol=0, atol=0)


def test_resizing_and_setting():
    def changed(x):
        grown = x.clone().resize_(3, 4)[:2]
        alias = x.new_empty(0).set_(x.untyped_storage(), 1, (2, 2), (1, 2))
        alias.neg_()
        return grown, x, torch.add(x, 1, out=x.new_empty(0)), x.clone().set_(), x.view(torch.int32)

    assert_same(changed, torch.randn(8))


def test_a_storage_is_freed_and_grown_again():
    def refilled(x):
        y = x.clone()
        sizes = [y.untyped_storage().resize_(size).nbytes() for size in (0, x.nbytes)]
        return y.copy_(x * 2), sizes

    assert_same(refilled, torch.randn(4))


@pytest.mark.parametrize("inference", [False, True])
def test_a_product_goes_into_an_out_with_any_strides(inference):
    def product(x, y, out):
        with torch.inference_mode(inference):
            return torch.matmul(x, y, out=out.permute(3, 2, 1, 0)), out

    assert_same(product, torch.randn(2, 3, 2, 4), torch.randn(2, 3, 4, 5), torch.zeros(5, 2, 3, 2))


def test_opcheck_can_test_for_aliases():
    x = torch.randn(3, device="opwright")
    torch.library.opcheck(torch.ops.aten.add.Tensor, (x, x + 1), test_utils="test_schema")

    with torch.library._scoped_library("aliasing", "DEF") as library:
        library.define("undeclared(Tensor x) -> Tensor")
        library.impl("undeclared", lambda x: x[1:], "CompositeExplicitAutograd")
        with pytest.raises(Exception, match="not defined to alias"):
            torch.library.opcheck(torch.ops.aliasing.undeclared, (x,), test_utils="test_schema")


def test_a_cpu_tensor_with_no_bytes_is_never_read_or_written():
    symbolic, freed = torch._efficientzerotensor(3), torch.ones(3)
    freed.untyped_storage().resize_(0)
    x = torch.ones(3, device="opwright")
    with pytest.raises(RuntimeError, match="immutable"):
        symbolic.copy_(x)
    with pytest.raises(RuntimeError, match="out of bounds for storage"):
        freed.copy_(x)
    with pytest.raises(RuntimeError, match="out of bounds for storage"):
        x.copy_(freed)
    assert x.copy_(symbolic).tolist() == [0, 0, 0]
    with opwright.on_host("aten::_efficientzerotensor"):
        assert torch._efficientzerotensor(3, device="opwright").tolist() == [0, 0, 0]


@pytest.mark.policy("always")
def test_printing_and_reading():
    x = torch.tensor([[1.5, -2.0]])
    on_device = x.to("opwright")
    assert repr(on_device) == repr(x)[:-1] + ", device='opwright:0')"
    assert (opwright.report().compiles, opwright.report().fallbacks) == (0, {})
    assert (on_device.tolist(), on_device[0, 1].item()) == (x.tolist(), -2.0)
    assert (bool(on_device.sum() < 0), f"{on_device.sum():.1f}") == (True, "-0.5")
    with pytest.raises(TypeError, match="cpu"):
        on_device.numpy()


def test_a_loader_with_workers_and_pinning():
    data = torch.randn(12, 4)
    batches = [x for (x,) in DataLoader(TensorDataset(data), 4, num_workers=2, pin_memory=True)]
    assert all(batch.is_pinned() for batch in batches)
    moved_batches = [batch.to("opwright", non_blocking=True) for batch in batches]
    torch.testing.assert_close(torch.cat(moved_batches).cpu(), data)


@pytest.mark.parametrize("batch_size", [None, 2])
def test_a_forked_worker_with_device_tensors_is_an_error_and_no_hang(batch_size):
    tensors = [torch.ones(2, device="opwright")] * 4
    with pytest.raises(RuntimeError, match="forked"):
        list(DataLoader(tensors, batch_size, num_workers=1, timeout=60))


def test_torch_accelerator():
    assert torch.accelerator.current_accelerator().type == "opwright"
    assert torch.accelerator.device_count() == 1
    before = torch.accelerator.memory_allocated()
    start, end = (torch.Event("opwright", enable_timing=True) for _ in range(2))
    start.record()
    x = torch.ones(1000, device="opwright")
    end.record()
    torch.accelerator.synchronize()
    assert start.elapsed_time(end) > 0
    assert torch.accelerator.memory_allocated() - before == x.nbytes
    with pytest.raises(RuntimeError, match="no device opwright:1"):
        torch.ones(1, device="opwright:1")


EXTENSION = """
#include <ATen/core/Tensor.h>
#include <torch/library.h>

double first(const at::Tensor& x) { return *x.const_data_ptr<float>(); }
void bump(const at::Tensor& x) { *x.mutable_data_ptr<float>() += 1; }

TORCH_LIBRARY(extension, library) {
  library.def("first", first);
  library.def("bump_anywhere", bump);
  library.def("bump(Tensor x) -> ()");
  library.impl("bump", c10::kCPU, bump);
}
"""


def test_a_cpp_extension_gets_an_error_for_a_pointer_or_a_copy(tmp_path):
    (tmp_path / "extension.cpp").write_text(EXTENSION)
    command = [
        "c++",
        "-std=c++20",
        "-shared",
        "-fPIC",
        "extension.cpp",
        "-o",
        "extension.so",
        "-lc10",
        "-ltorch_cpu",
    ]
    folders = [
        *(f"-I{each}" for each in include_paths()),
        *(f"-L{each}" for each in library_paths()),
    ]
    subprocess.run([*command, *folders], cwd=tmp_path, check=True)
    ctypes.CDLL(tmp_path / "extension.so")
    x = torch.zeros(2, device="opwright")
    for op in torch.ops.extension.first, torch.ops.extension.bump_anywhere:
        with pytest.raises(RuntimeError, match="no memory that could be read"):
            op(x)
    with pytest.warns(match="extension::bump runs on the host"):
        torch.ops.extension.bump(x)
    assert (x.tolist(), opwright.report().fallbacks) == ([1, 0], {"extension::bump": 1})
