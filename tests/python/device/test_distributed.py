"""Several processes, over gloo on loopback. `rank_jobs/` has what they do."""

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
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1}
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]


def jobs(**by_module):
    return ",".join(f"{module}.{job}" for module, all in by_module.items() for job in all.split())


def finished(names, count, **environment):
    return output_of(RANKS, names, count, **LOOPBACK, **environment).count("finished")


@pytest.mark.parametrize("count", [2, pytest.param(8, marks=pytest.mark.slow)])
@pytest.mark.policy("always")
def test_processes_reach_the_weights_of_one_and_share_the_disk_cache(tmp_path, count):
    # The bridge is taken from the usual cache, where compiling it again would take long.
    usual = _native.cache_dir()
    (tmp_path / "bridge").symlink_to(usual / "bridge")
    cache = {"OPWRIGHT_CACHE_DIR": tmp_path, "OPWRIGHT_CACHE_SIZE": "1GB"}
    assert finished(jobs(data_parallel="train share_the_cache"), count, **cache) == count


def test_collectives_and_data_parallel_under_torchrun():
    names = jobs(
        collectives="""each_collective dtypes_and_views earlier_readers_keep_the_old_values
            a_call_waits_for_no_other_rank results_arrive_without_a_wait transfers_in_any_order
            a_buffer_keeps_its_values_until_the_other_rank_sends
            a_receive_times_out groups_of_any_spelling_serve_both functional_collectives""",
        data_parallel="""synchronize_a_norm options_and_hooks uneven_inputs
            exchange_during_the_backward_pass""",
        sparse="train",
    )
    output = output_of(*TORCHRUN, "--nproc-per-node", 2, RANKS, names, **LOOPBACK)
    assert output.count("finished") == 2


@pytest.mark.policy("always")
def test_each_rank_takes_its_own_device_of_the_plugin():
    names = jobs(
        data_parallel="take_a_device_each train",
        collectives="dtypes_and_views earlier_readers_keep_the_old_values",
    )
    assert finished(names, 2, OPWRIGHT_PJRT_OPTIONS="cpu_device_count=2") == 2


@pytest.mark.parametrize(
    "policy", ["auto", pytest.param("always", marks=pytest.mark.slow)], indirect=True
)
def test_sharded_training_gives_the_weights_of_the_cpu(tmp_path):
    names = jobs(
        sharding="""fsdp dtensor tensor_parallel resume_from_a_checkpoint compiled pipeline
            random_shards_differ_and_replicas_agree"""
    )
    assert finished(names, 2, CHECKPOINTS=tmp_path) == 2


def test_each_of_four_ranks_holds_a_quarter_under_fsdp():
    assert finished(jobs(sharding="fsdp_with_tensor_parallel hold_only_a_share"), 4) == 4


def test_the_others_raise_when_a_rank_dies():
    assert finished(jobs(collectives="lose_a_rank"), 2) == 1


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
