"""An error is raised where eager PyTorch raises it if that can be, and takes no value away."""

import contextlib
import copy
import io
import sys
from pathlib import Path

import opwright
import pytest
import torch
from accelerate.utils import find_executable_batch_size
from lightning.pytorch.utilities.memory import is_oom_error
from scripts import output_of, python, script
from torch import nn
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from twins import late

pytestmark = pytest.mark.policy("always", "never")

ALLOWED_MAPPINGS = int(Path("/proc/sys/vm/max_map_count").read_text())


def here():
    return f"test_errors.py:{sys._getframe(1).f_lineno}"


def too_large(x):
    return (x.flatten()[:1].expand(1 << 22, 1) @ x.flatten()[:1].expand(1, 1 << 22)).sum()


def network(device, kind=torch.optim.Adam):
    torch.manual_seed(0)
    net = nn.Sequential(nn.Embedding(10, 4), nn.BatchNorm1d(4), nn.Linear(4, 3, bias=False))
    return net, kind(net.to(device).parameters(), 0.1)


def step(net, optimizer, ids=(1, 2, 3), labels=(0, 1, 2), spoil=lambda loss: loss):
    ids, labels = (torch.tensor(each).to(net[0].weight.device) for each in (ids, labels))
    optimizer.zero_grad()
    spoil(F.cross_entropy(net(ids), labels)).backward()
    optimizer.step()


def saved(net, optimizer):
    file = io.BytesIO()
    torch.save((net.state_dict(), optimizer.state_dict()["state"]), file)
    file.seek(0)
    return torch.load(file, map_location="cpu")


@pytest.mark.parametrize("compiles", [False, True])
@pytest.mark.parametrize("bad", [{"ids": (1, 99, 3)}, {"labels": (0, 7, 2)}])
def test_a_bad_batch_is_skipped_as_on_the_cpu(bad, compiles):
    def train(device):
        net, optimizer = network(device)
        if compiles and device != "cpu":
            net.compile(backend="opwright")
        step(net, optimizer)
        with pytest.raises(IndexError):
            step(net, optimizer, **bad, spoil=pytest.fail)
        step(net, optimizer)
        return saved(net, optimizer)

    torch.testing.assert_close(train("opwright"), train("cpu"))


def test_shifted_labels_are_checked_at_the_call():
    labels = F.pad(torch.tensor([[0, 1, 5]]).to("opwright"), (0, 1), value=-100)[:, 1:].reshape(-1)
    with pytest.raises(IndexError):
        F.cross_entropy(torch.randn(3, 4, device="opwright").sin(), labels)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_labels_are_checked_at_the_call_after_a_cast(dtype):
    labels = torch.full((1, 1100, 1000), 5, dtype=dtype).to("opwright").long()
    with pytest.raises(IndexError):
        F.cross_entropy(torch.zeros(1, 2, 1100, 1000, device="opwright"), labels)


def test_a_late_failure_has_its_line_and_poisons_only_its_result():
    x = torch.ones(3, device="opwright")
    picked, line = x[late(7)], here()
    for _ in range(2):
        with pytest.raises(IndexError, match=f"(?s)Index 7.*aten::index.Tensor.*{line}"):
            picked.cpu()
    assert (x + 1).tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    "factor",
    [
        torch.linalg.inv,
        lambda a: torch.linalg.solve(a, a),
        lambda a: torch.linalg.cholesky_ex(a, check_errors=True),
        lambda a: torch.compile(torch.linalg.cholesky, backend="opwright")(a),
    ],
)
def test_linalg_raises_at_the_call(factor):
    for device in ("cpu", "opwright"):
        with pytest.raises(torch.linalg.LinAlgError):
            factor(torch.ones(3, 3, device=device))
    opwright.sync()


FAULTS = {
    IndexError: lambda x: x.flatten()[late(99)].sum(),
    torch.OutOfMemoryError: too_large,
}


