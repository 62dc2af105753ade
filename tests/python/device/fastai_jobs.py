"""fastai scripts, which each process runs: `fastai_jobs.py JOB FOLDER`."""

import opwright

# isort: split
import socket
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from accelerate import notebook_launcher
from fastai import distributed
from fastai.vision import all as fa
from recurring import runs
from torch import nn

COUNT, VALID = 32, 16


def picture(number):
    noise = torch.rand(8, 8, 3, generator=torch.Generator().manual_seed(number))
    return ((noise * 155).byte() + 100 * (number % 2)).numpy()


def label(number):
    return ["dark", "bright"][number % 2]


def images(size=8, batch_tfms=(), **options):
    """The items are numbers, of which the last are for validation."""
    block = fa.DataBlock(
        (fa.ImageBlock, fa.CategoryBlock),
        get_x=picture,
        get_y=label,
        splitter=fa.IndexSplitter(range(COUNT, COUNT + VALID)),
        batch_tfms=[fa.Normalize.from_stats([0.5] * 3, [0.3] * 3), *batch_tfms],
    )
    fa.set_seed(0)
    return block.dataloaders(range(COUNT + VALID), bs=size, **{"num_workers": 0} | options)


class Watch(fa.Callback):
    """Notes where the first layer ran, and in which dtype."""

    def before_fit(self):
        self.seen, self.count = set(), 0
        layer = fa.get_model(self.model)[0][0]
        self.hook = layer.register_forward_hook(
            lambda *io: self.seen.add((str(io[2].device), io[2].dtype))
        )

    def after_batch(self):
        self.count += len(self.x) * self.training

    def after_fit(self):
        self.hook.remove()
        del self.hook


def classifier(loaders, folder, opt_func=fa.SGD, **options):
    torch.manual_seed(0)
    body = [fa.ConvLayer(3, 4, act_cls=fa.MishJit), fa.AdaptiveConcatPool2d(), fa.Flatten()]
    model = nn.Sequential(*body, nn.Linear(8, 2))
    options = {"opt_func": opt_func, "metrics": fa.accuracy, "cbs": Watch} | options
    return fa.Learner(loaders, model, path=folder, **options).remove_cb(fa.ProgressCallback)


def assert_same_weights(learner, expected, tolerance=1e-5):
    actual = {name: value.cpu() for name, value in learner.model.state_dict().items()}
    torch.testing.assert_close(actual, expected.model.state_dict(), rtol=0, atol=tolerance)


def shard_save_and_resume(folder, enable=True):
    """Each step takes all the items, so their order does not matter."""
    if enable:
        opwright.fastai.enable()
        assert distributed.rank0_first(lambda: "fetched") == "fetched"
    options = {} if enable else {"device": "opwright"}
    rank, count = fa.rank_distrib(), fa.num_distrib()

    def fit(learner, epochs, start_epoch=0):
        learner.fit(epochs, 0.1, start_epoch=start_epoch)

    def new(size, **options):
        return classifier(images(size, **options), folder, fa.partial(fa.SGD, mom=0.9))

    first, resumed = new(COUNT // count, **options), new(COUNT // count, **options)
    with first.distrib_ctx():
        fit(first, 1)
        first.save(f"from{rank}")
    with resumed.load("from0").distrib_ctx():
        fit(resumed, 3, 1)
    assert [path.name for path in (folder / "models").iterdir()] == ["from0.pth"]
    assert resumed.watch.seen == {(f"opwright:{rank}", torch.float32)} and runs() > 0
    assert resumed.watch.count == 2 * COUNT // count and dist.get_world_size() == count > 1
    record = list(resumed.final_record)

    # At the default scale, the gradients of a small shard overflow, and the step is skipped.
    mixed = new(COUNT // count, **options).to_fp16(init_scale=256.0)
    with mixed.distrib_ctx():
        fit(mixed, 3)
    assert mixed.watch.seen == {(f"opwright:{rank}", torch.half)}

    # With WORLD_SIZE, fastai would gather what the reference records.
    with fa.modified_env("WORLD_SIZE"):
        fa.default_device(False)
        fit(expected := new(COUNT), 3)
    assert_same_weights(resumed, expected)
    assert_same_weights(mixed, expected, 5e-3)
    torch.testing.assert_close(record[1:], list(expected.final_record)[1:], rtol=1e-4, atol=0)


def by_name(folder):
    shard_save_and_resume(folder, enable=False)


def in_a_notebook(folder):
    def train():
        learner = classifier(images(COUNT // 2), folder)
        with learner.distrib_ctx(in_notebook=True):
            learner.fit(2, 0.1)
        assert learner.watch.seen == {(f"opwright:{fa.rank_distrib()}", torch.float32)}
        learner.save("trained")

    opwright.fastai.enable()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    notebook_launcher(train, num_processes=2, use_port=str(port))
    fa.default_device(False)
    (expected := classifier(images(COUNT), folder)).fit(2, 0.1)
    assert_same_weights(classifier(images(), folder).load("trained"), expected)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
    print("finished", flush=True)
