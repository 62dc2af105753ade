"""Collectives and transfers between two ranks."""

import os
import time
from datetime import timedelta

import opwright
import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional

from . import assert_as_on_the_cpu, store


def own(rank, device, *sizes, dtype=torch.float32):
    """A pending tensor that differs between the ranks."""
    sizes = sizes or (2, 4)
    count = torch.Size(sizes).numel()
    return (torch.arange(count, device=device).view(sizes) + 10 * rank + 1).to(dtype)


def each_collective(rank, count, device):
    def run(device, waiting):
        def mine(*sizes):
            return own(rank, device, *sizes)

        def done(collective, output, *arguments, **options):
            work = collective(output, *arguments, **options, async_op=waiting)
            if waiting:
                work.wait()
            return output if isinstance(output, list) else [output]

        parts = [mine(), mine()]
        gathering = dist.gather(mine(), parts if rank == 1 else None, dst=1, async_op=True)
        gathering.wait()
        return [
            *parts,
            *done(dist.all_reduce, mine(), op=dist.ReduceOp.MAX),
            *done(dist.all_reduce, mine(), op=dist.ReduceOp.AVG),
            *done(dist.broadcast, mine().requires_grad_(), src=1),
            *done(dist.reduce, mine(), dst=1)[:rank],
            *done(dist.all_gather, [mine(), mine()], mine()),
            *done(dist.all_gather_into_tensor, mine(4, 4), mine()),
            *done(dist.reduce_scatter_tensor, mine(), mine(4, 4)),
            *done(dist.reduce_scatter, mine(), [mine(), mine() * 2]),
            *done(dist.scatter, mine(), [mine(), mine() * 2] if rank == 0 else None, src=0),
            *done(dist.all_to_all_single, mine(), mine() * 2),
            *done(dist.all_to_all_single, mine(2 + 4 * rank), mine(4), [1 + 2 * rank] * 2, [1, 3]),
        ]

    assert_as_on_the_cpu(lambda device: run(device, False) + run(device, True), device)
    objects = [None, None]
    dist.all_gather_object(objects, f"rank {rank}")
    dist.barrier()
    assert objects == ["rank 0", "rank 1"]
    with pytest.raises(RuntimeError, match="no device opwright:2"):
        torch.ones(1, device="opwright:2")


def dtypes_and_views(rank, count, device):
    def run(device):
        dtypes = torch.bfloat16, torch.float64, torch.int64, torch.uint8, torch.complex64
        tensors = [own(rank, device, dtype=dtype) for dtype in dtypes]
        tensors += [own(rank, device, 0), own(rank, device, 1).sum(), own(rank, device).t()]
        halves = [own(rank, device, 2, size) for size in (4, 100_000)]
        views = [half for whole in halves for half in whole]
        for work in [dist.all_reduce(each, async_op=True) for each in tensors + views]:
            work.wait()
        # As FSDP gathers: the input is a part of the output.
        whole = own(rank, device, 2, 100_000)
        dist.all_gather_into_tensor(whole.view(-1), whole[rank])
        return [*tensors, *halves, whole]

    assert_as_on_the_cpu(run, device)
    # Gloo itself takes no tensor with gaps.
    matrix = own(rank, device, 2, 2)
    dist.all_reduce(matrix[:, 0])
    assert matrix.tolist() == [[12, 10 * rank + 2], [16, 10 * rank + 4]]


def earlier_readers_keep_the_old_values(rank, count, device):
    def run(device):
        results = []
        for read in torch.clone, torch.sin, lambda x: x.clone().view(-1), lambda x: x.t() @ x:
            for is_computed in False, True:
                x = own(rank, device, 64, 64)
                opwright.sync()
                results += [read(x), x]
                if is_computed:
                    opwright.sync()
                dist.all_reduce(x)
        # A weight may have a transposed copy, which must not go stale.
        weight, image = own(rank, device, 8, 8, 3, 3), own(rank, device, 1, 8, 5, 5)
        for _ in range(2):
            for _ in range(3):
                results.append(torch.conv2d(image, weight))
                opwright.sync()
            dist.all_reduce(weight)
        return results

    assert_as_on_the_cpu(run, device)


