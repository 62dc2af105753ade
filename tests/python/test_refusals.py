"""Files that PyTorch really writes, and inputs that its exports really rule out, are refused.

Refusals that need no PyTorch to set up are tested in frontends/opwright/tests.
"""

import zipfile

import pytest
import torch
from cases import CASES, Case
from command import assert_close, refusal, run, save
from safetensors.torch import load_file, save_file
from torch import nn
from torch.testing._internal.two_tensor import TwoTensor


class Applying(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def save_function(folder, function, x):
    case = Case(Applying(function), (x,))
    save(folder, case, case.export())


@pytest.mark.parametrize("zipped", [True, False])
def test_a_state_dict(zipped, tmp_path):
    case = CASES["plain"]()
    save(tmp_path, case, case.export())
    path = tmp_path / "model.pt2"
    torch.save(case.model.state_dict(), path, _use_new_zipfile_serialization=zipped)
    message = refusal(tmp_path)
    assert all(words in message for words in ("model.pt2", "state dict", "torch.export"))


def test_a_pickled_weight(tmp_path):
    case = Case(nn.Linear(2, 2), (torch.randn(2),))
    case.model.bias = nn.Parameter(TwoTensor(torch.randn(2), torch.randn(2)))
    save(tmp_path, case, case.export())
    assert "`bias` is stored as a pickle" in refusal(tmp_path)


def test_weights_on_the_meta_device(tmp_path):
    program = torch.export.export(nn.Linear(2, 2, device="meta"), (torch.ones(2, device="meta"),))
    save(tmp_path, Case(nn.Identity(), (torch.ones(2),)), program)
    assert "has no data" in refusal(tmp_path)


@torch.library.custom_op("elsewhere::double", mutates_args=())
def double(x: torch.Tensor) -> torch.Tensor:
    return x * 2


@torch.library.custom_op("elsewhere::shift", mutates_args=())
def shift(x: torch.Tensor, label: str) -> torch.Tensor:
    return x + 1


double.register_fake(torch.empty_like)
shift.register_fake(lambda x, label: torch.empty_like(x))


def test_missing_ops_are_all_listed_even_in_a_branch_that_is_not_taken(tmp_path):
    def model(x):
        y = double(double(x))
        return torch.cond(x.sum() > 0, torch.sin, lambda x: shift(x, "a"), (x,)), y

    save_function(tmp_path, model, torch.ones(2, 2))
    message = refusal(tmp_path)
    assert "model.pt2" in message
    for line in ("elsewhere::double (2 calls)", "elsewhere::shift (1 call)"):
        assert line in message


def test_a_fallback_under_strict_names_its_op_and_its_line(tmp_path):
    save_function(tmp_path, lambda x: x.nonzero(), torch.ones(3))
    message = refusal(tmp_path, "--strict")
    assert all(words in message for words in ("model.pt2", "aten::nonzero", "test_refusals.py:"))


def test_an_op_that_autocast_bans_on_an_accelerator(tmp_path):
    def loss(x):
        with torch.autocast("cpu"):
            return nn.functional.binary_cross_entropy(x, x)

    x = torch.rand(3)
    save_function(tmp_path, loss, x)
    assert_close(run(tmp_path), {"output_0": loss(x)}, 1e-6)

    # PyTorch would raise in such an export, so the CPU's archive is relabelled.
    with zipfile.ZipFile(tmp_path / "model.pt2") as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(tmp_path / "model.pt2", "w") as archive:
        for name, data in entries.items():
            is_json = name.endswith(".json")
            archive.writestr(name, data.replace(b'"cpu"', b'"cuda"') if is_json else data)
    assert "aten::binary_cross_entropy: It is unsafe to autocast" in refusal(tmp_path)


def test_an_export_under_another_default_dtype(tmp_path):
    torch.set_default_dtype(torch.float64)
    try:
        save_function(tmp_path, lambda x: x + torch.full((2,), 0.1), torch.ones(2))
    finally:
        torch.set_default_dtype(torch.float32)
    assert "set_default_dtype" in refusal(tmp_path)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("dynamic_arithmetic", {"x": torch.ones(3, 3), "y": torch.ones(7, 3)}, "no less than 4"),
        ("dynamic_arithmetic", {"x": torch.ones(65, 3)}, "no more than 64"),
        ("dynamic_arithmetic", {"y": torch.ones(21, 3)}, "must have 19, since `x` has size 9"),
        ("guarded", {"x": torch.ones(5)}, "% 2) == 0"),
        ("guarded", {"more_a_1": torch.ones(2, 21)}, "size()[1] < "),
        ("dynamic_integer", {"count": torch.tensor(-1)}, "`count` has the value -1"),
    ],
)
def test_sizes_that_the_export_rules_out(name, changes, words, strict, tmp_path):
    case = CASES[name]()
    save(tmp_path, case, case.export(strict))
    inputs = tmp_path / "in.safetensors"
    save_file({key: value.clone() for key, value in load_file(inputs).items()} | changes, inputs)
    message = refusal(tmp_path)
    assert "in.safetensors" in message
    assert words in message


def test_a_guard_is_not_checked_against_another_input_of_its_name(tmp_path):
    class Model(nn.Module):
        def forward(self, x_0, x):
            return x_0 * 2, x[0] + 1 if x[0].shape[0] % 2 == 0 else x[0] - 1

    auto = {0: torch.export.Dim.AUTO}
    example, odd = (torch.ones(6), [torch.ones(4)]), (torch.ones(6), [torch.ones(5)])
    case = Case(Model(), example, dynamic=(auto, [auto]), other_args=odd)
    save(tmp_path, case, case.export())
    assert "% 2) == 0" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("function", "example"),
    [
        (lambda x: x.as_strided((2,), x.stride()), torch.ones(8)[::2]),
        (lambda x: x.as_strided((2,), x.stride()), torch.ones(1).expand(4)),
        (lambda x: x[1:].as_strided((2,), (1,), x.storage_offset()), torch.ones(9)[2:]),
    ],
)
def test_geometry_that_was_fixed_for_an_example_with_gaps(function, example, tmp_path):
    save_function(tmp_path, function, example)
    assert "`x`, whose example was a slice or was expanded" in refusal(tmp_path)


def test_an_integer_beyond_int64(tmp_path):
    save_function(tmp_path, lambda x: x / 2**63, torch.ones(2))
    assert f"{2**63} does not fit" in refusal(tmp_path)


def test_a_value_that_fails_the_models_own_check(tmp_path):
    case = CASES["item"]()
    case.other_args = (case.args[0], torch.tensor(7))
    save(tmp_path, case, case.export())
    assert "<= 6" in refusal(tmp_path)


def test_an_index_out_of_range(tmp_path):
    case = CASES["tied_weights"]()
    case.other_args = (torch.full((2, 5), 11),)
    save(tmp_path, case, case.export())
    message = refusal(tmp_path)
    assert all(words in message for words in ("model.pt2", "aten::embedding", "out of range"))
