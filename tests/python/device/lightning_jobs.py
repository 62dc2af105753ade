"""Lightning scripts, which each process runs: `lightning_jobs.py JOBS FOLDER DEVICES [NODES]`."""

import copy
import importlib
import sys
from pathlib import Path

import lightning
import opwright
import torch
import torch.distributed as dist
from recurring import runs
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.utils.data import DataLoader
from twins import mlp

PACKAGES = ["lightning.pytorch", "pytorch_lightning"]
# The dtype of a layer's output, and how near the weights come to those of float32.
PRECISIONS = {
    "32": (torch.float32, 1e-5),
    "64": (torch.float64, 1e-5),
    "bf16-mixed": (torch.bfloat16, 2e-3),
    "16-mixed": (torch.half, 2e-3),
    "bf16-true": (torch.bfloat16, 1e-2),
    "16-true": (torch.half, 2e-3),
}
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
ROWS = torch.randn(16, 4, generator=torch.Generator().manual_seed(0))


class Steps:
    def __init__(self, norm=False):
        super().__init__()
        torch.manual_seed(0)
        self.net = mlp(nn.BatchNorm1d(8)) if norm else mlp()
        self.seen, self.rows = set(), []

    def forward(self, x):
        return self.net(x)

    def training_step(self, batch):
        self.rows += batch[0].tolist()
        y = self(batch[1])
        self.seen.add((str(y.device), y.dtype))
        return y.square().mean()

    def validation_step(self, batch):
        self.log("loss", self(batch[1]).square().mean(), sync_dist=True)
        self.log("last", batch[0].max().float(), sync_dist=True, reduce_fx="max")

    def test_step(self, batch):
        self.validation_step(batch)

    def predict_step(self, batch):
        return self(batch[1])

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1, momentum=0.9)


class Module(Steps, lightning.LightningModule):
    pass


def module_of(package, **options):
    base = importlib.import_module(package).LightningModule
    return type("Module", (Steps, base), {})(**options)


def trainer_of(package, folder, epochs, **options):
    options = {"default_root_dir": folder, "max_epochs": epochs, "gradient_clip_val": 0.1} | options
    return importlib.import_module(package).Trainer(**QUIET, **options)


def loader(size):
    """Each row comes with its number."""
    return DataLoader(list(enumerate(ROWS)), size)


def on_cpu(folder, epochs, size, **options):
    module = Module(**options)
    trainer = trainer_of(PACKAGES[0], folder, epochs, accelerator="cpu", enable_checkpointing=False)
    trainer.fit(module, loader(size), loader(size))
    return module, trainer


def assert_same_weights(module, expected, tolerance=1e-5):
    actual, expected = module.state_dict(), expected.state_dict()
    torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance, check_dtype=False)


def fitted(package, folder, world, epochs, resume_from=None, norm=False, strategy=None, **options):
    """Each step takes all the rows, so their order does not matter."""
    module = module_of(package, norm=norm)
    strategy = opwright.lightning.Strategy(**strategy or {})
    trainer = trainer_of(package, folder, epochs, strategy=strategy, **world, **options)
    size = len(ROWS) // trainer.world_size // trainer.accumulate_grad_batches
    opwright.reset_report()
    trainer.fit(module, loader(size), loader(size), ckpt_path=resume_from)
    # SyncBatchNorm drops the empty batches with a mask.
    assert set(opwright.report().fallbacks) <= ({"aten::nonzero"} if norm else set())
    assert runs() > 0 and trainer.world_size == dist.get_world_size() > 1
    return module, trainer


def gathered(value):
    values = [None] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values


def shard_save_and_resume(folder, world):
    for package in PACKAGES:
        saves = []
        io = importlib.import_module(package).plugins.TorchCheckpointIO()
        io.save_checkpoint = lambda *args, save=io.save_checkpoint, saves=saves, **options: (
            saves.append(save(*args, **options))
        )
        module, trainer = fitted(package, folder / package, world, 1, plugins=[io])
        count = trainer.world_size
        assert gathered(trainer.global_rank) == list(range(count))
        assert gathered(len(saves)) == [1] + [0] * (count - 1)
        assert sorted(row for rows in gathered(module.rows) for row in rows) == list(range(16))

        path = trainer.checkpoint_callback.best_model_path
        module, trainer = fitted(package, folder / package, world, 3, path)
        assert len(module.rows) == 2 * 16 // count
        expected, reference = on_cpu(folder, 3, 16)
        assert_same_weights(module, expected)
        metrics = {name: value.cpu() for name, value in trainer.callback_metrics.items()}
        torch.testing.assert_close(metrics, reference.callback_metrics)

        (tested,) = trainer.test(module, loader(2), verbose=False)
        torch.testing.assert_close(tested["loss"], metrics["loss"].item(), rtol=1e-5, atol=0)
        predicted = torch.cat(trainer.predict(module, loader(2)))
        torch.testing.assert_close(predicted, expected(ROWS[trainer.global_rank :: count]))


