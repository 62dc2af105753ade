"""FSDP2, DTensor, tensor parallelism and distributed checkpoints, against the same on the CPU."""

import os
import re
from pathlib import Path

import torch
import torch.distributed.checkpoint as checkpoint
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor, empty
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    RowwiseParallel,
    SequenceParallel,
    loss_parallel,
    parallelize_module,
)
from torch.nn.parallel import DistributedDataParallel
from twins import trained

from . import assert_as_on_the_cpu, assert_ran_on_the_device


def assert_sharded_as_on_the_cpu(function, sizes, device, **tolerances):
    """`function(mesh)` gives distributed tensors, and leaves no collective unwaited."""

    def run(device):
        names = ("data", "tensor")[: len(sizes)]
        tensors = function(init_device_mesh(device.type, sizes, mesh_dim_names=names))
        with torch.no_grad():
            return [(x.full_tensor() if isinstance(x, DTensor) else x) * 1 for x in tensors]

    assert_as_on_the_cpu(run, device, **tolerances)
    assert torch._C._distributed_c10d._get_work_registry_size() == 0


def block():
    return nn.Sequential(nn.LayerNorm(6), nn.Linear(6, 8), nn.GELU(), nn.Linear(8, 6))


def sharded(model, mesh, **options):
    for layer in (*model, model):
        fully_shard(layer, mesh=mesh, **options)
    return model


def with_optimizer(model):
    return model, torch.optim.AdamW(model.parameters(), 0.01, eps=1e-3)


def train(model, optimizer, x, steps=3):
    for _ in range(steps):
        optimizer.zero_grad()
        model(x).float().square().mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
    return list(model.parameters())


def own_batch(rank, count, mesh):
    return torch.randn(count, 3, 4, 6)[rank].to(mesh.device_type)


def fsdp(rank, count, device):
    def run(mesh):
        results = []
        policy = MixedPrecisionPolicy(torch.float64, reduce_dtype=torch.float32)
        for options in {}, {"reshard_after_forward": False}, {"mp_policy": policy}:
            # 5 rows do not divide among the ranks.
            model = sharded(nn.Sequential(block(), block(), nn.Linear(6, 5)), mesh, **options)
            results += train(*with_optimizer(model), own_batch(rank, count, mesh))
        return results

    assert_sharded_as_on_the_cpu(run, (count,), device)


def dtensor(rank, count, device):
    def run(mesh):
        x = distribute_tensor(torch.randn(5, 4), mesh, [Shard(0)]).requires_grad_()
        y = distribute_tensor(torch.randn(4, 6), mesh, [Shard(1)]).requires_grad_()
        product = (x @ y).softmax(0)
        product.square().sum().backward()
        partial = DTensor.from_local(own_batch(rank, count, mesh), mesh, [Partial()])
        moves = [each.redistribute(mesh, [Shard(1)]) for each in (x, partial)]
        return [product, x.grad, y.grad, x.sum(0), x.amax(), *moves]

    assert_sharded_as_on_the_cpu(run, (count,), device)


def split(layer, mesh):
    plan = {"1": ColwiseParallel(), "3": RowwiseParallel()}
    return parallelize_module(layer.to(mesh.device_type), mesh, plan)


def tensor_parallel(rank, count, device):
    def run(mesh):
        model = nn.Sequential(nn.Embedding(10, 6), *block(), nn.Linear(6, 10))
        plan = {
            "0": RowwiseParallel(input_layouts=Replicate(), output_layouts=Shard(1)),
            "1": SequenceParallel(),
            "2": ColwiseParallel(input_layouts=Shard(1)),
            "4": RowwiseParallel(),
            "5": ColwiseParallel(use_local_output=False),
        }
        model, optimizer = with_optimizer(parallelize_module(model, mesh, plan))
        ids, labels = torch.randint(10, (2, 3, 4)).to(mesh.device_type)
        for _ in range(3):
            optimizer.zero_grad()
            with loss_parallel():
                nn.functional.cross_entropy(model(ids).flatten(0, 1), labels.flatten()).backward()
            optimizer.step()
        return list(model.parameters())

    assert_sharded_as_on_the_cpu(run, (count,), device)


