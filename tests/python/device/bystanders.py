"""Programs that never name the device. test_bystanders.py compares their answers.

`python bystanders.py without|with FOLDER` runs them all. With opwright it does so after the import,
and again once the device has been used and has an error pending.
"""

import copy
import io
import multiprocessing
import pickle
import sys
import tempfile
import warnings
from contextlib import contextmanager
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.distributed import checkpoint as distributed_checkpoint
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

ALWAYS, UNTIL_FIRST_USE = {}, {}


def always(program):
    return ALWAYS.setdefault(program.__name__, program)


def until_first_use(program):
    """It asks for the accelerator, which the device then is."""
    return UNTIL_FIRST_USE.setdefault(program.__name__, program)


def net():
    return nn.Sequential(nn.Linear(4, 4), nn.Dropout(), nn.Linear(4, 1))


def stepped(model, run=lambda model, x: model(x)):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(2):
        optimizer.zero_grad()
        run(model, torch.randn(3, 4)).sum().backward()
        optimizer.step()
    return list(model.parameters())


def compiled(function, **options):
    return torch.compile(function, backend="eager", **options)


@contextmanager
def process_group(*backend):
    dist.init_process_group(*backend, store=dist.HashStore(), rank=0, world_size=1)
    try:
        yield
    finally:
        dist.destroy_process_group()


@until_first_use
def the_accelerator():
    asked = torch.accelerator.current_accelerator(), torch._C._get_accelerator()
    counted = torch.accelerator.is_available(), torch.accelerator.device_count()
    return str(asked), counted, torch.get_device_module().__name__


@until_first_use
def the_device_that_pytorch_chooses_for_libraries():
    return torch._utils._get_available_device_type(), torch._utils._get_all_device_indices()


@until_first_use
def a_default_stream():
    return str(torch.Stream().device), str(torch.Event().device)


@until_first_use
def a_default_grad_scaler():
    return torch.amp.GradScaler().scale(torch.ones(1))


@until_first_use
def a_loader_that_pins():
    return [batch.is_pinned() for batch in DataLoader(torch.ones(4), 2, pin_memory=True)]


@until_first_use
def the_profiler():
    with torch.profiler.profile() as profile:
        torch.ones(2).sum()
    return profile.use_device, sorted(event.key for event in profile.key_averages())


@until_first_use
def a_timer():
    from torch.utils.benchmark import Timer

    return Timer("1 + 1").timeit(1).number_per_run


@until_first_use
def the_devices_of_gloo():
    with process_group("gloo"):
        return dist.get_backend_config()


@always
def an_optimizer():
    return stepped(net())


@always
def an_optimizer_with_no_groups():
    class Wrapper(torch.optim.Optimizer):
        def __init__(self):
            self._optimizer_step_pre_hooks, self._optimizer_step_post_hooks = {}, {}
            self._patch_step_function()

        def step(self):
            return 1

    return Wrapper().step()


@always
def a_compiled_optimizer():
    model = nn.Linear(4, 1)
    model(torch.ones(4)).sum().backward()
    optimizer, graphs = torch.optim.SGD(model.parameters(), 0.1), []
    torch.compile(optimizer.step, backend=lambda graph, _: graphs.append(graph) or graph)()
    return model.weight, len(graphs)


@always
def data_parallel():
    return stepped(nn.DataParallel(net()))


@always
def checkpointing_under_autocast():
    with torch.autocast("cpu"):
        return [
            stepped(net(), lambda model, x: checkpoint(model, x, use_reentrant=False)),
            stepped(
                net(), lambda model, x: checkpoint(model, x.requires_grad_(), use_reentrant=True)
            ),
        ]


@always
def no_stream():
    with torch.cuda.stream(None):
        return torch.rand(1)


@always
def forking_the_generator():
    def draw():
        with torch.random.fork_rng():
            return torch.rand(2)

    with FakeTensorMode(allow_non_fake_inputs=True):
        shape = draw().shape
    traced = torch.fx.experimental.proxy_tensor.make_fx(draw)()
    return shape, traced.code, draw(), compiled(draw)(), torch.rand(2)


