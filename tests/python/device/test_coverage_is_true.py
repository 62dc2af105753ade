"""What the coverage report says of an op is what happens when it is called."""

import json
import re

import opwright
import pytest
import torch
from entries import arguments, reported
from opwright._kernels import bypasses_registry
from opwright._private import op_named
from torch.nn import functional
from twins import assert_same
from without_entries import calls

aten = torch.ops.aten

pytestmark = pytest.mark.filterwarnings("ignore")


def status(name):
    return reported()[name]["status"]


def fallbacks_of(name, entry):
    """The ops that would run on the host for one of an entry's samples or rejects."""
    found = set()
    for sample in entry["samples"] + entry["rejects"]:
        try:
            op_named(name)(**arguments(name, sample, "opwright"))
            if sample in entry["rejects"]:
                opwright.sync()
        except (RuntimeError, IndexError, ValueError, TypeError) as error:
            found.update(re.findall(r"(\S+) would fall back", str(error)))
    return found


def test_no_entry_leaves_xla_but_through_a_declared_host():
    entries = {name: op["entry"] for name, op in reported().items() if "entry" in op}
    with opwright.strict():
        found = {name: fallbacks_of(name, entry) for name, entry in entries.items()}
    opwright.sync()
    may_leave = {name for name in reported() if status(name) in ("partial", "host")}
    assert {name: ops for name, ops in found.items() if ops and not {name, *ops} <= may_leave} == {}
    assert [name for name in entries if status(name) == "host" and not found[name]] == []


def test_what_an_entry_does_not_support_is_an_error():
    x = torch.ones(2, dtype=torch.half, device="opwright")
    with pytest.raises(NotImplementedError, match="parts of half precision"):
        x * 1j
    assert not opwright.report().fallbacks


def test_the_gradient_of_a_pool_whose_windows_miss():
    def gradient(x):
        pooled = functional.max_pool2d(x, 2, 1, 1, 3)
        return pooled, torch.autograd.grad(pooled.sum(), x)[0]

    # The CPU would write the gradient beyond the tensor's end.
    with opwright.strict():
        pooled, slope = gradient(torch.ones(1, 2, 2, device="opwright", requires_grad=True))
    assert (pooled.item(), slope.count_nonzero().item()) == (-torch.inf, 0)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_a_smoothed_and_weighted_cross_entropy_stays_on_xla(mode):
    def loss(x, target, weight):
        with mode():
            y = functional.cross_entropy(x, target, weight, label_smoothing=0.2)
        return y, y.requires_grad and torch.autograd.grad(y, x)

    x, target = torch.randn(2, 3, 2, requires_grad=True), torch.tensor([[2, -100], [0, 1]])
    assert_same(loss, x, target, torch.rand(3))


def test_large_random_integers_in_a_float_are_those_of_the_cpu():
    def drawn(x):
        each = (x.random_(*bounds).cpu().unique() for bounds in [(1003, 1021), (-1003, -990)])
        return [values.to(x.device) for values in each]

    assert_same(drawn, torch.empty(2000, dtype=torch.bfloat16))


def works_with_no_fallback(name, given):
    *given, named = given if given and isinstance(given[-1], dict) else (*given, {})
    with opwright.strict(), torch.no_grad(), torch.autograd.forward_ad.dual_level():
        try:
            op_named(name)(*given, **named)
        except RuntimeError:
            return False
    return True


def test_an_op_without_an_entry_has_the_status_python_just_if_it_works():
    tried = {f"aten::{name}": given for name, given in calls("opwright").items()}
    # Any other op goes to the core, which knows only entries.
    passing_by = {
        name for name, op in reported().items() if op["composite"] or bypasses_registry(name)
    }
    assert {name for name in passing_by if status(name) in ("python", "missing")} <= set(tried)
    working = {name for name, given in tried.items() if works_with_no_fallback(name, given)}
    assert working == {name for name in reported() if status(name) == "python"}


def outcomes(model, *inputs):
    ops = json.loads(opwright.coverage(model, *inputs).render("json"))["ops"]
    return {op["name"]: {site["outcome"] for site in op["sites"]} for op in ops}


def test_a_models_report_follows_what_each_call_did():
    with opwright.on_host("aten::sin"):
        assert outcomes(torch.sin, torch.ones(2))["aten::sin"] == {"falls_back"}

    def in_inference_mode(x):
        with torch.inference_mode():
            return aten.norm_except_dim(x)

    assert outcomes(in_inference_mode, torch.ones(2, 2))["aten::norm_except_dim"] == {"on_xla"}
