"""Lightning, under both its names, on one process and on several."""

import importlib
import pickle
import socket
from concurrent.futures import ThreadPoolExecutor

import lightning
import lightning_jobs
import opwright
import pytest
import torch
from lightning.pytorch.tuner import Tuner
from lightning_jobs import (
    PACKAGES,
    PRECISIONS,
    Module,
    assert_same_weights,
    loader,
    module_of,
    on_cpu,
    trainer_of,
)
from recurring import runs
from scripts import output_of, script

JOBS = lightning_jobs.__file__
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("package", PACKAGES)
def test_one_process_trains_clips_and_resumes(tmp_path, package, precision):
    def fit(epochs, resume_from=None):
        module, strategy = module_of(package), opwright.lightning.Strategy()
        trainer = trainer_of(package, tmp_path, epochs, strategy=strategy, precision=precision)
        trainer.fit(module, loader(8), loader(8), ckpt_path=resume_from)
        assert trainer.strategy is strategy and not torch.distributed.is_initialized()
        return module, trainer.checkpoint_callback.best_model_path

    with opwright.strict():
        module, _ = fit(2, fit(1)[1])
    dtype, tolerance = PRECISIONS[precision]
    assert module.seen == {("opwright:0", dtype)} and runs() > 0
    assert module.rows == list(range(16))
    assert_same_weights(module, on_cpu(tmp_path, 2, 8)[0], tolerance)


@pytest.mark.parametrize("package", PACKAGES)
def test_a_trainer_with_no_strategy_warns_that_the_model_leaves(tmp_path, package):
    trainer = trainer_of(package, tmp_path, 1, accelerator="cpu")
    with pytest.warns(UserWarning, match="moves this model from opwright to cpu"):
        trainer.fit(module_of(package).to("opwright"), loader(8), loader(8))


def test_one_process_predicts_loads_and_is_tuned(tmp_path):
    class Tunable(Module):
        batch_size, validation_step = 2, None

        def train_dataloader(self):
            return loader(self.batch_size)

    module = Tunable()
    trainer = trainer_of(PACKAGES[0], tmp_path, 1, strategy=opwright.lightning.Strategy())
    assert Tuner(trainer).scale_batch_size(module, max_trials=2) > 2
    trainer.fit(module)
    predicted = torch.cat(trainer.predict(module, loader(8)))
    torch.testing.assert_close(predicted, module(lightning_jobs.ROWS))
    loaded = Tunable.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    assert loaded.device.type == "opwright" and runs() > 0
    assert_same_weights(loaded.cpu(), module, 0)


class Subclass(opwright.lightning.Strategy):
    def teardown(self):
        self.has_ended = True
        super().teardown()


@pytest.mark.parametrize("package", PACKAGES)
def test_a_subclass_and_its_plugins_are_kept_and_it_can_be_pickled(tmp_path, package):
    scaler = torch.amp.GradScaler("opwright", 8.0)
    plugin = importlib.import_module(package).plugins.MixedPrecision("16-mixed", "opwright", scaler)
    strategy = pickle.loads(pickle.dumps(Subclass(precision_plugin=plugin)))
    trainer = trainer_of(package, tmp_path, 1, strategy=strategy)
    assert type(pickle.loads(pickle.dumps(strategy))) is type(strategy)
    trainer.fit(module := module_of(package), loader(8))
    assert module.seen == {("opwright:0", torch.half)}
    assert strategy.has_ended and trainer.scaler.get_scale() == 8


@pytest.mark.parametrize(("devices", "count"), [("auto", 1), (-1, 1), ([0], 1), ("3", 3), (2, 2)])
def test_devices_counts_processes(devices, count):
    trainer = lightning.Trainer(strategy=opwright.lightning.Strategy(), devices=devices)
    assert trainer.world_size == trainer.num_devices == count


@pytest.mark.parametrize("devices", [[1], -2, "all", 1.5])
def test_other_devices_are_refused(devices):
    with pytest.raises(ValueError, match="number of processes"):
        lightning.Trainer(strategy=opwright.lightning.Strategy(), devices=devices)


def test_torchrun_gives_the_count_and_copies_never_train_apart(tmp_path, monkeypatch):
    launch = {"TORCHELASTIC_RUN_ID": 1, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}
    for name, value in (launch | {"RANK": 0, "LOCAL_RANK": 0}).items():
        monkeypatch.setenv(name, str(value))
    assert lightning.Trainer(strategy=opwright.lightning.Strategy()).num_devices == 2
    trainer = trainer_of(
        PACKAGES[0], tmp_path, 1, strategy=opwright.lightning.Strategy(), devices=1
    )
    with pytest.raises(ValueError, match="does not match the world size"):
        trainer.fit(Module(), loader(8))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("present", "absent"), [("lightning", "pytorch_lightning"), ("pytorch_lightning", "lightning")]
)
def test_either_package_is_enough(tmp_path, present, absent):
    code = f"""
        import sys
        sys.modules["{absent}"] = None
        import opwright, torch
        strategy = opwright.lightning.Strategy()
        import {present} as package

        class Module(package.LightningModule):
            def predict_step(self, x):
                return x.device.type

        print(package.Trainer(strategy=strategy, logger=False).predict(Module(), [torch.ones(1)]))
    """
    assert "['opwright']" in output_of(script(tmp_path, code))


def test_two_processes_under_lightnings_launcher(tmp_path):
    jobs = "shard_save_and_resume,take_each_precision,take_options"
    assert output_of(JOBS, jobs, tmp_path, 2, **LOOPBACK).count("finished") == 2


@pytest.mark.slow
def test_two_processes_under_torchrun(tmp_path):
    torchrun = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    output = output_of(
        *torchrun.split(), JOBS, "shard_save_and_resume", tmp_path, "auto", **LOOPBACK
    )
    assert output.count("finished") == 2


@pytest.mark.slow
def test_two_processes_that_are_forked_or_spawned(tmp_path):
    assert "finished" in output_of(JOBS, "fork_and_spawn", tmp_path, 2, **LOOPBACK)


@pytest.mark.slow
def test_two_nodes_of_two_processes(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        main = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free.getsockname()[1]}

    def node(rank):
        jobs = "shard_save_and_resume"
        return output_of(JOBS, jobs, tmp_path, 2, 2, NODE_RANK=rank, **main, **LOOPBACK)

    with ThreadPoolExecutor() as nodes:
        assert [output.count("finished") for output in nodes.map(node, range(2))] == [2, 2]


@pytest.mark.slow
def test_faster_rcnn_on_eight_processes_resumes_to_the_weights_of_one(tmp_path):
    assert output_of(JOBS, "detect", tmp_path, 8, **LOOPBACK).count("finished") == 8
