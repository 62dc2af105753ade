"""fastai, on one process and on several."""

import os

import fastai_jobs
import opwright
import pytest
import torch
from fastai.tabular import all as ft
from fastai_jobs import assert_same_weights, classifier, fa, images, picture
from recurring import runs
from scripts import output_of, script
from twins import late, mlp

JOBS = fastai_jobs.__file__
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}
TORCHRUN = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node"
ON_DEVICE = {("opwright:0", torch.float32)}

pytestmark = pytest.mark.filterwarnings("error:fastai runs this Learner off")


@pytest.fixture(autouse=True)
def defaults(monkeypatch):
    """Takes back what `enable` and `default_device` set."""
    monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", "")
    monkeypatch.delitem(os.environ, "ACCELERATE_TORCH_DEVICE")
    monkeypatch.setattr(opwright._libraries.fastai, "_is_chosen", False)
    monkeypatch.setattr(fa.defaults, "use_cuda", None)


def trained(learner):
    learner.fit_one_cycle(2, 0.02)
    return learner


@pytest.mark.parametrize("optimizer", [fa.SGD, fa.Adam, fa.ranger, fa.Lamb])
def test_a_classifier_trains_as_on_the_cpu(tmp_path, optimizer):
    expected = trained(classifier(images(), tmp_path, optimizer))
    assert expected.watch.seen == {("cpu", torch.float32)} and runs() == 0
    opwright.fastai.enable()
    with opwright.strict():
        learner = trained(classifier(images(), tmp_path, optimizer))
    assert learner.watch.seen == ON_DEVICE and runs() > 0
    assert_same_weights(learner, expected)
    torch.testing.assert_close(list(learner.final_record), list(expected.final_record))


@pytest.mark.parametrize(
    ("method", "dtype"), [("to_fp16", torch.half), ("to_bf16", torch.bfloat16)]
)
def test_mixed_precision_with_only_the_devices_name(tmp_path, method, dtype):
    learner = trained(getattr(classifier(images(device="opwright"), tmp_path), method)())
    assert learner.watch.seen == {("opwright:0", dtype)}
    assert_same_weights(learner, trained(classifier(images(), tmp_path)), 3e-3)


def test_a_step_that_overflows_is_skipped(tmp_path):
    learner = classifier(images(device="opwright"), tmp_path).to_fp16(init_scale=2.0**60)
    start = [weight.clone() for weight in learner.model.parameters()]
    assert trained(learner).watch.seen == {("opwright:0", torch.half)}
    torch.testing.assert_close([weight.cpu() for weight in learner.model.parameters()], start)


def test_saving_resuming_exporting_and_predicting(tmp_path):
    def new():
        return classifier(images(shuffle=False), tmp_path, fa.Adam)

    (expected := new()).fit(2)
    prediction = expected.predict(picture(1))
    opwright.fastai.enable()
    (first := new()).fit(1)
    first.save("first")
    (learner := new().load("first")).fit(2, start_epoch=1)
    assert_same_weights(learner, expected)

    learner.export()
    on_device, on_cpu = (fa.load_learner(tmp_path / "export.pkl", cpu) for cpu in (False, True))
    for each in learner, on_device:
        name, *scores = each.predict(picture(1))
        assert name == prediction[0] and each.watch.seen == ON_DEVICE
        torch.testing.assert_close(scores, prediction[1:])
    with pytest.warns(UserWarning, match="`cpu=False`"):
        torch.testing.assert_close(on_cpu.predict(picture(1))[2], prediction[2])


def fine_tuned(folder):
    """The device has its own random numbers, so these augmentations are told what to draw."""
    augmentations = [fa.Rotate(p=1.0, draw=10.0, size=16), fa.Brightness(p=1.0, draw=0.6)]
    loaders = images(batch_tfms=augmentations, num_workers=2)
    torch.manual_seed(0)
    options = {"pretrained": False, "cut": 5, "ps": 0, "opt_func": fa.SGD, "path": folder}
    learner = fa.vision_learner(loaders, fa.resnet18, **options)
    learner.fine_tune(1, 0.001)
    return learner


def tabular(folder):
    rows = [("xyz"[n % 3], n / 7 % 1, "pq"[n % 2]) for n in range(40)]
    names = {"cat_names": ["kind"], "cont_names": ["size"], "y_names": "class"}
    table = fa.pd.DataFrame(rows, columns=["kind", "size", "class"])
    fa.set_seed(0)
    steps = [ft.Categorify, fa.Normalize]
    loaders = ft.TabularDataLoaders.from_df(table, folder, steps, bs=8, **names)
    return trained(ft.tabular_learner(loaders, [8], opt_func=fa.SGD))