def a_call_waits_for_no_other_rank(rank, count, device):
    x = own(rank, device)
    if rank == 1:
        store().wait(["issued"])
    work = dist.all_reduce(x, async_op=True)
    if rank == 0:
        with pytest.raises(RuntimeError, match="timed out"):
            work.wait(timedelta(milliseconds=20))
        assert not work.is_completed() and (own(0, device) * 2).sum().item() == 72
        store().set("issued", "")
    while not work.is_completed():
        time.sleep(0.001)
    assert x[0].tolist() == [12, 14, 16, 18]


def results_arrive_without_a_wait(rank, count, device):
    def run(device):
        x, y = own(rank, device), own(rank, device)
        future = dist.all_reduce(x[0], async_op=True).get_future()
        halved = future.then(lambda ended: ended.value()[0] / 2)
        dist.all_reduce(y[1], async_op=True)
        dist.barrier()
        whole = own(rank, device, 4, 4)
        parts = dist.all_gather_into_tensor(whole, y, async_op=True).get_future().wait()
        parts[0].add_(100)
        return [halved.wait(), x, y, whole]

    assert_as_on_the_cpu(run, device)


def transfers_in_any_order(rank, count, device):
    def run(device):
        results = []
        for order in (dist.irecv, dist.isend), (dist.isend, dist.irecv):
            for is_batched in False, True:
                # Both rows are of one storage, as in an exchange of halos.
                results.append(x := own(rank, device, 2, 100_000))
                calls = [(call, x[int(call is dist.irecv)], 1 - rank) for call in order]
                if is_batched:
                    works = dist.batch_isend_irecv([dist.P2POp(*each) for each in calls])
                else:
                    works = [call(*arguments) for call, *arguments in calls]
                for work in works:
                    work.wait()
        sending, received = dist.isend(own(rank, device), 1 - rank), own(rank, device)
        assert dist.recv(received) == 1 - rank
        sending.wait()
        return [*results, received]

    assert_as_on_the_cpu(run, device)


def a_buffer_keeps_its_values_until_the_other_rank_sends(rank, count, device):
    def run(device):
        received, spread = own(rank, device), own(rank, device, 1).expand(1 + 2 * (rank == 1))
        opwright.sync()
        work = dist.irecv(received, 1) if rank == 0 else None
        before = received.clone()
        dist.barrier()
        (work or dist.isend(received, 0)).wait()
        # The source is only read, so it may be a view that could not be written.
        shared = spread if rank == 1 else spread.repeat(3)
        dist.broadcast(shared, 1)
        return [before, received, shared[:1]]

    assert_as_on_the_cpu(run, device)


def a_receive_times_out(rank, count, device):
    # Gloo closes a group's connections after that.
    group = dist.new_group()
    if rank == 0:
        with pytest.raises(RuntimeError, match="Timed out"):
            dist.irecv(own(rank, device), 1, group).wait(timedelta(milliseconds=20))
    dist.barrier()


def groups_of_any_spelling_serve_both(rank, count, device):
    for backend in "cpu:gloo", "opwright:gloo":
        group = dist.new_group(backend=backend)
        for x in own(rank, device, 1), own(rank, "cpu", 1):
            calls = (dist.irecv, x), (dist.isend, x.clone())
            for work in dist.batch_isend_irecv([dist.P2POp(*c, 1 - rank, group) for c in calls]):
                work.wait()
            assert x.item() == 11 - 10 * rank


def functional_collectives(rank, count, device):
    def step(x):
        gathered = functional.all_gather_single(x.sin(), 0, dist.group.WORLD)
        shared = functional.reduce_scatter_single(gathered * 2, "sum", 0, dist.group.WORLD)
        return functional.all_reduce(shared + x, "sum", dist.group.WORLD) + 1

    def run(device):
        compiled = torch.compile(step, backend="aot_eager" if device.type == "cpu" else "opwright")
        return [each(own(rank, device)) for each in (step, compiled, compiled)]

    assert_as_on_the_cpu(run, device)
    assert torch._C._distributed_c10d._get_work_registry_size() == 0


def lose_a_rank(rank, count, device):
    dist.barrier()
    if rank == 1:
        os._exit(0)
    with pytest.raises(RuntimeError, match="Connection"):
        dist.all_reduce(torch.ones(2, device=device))
