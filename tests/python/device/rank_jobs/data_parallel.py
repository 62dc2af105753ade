"""DistributedDataParallel, and each rank's own device."""

from datetime import timedelta

import opwright
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel
from twins import mlp, moved, trained

from . import assert_as_on_the_cpu, assert_ran_on_the_device, store


def sgd(model):
    return torch.optim.SGD(model.parameters(), 0.1, momentum=0.5)


def train(rank, count, device):
    start, batch = mlp(), torch.randn(count, 3, 4)
    model = DistributedDataParallel(moved(start if rank == 0 else mlp(), device))
    actual = trained(model, sgd(model), batch[rank].to(device))
    assert actual[0].device == device
    assert_ran_on_the_device()
    expected = trained(start, sgd(start), batch.flatten(0, 1))
    torch.testing.assert_close(moved(actual, "cpu"), expected)


def share_the_cache(rank, count, device):
    """The first rank compiles a graph, and the others load it."""
    for turn in range(count):
        if turn == rank:
            opwright.reset_report()
            torch.full((7, 3), rank + 0.5, device=device).erf().cpu()
            assert [each.from_disk for each in opwright.report().compile_details] == [rank > 0]
        dist.barrier()


def take_a_device_each(rank, count, device):
    assert torch.ones(1, device="opwright").device == device
    assert torch.opwright.get_device_name() == f"cpu:{rank}"


def synchronize_a_norm(rank, count, device):
    start, batch = mlp(nn.BatchNorm1d(8)), torch.randn(count, 3, 4)
    model = nn.SyncBatchNorm.convert_sync_batchnorm(moved(start, device))
    model = DistributedDataParallel(model, [device])
    trained(model, sgd(model), batch[rank].to(device))
    trained(start, sgd(start), batch.flatten(0, 1))
    torch.testing.assert_close(moved(model.module.state_dict(), "cpu"), start.state_dict())


def options_and_hooks(rank, count, device):
    def run(device):
        def train(hook=None, state=None, optimizer=sgd, **options):
            model = DistributedDataParallel(mlp().to(device), **{"bucket_cap_mb": 1e-4} | options)
            if hook:
                model.register_comm_hook(state, hook)
            x = torch.randn(count, 3, 4)[rank].to(device)
            with model.no_sync():
                model(x).sum().backward()
            return trained(model, optimizer(model), x)

        def sharded(model):
            return ZeroRedundancyOptimizer(model.parameters(), torch.optim.Adam, lr=0.01)

        state = powerSGD_hook.PowerSGDState(None, start_powerSGD_iter=2, min_compression_rate=0.5)
        return [
            *train(gradient_as_bucket_view=True),
            *train(find_unused_parameters=True),
            *train(optimizer=sharded),
            *train(default_hooks.allreduce_hook),
            # With several buckets, this hook blocks all of gloo's threads, on the CPU too.
            *train(powerSGD_hook.powerSGD_hook, state, bucket_cap_mb=1),
        ]

    assert_as_on_the_cpu(run, device)


def uneven_inputs(rank, count, device):
    def run(device):
        model = DistributedDataParallel(mlp().to(device))
        with model.join():
            return trained(model, sgd(model), torch.randn(3, 4).to(device), steps=2 + rank)

    assert_as_on_the_cpu(run, device)


def exchange_during_the_backward_pass(rank, count, device):
    """The first rank's backward pass gets past the last layer's bucket before the second's begins.

    It then stands still until the second rank has that bucket's sum.
    """

    def exchange(_, bucket):
        future = default_hooks.allreduce_hook(None, bucket)
        if is_watched and rank == 1 and bucket.index() == 0:
            future.add_done_callback(lambda _: store().set("summed", ""))
        return future

    def stand_still(_):
        store().set("past the bucket", "")
        store().wait(["summed"], timedelta(seconds=60))

    start, batch, is_watched = mlp(), torch.randn(count, 3, 4), False
    model = DistributedDataParallel(moved(start, device), bucket_cap_mb=1e-5)
    model.register_comm_hook(None, exchange)
    # The buckets get their final order in the second step.
    trained(model, optimizer := sgd(model), x := batch[rank].to(device), steps=2)
    is_watched = True
    if rank == 0:
        model.module[0].register_forward_hook(lambda _, __, y: (y.register_hook(stand_still), y)[1])
    else:
        store().wait(["past the bucket"], timedelta(seconds=60))
    actual = trained(model, optimizer, x, steps=1)
    assert_ran_on_the_device()
    expected = trained(start, sgd(start), batch.flatten(0, 1))
    torch.testing.assert_close(moved(actual, "cpu"), expected)