@always
def a_backward_pass_in_a_forked_child():
    stepped(net())
    child = multiprocessing.get_context("fork").Process(target=stepped, args=(net(),))
    child.start()
    child.join()
    return child.exitcode


@always
def the_default_process_group():
    with process_group():
        dist.all_reduce(x := torch.ones(2))
        dist.broadcast(x, 0, dist.new_group([0]))
        dist.all_gather_object(objects := [None], "object")
        dist.barrier()
        return x, objects, dist.get_backend(), dist.get_backend_config()


@always
def distributed_data_parallel():
    with process_group("gloo"):
        return stepped(nn.parallel.DistributedDataParallel(net(), gradient_as_bucket_view=True))


@always
def fully_sharded():
    from torch.distributed.fsdp import fully_shard

    with process_group():
        model = fully_shard(net(), mesh=dist.init_device_mesh("cpu", (1,)))
        return [weight.full_tensor() for weight in stepped(model)]


@always
def a_distributed_checkpoint():
    saved, loaded = net().state_dict(), net().state_dict()
    with tempfile.TemporaryDirectory() as folder:
        distributed_checkpoint.save(saved, checkpoint_id=folder, no_dist=True)
        distributed_checkpoint.load(loaded, checkpoint_id=folder, no_dist=True)
    return dict(loaded)


def storage_calls(x):
    """Reaches each patch of tensors and storages."""
    storage, file = x.untyped_storage(), io.BytesIO()
    torch.save(x, file, _use_new_zipfile_serialization=False)
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    twin = torch.UntypedStorage().resize_(storage.nbytes()).copy_(storage, non_blocking=False)
    copies = copy.deepcopy(x), pickle.loads(pickle.dumps(x)), loaded, twin.tolist()
    return (
        x + 1,
        x[1:].data_ptr() - storage.data_ptr(),
        copies,
        repr(x),
        torch._C._overlaps(x, x[1:]),
    )


@always
def storages():
    x = torch.arange(3.0)
    shared = ForkingPickler.loads(ForkingPickler.dumps(x))
    return storage_calls(x), shared.is_shared(), x.data_ptr() == x.numpy().ctypes.data


@always
def storages_under_dynamo():
    return compiled(storage_calls)(torch.arange(3.0))


@always
def pointers_under_dynamo():
    def branch(x):
        return x + 1 if x.data_ptr() and torch.Tensor.data_ptr(x) else x

    def compare(x):
        return x + (x.data_ptr() == x.detach().data_ptr())

    return compiled(branch)(torch.ones(2)), compiled(compare, fullgraph=True)(torch.ones(2))


@always
def fake_tensors():
    with FakeTensorMode():
        x = torch.ones(3)
        pointers = x.data_ptr(), x.untyped_storage().data_ptr()
        return pointers, repr(x), repr(copy.deepcopy(x)), [each.shape for each in stepped(net())]


@always
def a_fake_gpu():
    with FakeTensorMode():
        return repr(torch.tensor([1.0], device="cuda", requires_grad=True) * 2)


@always
def a_pointer_that_is_refused():
    return torch.ones(2).to_sparse().data_ptr()


