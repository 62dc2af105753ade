"""Several processes, over gloo on loopback."""

from pathlib import Path

import pytest
import torch
from bystanders import process_group
from opwright_core import _native
from scripts import output_of
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel
from twins import assert_same, mlp, moved, trained

RANKS = Path(__file__).with_name("ranks.py")
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


@pytest.mark.parametrize("count", [2, pytest.param(8, marks=pytest.mark.slow)])
@pytest.mark.policy("always")
def test_processes_reach_the_weights_of_one_and_share_the_disk_cache(tmp_path, count):
    # The bridge is taken from the usual cache, where compiling it again would take long.
    usual = _native.cache_dir()
    (tmp_path / "bridge").symlink_to(usual / "bridge")
    cache = {"OPWRIGHT_CACHE_DIR": tmp_path, "OPWRIGHT_CACHE_SIZE": "1GB"}
    output = output_of(RANKS, "train,share_the_cache", count, **LOOPBACK, **cache)
    assert output.count("finished") == count


def test_collectives_and_a_synchronized_norm_under_torchrun():
    torchrun = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    assert (
        output_of(*torchrun.split(), RANKS, "collectives,synchronize_a_norm", **LOOPBACK).count(
            "finished"
        )
        == 2
    )


def test_the_others_raise_when_a_rank_dies():
    assert output_of(RANKS, "lose_a_rank", 2, **LOOPBACK).count("finished") == 1


@pytest.fixture
def default_group(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with process_group():
        yield


@pytest.mark.parametrize(
    "options",
    [{}, {"gradient_as_bucket_view": True}, {"static_graph": True}, {"batched_grad_copy": True}],
    ids=str,
)
def test_data_parallel_leaves_every_pointer_guarded(default_group, options):
    def train(model, x):
        model = DistributedDataParallel(model, **options)
        return trained(model, torch.optim.SGD(model.parameters(), 0.1), x)

    assert_same(train, mlp(), torch.randn(3, 4))
    weight = train(*moved((mlp(), torch.randn(3, 4))))[0]
    for tensor in weight, weight.grad, torch.ones(2, device="opwright"):
        # These are the C++ methods, as an extension calls them.
        for pointer in torch._C.TensorBase.data_ptr, torch._C.TensorBase.const_data_ptr:
            with pytest.raises(RuntimeError, match="no memory that could be read"):
                pointer(tensor)


def test_fsdp_chooses_the_device_once_it_is_in_use_and_works_there(default_group):
    def train(model):
        return trained(model, torch.optim.SGD(model.parameters(), 0.1), x)

    model, x = mlp(), torch.randn(3, 4)
    actual = [weight.full_tensor() for weight in train(fully_shard(moved(model, "cpu")))]
    assert actual[0].device.type == "opwright"
    torch.testing.assert_close(moved(actual, "cpu"), train(model))