@pytest.mark.parametrize("kind", FAULTS)
@pytest.mark.parametrize("earlier_steps", [0, 2])
@pytest.mark.parametrize("point", ["forward", "backward", "update"])
def test_a_failure_in_a_step_leaves_the_state_of_the_step_before(kind, earlier_steps, point):
    def spoiled(x):
        return x + 0 * FAULTS[kind](x.detach())

    def train(device):
        # Adam would count a failed update, and decay its averages.
        is_adam = point != "update" or earlier_steps == 0
        net, optimizer = network(device, torch.optim.Adam if is_adam else torch.optim.SGD)
        for _ in range(earlier_steps):
            step(net, optimizer)
        if device == "opwright":
            with pytest.raises(kind), contextlib.ExitStack() as hooks:
                if point == "forward":
                    hooks.enter_context(
                        net[0].register_forward_hook(lambda *call: spoiled(call[2]))
                    )
                elif point == "backward":
                    hooks.enter_context(net[2].weight.register_hook(spoiled))
                else:
                    hooks.enter_context(optimizer.register_step_pre_hook(spoil_gradients))
                step(net, optimizer)
            saved(net, optimizer)
        elif point != "forward":
            net(torch.tensor([1, 2, 3]))
        step(net, optimizer)
        return saved(net, optimizer)[0]

    def spoil_gradients(optimizer, *_):
        for weight in optimizer.param_groups[0]["params"]:
            weight.grad = spoiled(weight.grad)

    actual, expected = train("opwright"), train("cpu")
    # It does not depend on the failure, and so goes on.
    del actual["1.num_batches_tracked"], expected["1.num_batches_tracked"]
    torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize("is_named", [False, True])
def test_a_failure_in_a_closure_is_raised_before_the_update(is_named):
    def closure():
        net(late(99).expand(3)).sum().backward()

    net, optimizer = network("opwright", torch.optim.AdamW)
    before = saved(net, optimizer)[0]["2.weight"]
    with pytest.raises(IndexError):
        optimizer.step(closure=closure) if is_named else optimizer.step(closure)
    torch.testing.assert_close(saved(net, optimizer)[0]["2.weight"], before, rtol=0, atol=0)
    assert not optimizer.state


def test_a_failure_in_backward_is_raised_before_the_update_although_the_loss_was_read():
    net, optimizer = network("opwright", torch.optim.AdamW)
    net[2].weight.register_hook(lambda gradient: gradient + too_large(gradient))
    with pytest.raises(torch.OutOfMemoryError):
        step(net, optimizer, spoil=lambda loss: (loss.item(), loss)[1])
    assert not optimizer.state


def test_a_scaler_goes_on_after_a_late_error():
    def train(device):
        net, optimizer = network(device, torch.optim.SGD)
        scaler = torch.amp.GradScaler(device)
        for index in (0, 99, 0):
            with contextlib.suppress(IndexError):
                optimizer.zero_grad()
                net[2].weight[late(index, device)]
                scaler.scale(net[2].weight.square().sum()).backward()
                scaler.step(optimizer)
                scaler.update()
        return net[2].weight.detach().cpu()

    torch.testing.assert_close(train("opwright"), train("cpu"))


@pytest.mark.policy("never")
def test_ddp_goes_on_after_a_late_error(tmp_path):
    code = f"""
        import contextlib, opwright, torch

        torch.distributed.init_process_group("gloo", "file://{tmp_path}/s", rank=0, world_size=1)
        net = torch.nn.parallel.DistributedDataParallel(torch.nn.Embedding(3, 1).to("opwright"))
        for index in (0, 99, 2):
            with contextlib.suppress(IndexError):
                net(torch.arange(index + 1.0, device="opwright").argmax()).sum().backward()
        print(net.module.weight.grad.flatten().tolist())
        torch.distributed.destroy_process_group()
    """
    assert output_of(script(tmp_path, code), GLOO_SOCKET_IFNAME="lo").strip() == "[1.0, 0.0, 1.0]"


