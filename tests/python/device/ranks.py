"""What each process of test_distributed.py does. `python ranks.py JOB,.. COUNT` spawns them."""

import os
import socket
import sys

import opwright
import pytest
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from twins import mlp, moved, trained


def train(rank, count, device):
    torch.manual_seed(0)
    start, batch = mlp(), torch.randn(count, 3, 4)
    model = DistributedDataParallel(moved(start if rank == 0 else mlp(), device))
    with opwright.strict():
        actual = trained(model, torch.optim.SGD(model.parameters(), 0.1), batch[rank].to(device))
    assert actual[0].device == device and opwright.report().compiled > 0
    expected = trained(start, torch.optim.SGD(start.parameters(), 0.1), batch.flatten(0, 1))
    torch.testing.assert_close(moved(actual, "cpu"), expected)


def collectives(rank, count, device):
    def mine():
        return torch.full((2, 2), rank + 1.0, device=device)

    summed, sent, whole = mine(), mine(), torch.empty(4, 2, device=device)
    dist.all_reduce(summed[:, 0], async_op=True).wait()
    dist.broadcast(sent.requires_grad_(), src=1)
    dist.all_gather_into_tensor(whole, mine())
    parts, share = [mine(), mine()], torch.empty(2, 2, device=device)
    dist.all_gather(parts, mine())
    dist.reduce_scatter_tensor(share, whole)
    assert summed.tolist() == [[3, rank + 1]] * 2 and sent.tolist() == [[2, 2]] * 2
    assert whole[:, 0].tolist() == torch.cat(parts)[:, 0].tolist() == [1, 1, 2, 2]
    assert share.tolist() == [[2 * rank + 2] * 2] * 2
    sending, received = dist.isend(mine(), 1 - rank), mine()
    dist.recv(received, 1 - rank)
    sending.wait()
    swapped = mine()
    order = [(dist.isend, mine()), (dist.irecv, swapped)][:: 1 - 2 * rank]
    for work in dist.batch_isend_irecv([dist.P2POp(*each, 1 - rank) for each in order]):
        work.wait()
    assert swapped[0, 0].item() == 2 - rank
    objects = [None, None]
    dist.all_gather_object(objects, f"rank {rank}")
    dist.barrier()
    assert (received[0, 0].item(), objects) == (2 - rank, ["rank 0", "rank 1"])
    with pytest.raises(RuntimeError, match="no device opwright:2"):
        torch.ones(1, device="opwright:2")


def share_the_cache(rank, count, device):
    """The first rank compiles a graph, and the others load it."""
    for turn in range(count):
        if turn == rank:
            opwright.reset_report()
            torch.full((7, 3), rank + 0.5, device=device).erf().cpu()
            assert [each.from_disk for each in opwright.report().compile_details] == [rank > 0]
        dist.barrier()


def synchronize_a_norm(rank, count, device):
    torch.manual_seed(0)
    start, batch = mlp(torch.nn.BatchNorm1d(8)), torch.randn(count, 3, 4)
    model = torch.nn.SyncBatchNorm.convert_sync_batchnorm(moved(start, device))
    model = DistributedDataParallel(model, [device])
    trained(model, torch.optim.SGD(model.parameters(), 0.1), batch[rank].to(device))
    trained(start, torch.optim.SGD(start.parameters(), 0.1), batch.flatten(0, 1))
    torch.testing.assert_close(moved(model.module.state_dict(), "cpu"), start.state_dict())


def lose_a_rank(rank, count, device):
    dist.barrier()
    if rank == 1:
        os._exit(0)
    with pytest.raises(RuntimeError, match="Connection"):
        dist.all_reduce(torch.ones(2, device=device))


def run(rank, jobs, count):
    dist.init_process_group("gloo", rank=rank, world_size=count)
    for job in jobs.split(","):
        globals()[job](rank, count, torch.device(f"opwright:{rank}"))
    print("finished", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__" and "LOCAL_RANK" in os.environ:
    run(int(os.environ["LOCAL_RANK"]), sys.argv[1], int(os.environ["WORLD_SIZE"]))
elif __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as free:
        os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(free.getsockname()[1]))
    torch.multiprocessing.spawn(run, (sys.argv[1], int(sys.argv[2])), int(sys.argv[2]))