@pytest.mark.parametrize("application", [fine_tuned, tabular])
def test_an_application_predicts_as_on_the_cpu(tmp_path, application):
    expected = application(tmp_path).get_preds()
    opwright.fastai.enable()
    with opwright.strict():
        learner = application(tmp_path)
        torch.testing.assert_close(learner.get_preds(), expected, rtol=0, atol=1e-4)
    assert fa.one_param(learner.model).device.type == "opwright" and runs() > 0


ROWS = list(zip(torch.linspace(0, 1, 32).view(8, 4), torch.ones(8, 2), strict=True))
PLAIN_LOADERS = {
    "PyTorch's": lambda: fa.DataLoaders(*[torch.utils.data.DataLoader(ROWS, 4)] * 2),
    "fastai's": lambda: fa.DataLoaders(fa.DataLoader(ROWS, 4), fa.DataLoader(ROWS, 4)),
    "from datasets": lambda: fa.DataLoaders.from_dsets(ROWS, ROWS, bs=4, num_workers=0),
}


@pytest.mark.parametrize("kind", PLAIN_LOADERS)
@pytest.mark.parametrize("optimizer", [fa.Adam, fa.partial(fa.OptimWrapper, opt=torch.optim.Adam)])
def test_loaders_that_name_no_device_get_the_default_and_resume(tmp_path, kind, optimizer):
    def resumed():
        def new():
            fa.set_seed(0)
            loss = torch.nn.MSELoss()
            return fa.Learner(PLAIN_LOADERS[kind](), mlp(), loss, optimizer, path=tmp_path)

        trained(new()).save("first")
        return trained(new().load("first"))

    expected = resumed()
    opwright.fastai.enable()
    learner = resumed()
    assert fa.one_param(learner.model).device.type == "opwright" and runs() > 0
    assert_same_weights(learner, expected)


def test_the_cpu_is_never_taken_in_silence(tmp_path):
    moved, early = classifier(images(), tmp_path), classifier(images(), tmp_path)
    moved.model.to("opwright")
    with pytest.warns(UserWarning, match="runs this Learner off opwright"):
        moved.fit(1)
    opwright.fastai.enable()
    with pytest.warns(UserWarning, match="runs this Learner off opwright"):
        early.fit(1)
    early.dls.to("opwright")
    assert trained(early).watch.seen == ON_DEVICE

    assert fa.default_device(False).type == "cpu"
    assert trained(classifier(images(), tmp_path)).watch.seen == {("cpu", torch.float32)}
    assert fa.default_device(True).type == "opwright"


def test_no_random_restores_the_devices_state():
    start = torch.opwright.get_rng_state()
    # It sets cuDNN's flags, which importing PyTorch's operator suite in another test forbids.
    with torch.backends.__allow_nonbracketed_mutation(), fa.no_random():
        torch.rand(3, device="opwright")
    assert torch.equal(torch.opwright.get_rng_state(), start)


@pytest.mark.policy("always")
def test_a_step_ends_the_graph_and_a_schedule_compiles_nothing_more():
    opwright.fastai.enable()
    # The Recorder would end the graph too, since it reads each loss.
    loaders, callbacks = PLAIN_LOADERS["fastai's"](), [fa.TrainEvalCallback]
    learner = fa.Learner(loaders, mlp(), torch.nn.MSELoss(), default_cbs=False, cbs=callbacks)
    trained(learner)
    opwright.reset_report()
    trained(learner)
    assert opwright.report().compiled >= 4 and opwright.report().compiles == 0


def test_a_late_error_comes_before_the_update():
    weight = torch.ones(3, device="opwright", requires_grad=True)
    weight[late(5)].sum().backward()
    with pytest.raises(IndexError):
        fa.SGD([weight], 0.1).step()
    assert weight.tolist() == [1, 1, 1]


def test_only_fastai_is_lent_torchscript():
    assert not hasattr(torch.jit, "script")


@pytest.mark.slow
def test_fastai_may_be_imported_first(tmp_path):
    code = """
        import torch
        torch.jit.script = lambda function: function
        from fastai.vision.all import *
        import opwright
        opwright.fastai.enable()
        print(default_device(), Datasets([1, 2], splits=[[0], [1]]).dataloaders(1).device)
    """
    assert output_of(script(tmp_path, code)) == "opwright:0 opwright:0\n"


@pytest.mark.parametrize(
    ("job", "count"),
    [
        ("shard_save_and_resume", 2),
        pytest.param("by_name", 2, marks=pytest.mark.slow),
        pytest.param("shard_save_and_resume", 8, marks=pytest.mark.slow),
    ],
)
def test_processes_resume_to_the_weights_of_one(tmp_path, job, count):
    assert (
        output_of(*TORCHRUN.split(), count, JOBS, job, tmp_path, **LOOPBACK).count("finished")
        == count
    )


@pytest.mark.slow
def test_two_processes_under_the_launcher_for_notebooks(tmp_path):
    assert "finished" in output_of(JOBS, "in_a_notebook", tmp_path, **LOOPBACK)
