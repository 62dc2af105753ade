"""Whole models give eager PyTorch's outputs with no fallback, and within bounded memory."""

import dataclasses
import subprocess
import sys

import pytest
import torch
from command import BINARY, RUN, assert_close, run, save
from models import MODELS
from torch.utils import _pytree as pytree


@pytest.fixture
def folder(tmp_path):
    """pytest keeps its last folders, and these archives are large."""
    yield tmp_path
    (tmp_path / "model.pt2").unlink(missing_ok=True)


# Each has a near twin among the others, or in the tests of the device.
SLOW = {
    "resnet18",
    "efficientnet",
    "distilbert",
    "efficientnet_train",
    "t5_adapters_train",
    "lstm_train",
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.slow if name in SLOW else ()) for name in MODELS]
)
def test_model(name, folder):
    case = MODELS[name]()
    program = case.export()
    for variant in (program, program.run_decompositions()):
        save(folder, case, variant)
        assert_close(run(folder), case.expected(), case.tolerance)
    assert_inputs_matter(case)


def assert_inputs_matter(case):
    """A random network can have outputs so flat that any input gives them."""
    args, kwargs = pytree.tree_map(lambda tensor: tensor.roll(1), (case.args, case.kwargs))
    other = dataclasses.replace(case, args=args, kwargs=kwargs)
    with pytest.raises(AssertionError, match="not close"):
        assert_close(other.expected(), case.expected(), 10 * case.tolerance)


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has another unit elsewhere")
def test_distilbert_peaks_under_twice_its_weights_plus_500_mb(folder):
    case = MODELS["distilbert"]()
    save(folder, case, torch.export.export(case.model, case.args))
    # A child's peak starts at its parent's, so a small process has to start the command.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = subprocess.check_output([sys.executable, "-c", launcher, BINARY, *RUN], cwd=folder)
    peak = int(output.split()[-1]) * 1024
    weights = sum(tensor.nbytes for tensor in case.model.state_dict().values())
    assert weights < peak < 2 * weights + 500e6