def fsdp_with_tensor_parallel(rank, count, device):
    def run(mesh):
        layers = [split(block(), mesh["tensor"]) for _ in range(2)]
        model, optimizer = with_optimizer(sharded(nn.Sequential(*layers), mesh["data"]))
        return trained(model, optimizer, own_batch(rank // 2, count // 2, mesh))

    assert_sharded_as_on_the_cpu(run, (count // 2, 2), device)


def resume_from_a_checkpoint(rank, count, device):
    def run(mesh):
        def made():
            return with_optimizer(sharded(nn.Sequential(block(), block()), mesh))

        def state_of(model, optimizer):
            return dict(zip(("model", "optimizer"), get_state_dict(model, optimizer), strict=True))

        folders = [f"{os.environ['CHECKPOINTS']}/{mesh.device_type}{index}" for index in range(2)]
        original, x = made(), own_batch(rank, count, mesh)
        train(*original, x)
        checkpoint.save(state_of(*original), checkpoint_id=folders[0])
        # Training goes on while this one is written.
        saving = checkpoint.async_save(state_of(*original), checkpoint_id=folders[1], **apart)
        results = train(*original, x)
        saving.result()
        for folder in folders:
            checkpoint.load(state := state_of(*(resumed := made())), checkpoint_id=folder)
            set_state_dict(
                *resumed, model_state_dict=state["model"], optim_state_dict=state["optimizer"]
            )
            for first, second in zip(train(*resumed, x), results, strict=True):
                torch.testing.assert_close(first.to_local().cpu(), second.to_local().cpu())
        return results

    apart = {"process_group": torch.distributed.new_group()}
    assert_sharded_as_on_the_cpu(run, (count,), device)


def random_shards_differ_and_replicas_agree(rank, count, device):
    mesh = init_device_mesh(device.type, (count,))
    draws = [
        empty(count, 8, device_mesh=mesh, placements=[placement]).uniform_().to_local()
        for placement in (Shard(0), Shard(0), Replicate())
    ]
    everyone = [None] * count
    torch.distributed.all_gather_object(everyone, [each.flatten().tolist() for each in draws])
    shards = [number for first, second, _ in everyone for number in first + second]
    assert len(set(shards)) == len(shards)
    assert all(replica == everyone[0][2] for *_, replica in everyone)
    assert_ran_on_the_device()


def compiled(rank, count, device):
    def run(mesh):
        backend = "aot_eager" if mesh.device_type == "cpu" else "opwright"
        layers = nn.Sequential(block(), block())
        for layer in layers:
            layer.compile(backend=backend)
        parallel = torch.compile(split(block(), mesh), backend=backend)
        # On an accelerator the default is `foreach`, which takes no mix of DTensors and others.
        optimizer = torch.optim.SGD(parallel.parameters(), 0.1, foreach=False)
        replica = DistributedDataParallel(block().to(mesh.device_type))
        x = own_batch(rank, count, mesh)
        return [
            *train(*with_optimizer(sharded(layers, mesh)), x),
            *train(*with_optimizer(torch.compile(replica, backend=backend)), x),
            *trained(parallel, optimizer, own_batch(0, count, mesh)),
        ]

    assert_sharded_as_on_the_cpu(run, (count,), device)


def pipeline(rank, count, device):
    def run(device):
        model = [block() for _ in range(count)][rank].to(device)
        x, target = torch.randn(2, 8, 6).to(device)
        schedule = Schedule1F1B(PipelineStage(model, rank, count, device), 4, nn.MSELoss())
        schedule.step(*[x][rank:], target=target)
        return [parameter.grad for parameter in model.parameters()]

    assert_as_on_the_cpu(run, device)


def resident_bytes(field):
    kilobytes = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return int(kilobytes) << 10


def hold_only_a_share(rank, count, device):
    """The process's real memory, since laziness could keep what the program has dropped."""

    def grown(width):
        with torch.device("meta"):
            model = nn.Sequential(*(nn.Linear(width, width) for _ in range(24)))
        sharded(model, mesh).to_empty(device=device)
        for layer in model:
            layer.reset_parameters()
        train(*(pair := with_optimizer(model)), torch.randn(2, width, device=device), steps=2)
        model.zero_grad()
        torch.accelerator.synchronize()
        torch.accelerator.empty_cache()
        return pair

    mesh = init_device_mesh(device.type, (count,))
    grown(8)
    before = resident_bytes("VmRSS")
    model, _optimizer = grown(1024)
    weights = sum(4 * parameter.numel() for parameter in model.parameters())
    held, peak = (resident_bytes(field) - before for field in ("VmRSS", "VmHWM"))
    # Adam has two more values for each weight. Even with the gradients, no rank holds that much.
    whole = 3 * weights
    assert held < 1.3 * whole / count and peak < whole
    assert_ran_on_the_device()