@always
def what_a_mode_sees():
    seen = []

    class Mode(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append((function.__name__, function is torch.Tensor.data_ptr))
            return function(*args, **(kwargs or {}))

    x = torch.ones(2)
    with Mode():
        x.data_ptr()
    return seen


@always
def a_custom_op_that_is_defined_again():
    def results(factor):
        @torch.library.custom_op("bystanders::scale", mutates_args=())
        def scale(x: torch.Tensor) -> torch.Tensor:
            return x * factor + torch.rand(2)

        scale.register_fake(torch.empty_like)
        return scale(torch.ones(2)), compiled(lambda x: scale(x), fullgraph=True)(torch.ones(2))

    return results(2), results(3)


@always
def compiled_autograd():
    layer = nn.Linear(2, 1)
    with torch._dynamo.config.patch(compiled_autograd=True):
        compiled(lambda x: layer(x).sum().backward())(torch.ones(2))
    return layer.weight.grad


@always
def an_error_in_a_backward_pass():
    torch.ones(2, requires_grad=True).exp().add_(1).sum().backward()


@always
def export():
    return [
        torch.export.export(net(), (torch.ones(3, 4),), strict=strict).graph_module.code
        for strict in (False, True)
    ]


@always
def inductor():
    # Its own C++ would take a compiler's time. A product is a call of ATen.
    from torch._dynamo.utils import counters

    counters.clear()
    with torch._inductor.config.patch({"fx_graph_cache": False, "cpp.vec_isa_ok": False}):
        return torch.compile(torch.mm)(torch.eye(2), torch.eye(2)), counters["inductor"][
            "extern_calls"
        ]


class Regression(nn.Linear):
    def forward(self, x, labels):
        return {"loss": (super().forward(x)[:, 0] - labels).square().mean()}


def trained_by_trainer(**options):
    from transformers import Trainer, TrainingArguments

    model, rows = Regression(4, 1), [{"x": torch.ones(4), "labels": 1.0}] * 8
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(folder, max_steps=2, dataloader_pin_memory=False, **options)
        Trainer(model, arguments, train_dataset=rows).train()
        return model.weight, sorted(path.name for path in Path(folder).glob("*/*"))


@always
def trainer():
    return trained_by_trainer(), trained_by_trainer(use_cpu=True)


def prepared_by_accelerate(**options):
    from accelerate import Accelerator
    from accelerate.state import AcceleratorState

    AcceleratorState._reset_state(reset_partial_state=True)
    accelerator = Accelerator(**options)
    return stepped(accelerator.prepare(net()), lambda model, x: model(x.to(accelerator.device)))


@always
def accelerate():
    return prepared_by_accelerate(), prepared_by_accelerate(cpu=True)


@always
def an_adapter():
    import peft

    model = peft.get_peft_model(
        net(), peft.LoraConfig(target_modules=["0"], init_lora_weights=False)
    )
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        return list(peft.PeftModel.from_pretrained(net(), folder).parameters())


@always
def lightning():
    import lightning

    class Module(lightning.LightningModule):
        def training_step(self, x):
            return self.net(x).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    module, quiet = Module(), {"logger": False, "enable_checkpointing": False}
    module.net = net()
    for accelerator in ("auto", "cpu"):
        trainer = lightning.Trainer(accelerator=accelerator, max_epochs=1, **quiet)
        trainer.fit(module, DataLoader(torch.randn(4, 4), 2))
    return list(module.parameters())


def answer(program):
    """What it gives or raises, as text. A tensor shows its device and all its digits."""
    torch.manual_seed(0)
    torch.compiler.reset()
    try:
        result = program()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return repr(
        torch.utils._pytree.tree_map_only(torch.Tensor, lambda x: (x.device, x.tolist()), result)
    )


def answers(programs):
    return {name: answer(program) for name, program in programs.items()}


def compile_for_the_cpu():
    """Takes each way by which a graph of CPU tensors reaches the device."""

    @torch.library.custom_op("bystanders::through_numpy", mutates_args=())
    def through_numpy(x: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(x.numpy() + 1)

    through_numpy.register_fake(torch.empty_like)
    model = net()
    fast = torch.compile(lambda x: model(through_numpy(x * 2)).sin(), backend="opwright")
    stepped(model, lambda _, x: fast(x))
    y = fast(torch.ones(3, 4))
    return [each.tolist() for each in y.grad_fn.saved_tensors]


def beside_the_device():
    import opwright

    stages = {"imported": answers(UNTIL_FIRST_USE | ALWAYS)}
    compile_for_the_cpu()
    # None of this may have counted as a use.
    stages["imported"]["the_accelerator"] = answer(the_accelerator)
    torch.ones(2, device="opwright", requires_grad=True).sum().backward()
    failed = torch.ones(2, device="opwright")[torch.ones(1, device="opwright").long() * 7]
    stages["used"] = answers(ALWAYS)
    stages["pending"] = answer(opwright.sync)
    del failed
    return stages


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    results = beside_the_device() if sys.argv[1] == "with" else answers(UNTIL_FIRST_USE | ALWAYS)
    Path(sys.argv[2], sys.argv[1]).write_bytes(pickle.dumps(results))