def take_each_precision(folder, world):
    expected, _ = on_cpu(folder, 2, 16)
    for precision, (dtype, tolerance) in PRECISIONS.items():
        module, trainer = fitted(PACKAGES[0], folder, world, 2, precision=precision)
        assert module.seen == {(f"opwright:{trainer.local_rank}", dtype)}
        assert_same_weights(module, expected, tolerance)


def take_options(folder, world):
    module, _ = fitted(PACKAGES[0], folder, world, 2, norm=True, sync_batchnorm=True)
    assert_same_weights(module, on_cpu(folder, 2, 16, norm=True)[0])

    exchanges = []

    def counting(state, bucket):
        exchanges.append(bucket.buffer().device.type)
        return allreduce_hook(state, bucket)

    strategy = {"find_unused_parameters": True, "ddp_comm_hook": counting}
    module, _ = fitted(PACKAGES[0], folder, world, 2, strategy=strategy, accumulate_grad_batches=2)
    assert exchanges == ["opwright"] * 2
    assert_same_weights(module, on_cpu(folder, 2, 16)[0])


class ModuleOnDevice(Module):
    def on_train_end(self):
        assert self.seen == {(f"opwright:{self.local_rank}", torch.float32)} and runs() > 0
        assert len(self.rows) == 2 * 8


def start_by(method, folder, world):
    module, strategy = ModuleOnDevice(), opwright.lightning.Strategy(start_method=method)
    trainer_of(PACKAGES[0], folder, 2, strategy=strategy, **world).fit(module, loader(8))
    assert not module.rows
    return module


def fork_and_spawn(folder, world):
    for module in [start_by(method, folder, world) for method in ("fork", "spawn")]:
        assert_same_weights(module, on_cpu(folder, 2, 16)[0])


class Detector(lightning.LightningModule):
    def __init__(self):
        from torchvision.models import detection

        super().__init__()
        torch.manual_seed(0)
        backbone = nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.Conv2d(8, 16, 3, 2, 1))
        backbone.out_channels = 16
        self.net = detection.FasterRCNN(
            backbone,
            min_size=64,
            max_size=64,
            rpn_anchor_generator=detection.rpn.AnchorGenerator(((16, 32),), ((0.5, 1, 2),)),
            box_head=detection.faster_rcnn.TwoMLPHead(16 * 7 * 7, 32),
            box_predictor=detection.faster_rcnn.FastRCNNPredictor(32, 3),
            # Which anchors and boxes are sampled is random, unless there is room for them all.
            rpn_batch_size_per_image=10_000,
            rpn_post_nms_top_n_train=20,
        )
        self.seen = set()

    def training_step(self, batch):
        loss = sum(self.net(*batch).values())
        self.seen.add(str(loss.device))
        self.log("loss", loss, on_step=False, on_epoch=True, sync_dist=True, batch_size=1)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.02, momentum=0.9)


def scene(number):
    """An image with one to four boxes."""
    torch.manual_seed(number)
    corners = torch.rand(1 + number % 4, 2) * 30
    boxes = torch.cat([corners, corners + 10 + torch.rand_like(corners) * 20], 1)
    return torch.rand(3, 64, 64), {"boxes": boxes, "labels": torch.randint(1, 3, (len(boxes),))}


def detect(folder, world):
    def fit(epochs, resume_from=None, **options):
        trainer = lightning.Trainer(default_root_dir=folder, max_epochs=epochs, **QUIET, **options)
        module = copy.deepcopy(start)
        scenes = DataLoader(data, collate_fn=lambda batch: list(zip(*batch, strict=True)))
        trainer.fit(module, scenes, ckpt_path=resume_from)
        return module, trainer

    start, data = Detector(), [scene(number) for number in range(8)]
    _, trainer = fit(1, strategy=opwright.lightning.Strategy(), **world)
    path = trainer.checkpoint_callback.best_model_path
    module, trainer = fit(3, path, strategy=opwright.lightning.Strategy(), **world)
    assert module.seen == {f"opwright:{trainer.local_rank}"} and runs() > 0
    assert trainer.world_size == len(data)

    # The losses are means over each image's own boxes, so one process takes the images in turn.
    expected, reference = fit(
        3, accelerator="cpu", devices=1, accumulate_grad_batches=8, enable_checkpointing=False
    )
    assert_same_weights(module, expected)
    loss = trainer.callback_metrics["loss"].cpu()
    torch.testing.assert_close(loss, reference.callback_metrics["loss"])


if __name__ == "__main__":
    jobs, folder, devices, nodes = [*sys.argv[1:], "1"][:4]
    for job in jobs.split(","):
        globals()[job](Path(folder), {"devices": devices, "num_nodes": int(nodes)})
    print("finished", flush=True)