def test_a_poisoned_result_never_turns_into_zeros():
    poisoned = torch.ones(3, 2, device="opwright")[late(7)]
    for read in (torch.clone, copy.deepcopy, lambda x: F.pad(x, (1, 1), mode="circular")):
        with pytest.raises(IndexError):
            result = read(poisoned)
            with contextlib.suppress(IndexError):
                opwright.sync()
            result.cpu()


class Interrupt(TorchDispatchMode):
    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.calls -= 1
        if self.calls == 0:
            raise KeyboardInterrupt
        return op(*args, **kwargs or {})


@pytest.mark.policy("never")
def test_ctrl_c_at_any_op_of_a_step_leaves_a_state_that_is_saved_and_goes_on():
    net, optimizer = network("opwright")
    step(net, optimizer)
    with Interrupt(0) as counter:
        step(net, optimizer)
    assert counter.calls < -20
    for calls in range(1, 1 - counter.calls):
        with pytest.raises(KeyboardInterrupt), Interrupt(calls):
            step(net, optimizer)
        on_cpu, its_optimizer = network("cpu")
        on_cpu.load_state_dict(saved(net, optimizer)[0])
        its_optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
        step(net, optimizer), step(on_cpu, its_optimizer)
        torch.testing.assert_close(saved(net, optimizer)[0], on_cpu.state_dict())


@pytest.mark.parametrize("wait", [lambda x: x.item(), lambda x: opwright.sync()])
def test_the_searches_for_a_batch_size_know_a_lack_of_memory(wait):
    x, errors = torch.ones(1).to("opwright"), []

    @find_executable_batch_size(starting_batch_size=10)
    def search(size):
        try:
            wait(too_large(x) if size > 8 else x + 1)
        except torch.OutOfMemoryError as error:
            errors.append(error)
            raise
        return size

    assert search() == 8
    assert errors and all(map(is_oom_error, errors))


def test_an_update_in_place_survives_a_limit_on_memory(tmp_path):
    code = """
        import resource, opwright, torch

        weight = torch.zeros(1 << 20).to("opwright")
        weight += 1
        opwright.sync()
        pages = int(open("/proc/self/statm").read().split()[0])
        resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + (1 << 30), -1))
        weight += 1
        outer = weight[:20_000, None] * weight[:20_000]
        try:
            opwright.sync()
        except torch.OutOfMemoryError:
            print(weight.mean().item())
        large = torch.zeros(150 << 20, device="opwright")
        for _ in range(2):
            large += 1
            large[:100] = 7
            opwright.sync()
        print(large[99:101].tolist())
    """
    result = python(script(tmp_path, code))
    assert result.stdout.splitlines() == ["2.0", "[7.0, 2.0]"], result.stderr


def test_an_error_that_nothing_has_read_is_reported_at_exit(tmp_path):
    code = """
        import opwright, torch

        x = torch.arange(9.0, device="opwright")
        x[:3][x.argmax(0, keepdim=True)]
    """
    assert "Index 8" in python(script(tmp_path, code)).stderr


@pytest.mark.policy("always")
@pytest.mark.skipif(ALLOWED_MAPPINGS > 300_000, reason="so many take too long to use up")
def test_executables_do_not_use_up_the_mappings(tmp_path):
    code = f"""
        import mmap, opwright, torch

        def mappings():
            return len(open("/proc/self/maps").readlines())

        def step(size):
            return torch.ones(size, 3).to("opwright").softmax(0).sum(0).cumsum(0).amax().item()

        step(2)
        each = -mappings()
        step(3)
        each += mappings()
        assert each > 10
        others = [mmap.mmap(-1, 1) for _ in range({ALLOWED_MAPPINGS} - mappings() - 2000)]
        before = mappings()
        assert all(abs(step(size) - 3) < 1e-4 for size in range(4, 24))
        assert mappings() - before < 5 * each
    """
    output_of(script(tmp_path, code))
