"""Hugging Face's libraries in one process. test_huggingface_jobs.py has several."""

import copy
import os
import warnings
from pathlib import Path

import opwright
import peft
import pytest
import safetensors.torch
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from bystanders import Regression, an_adapter, prepared_by_accelerate, trained_by_trainer
from huggingface_ranks import sentences, t5_with_adapters, trainer_of, weights
from recurring import runs
from scripts import output_of, script
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    LlamaConfig,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    pipeline,
)
from twins import mlp, moved

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["A cat sits.", "The cat is sitting down.", "Stocks fell.", "Markets went down today."]
IDS = torch.arange(6)[None]


@pytest.fixture(autouse=True)
def nothing_chosen(monkeypatch):
    """Also undoes what `enable()` and accelerate have set."""
    monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", "")
    monkeypatch.delenv("ACCELERATE_TORCH_DEVICE")
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    """A folder with a model whose layers the Hub has kernels for, and whose weights are tied."""
    sizes = {"vocab_size": 32, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = LlamaConfig(**sizes, num_attention_heads=2, tie_word_embeddings=True)
    folder = tmp_path_factory.mktemp("llama")
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def assert_on_device_and_close(actual, expected, **tolerances):
    leaves = torch.utils._pytree.tree_leaves(actual)
    assert leaves and all(each.is_opwright for each in leaves)
    torch.testing.assert_close(moved(actual, "cpu"), expected, **tolerances)


def within_the_device(folder):
    with torch.device("opwright"):
        return AutoModelForCausalLM.from_pretrained(folder)


def mapped_by_accelerate(folder):
    opwright.huggingface.enable()
    return AutoModelForCausalLM.from_pretrained(folder, device_map="auto")


LOADERS = {
    "to": lambda folder: AutoModelForCausalLM.from_pretrained(folder).to("opwright"),
    "map": lambda folder: AutoModelForCausalLM.from_pretrained(folder, device_map="opwright"),
    "index": lambda folder: AutoModelForCausalLM.from_pretrained(
        folder, device_map={"": "opwright:0"}
    ),
    "context": within_the_device,
    "auto": mapped_by_accelerate,
}


@pytest.mark.parametrize("way", LOADERS)
def test_a_pretrained_model_trains_generates_and_is_saved(llama, tmp_path, way):
    def used(model):
        ids = IDS.to(model.device)
        model.train()(ids, labels=ids).loss.backward()
        return [each.grad for each in model.parameters()], model.eval().generate(ids, max_length=8)

    model, expected = LOADERS[way](llama), AutoModelForCausalLM.from_pretrained(llama)
    assert_on_device_and_close(used(model), used(expected))
    model.save_pretrained(tmp_path)
    files = (Path(folder, "model.safetensors").read_bytes() for folder in (tmp_path, llama))
    assert next(files) == next(files)


def test_a_model_may_be_split_between_the_device_the_cpu_and_the_disk(llama, tmp_path):
    places = {"model.layers": "disk", "model.norm": "cpu"}
    places |= dict.fromkeys(["model.embed_tokens", "model.rotary_emb", "lm_head"], "opwright")
    model = AutoModelForCausalLM.from_pretrained(llama, device_map=places, offload_folder=tmp_path)
    expected = AutoModelForCausalLM.from_pretrained(llama)(IDS).logits
    assert_on_device_and_close(model(IDS.to("opwright")).logits, expected)


def test_a_pipeline_takes_the_device_by_name_or_from_its_model():
    def features(model=MINILM, **options):
        made = pipeline("feature-extraction", model, tokenizer=MINILM, **options)
        opwright.reset_report()
        return made(TEXTS[0], return_tensors=True), runs() > 0

    expected, _ = features(device="cpu")
    placed = AutoModel.from_pretrained(MINILM).to("opwright")
    for options in {"device": "opwright"}, {"device_map": "opwright"}, {"model": placed}:
        torch.testing.assert_close(features(**options), (expected, True))
    torch.testing.assert_close(features(placed, device="cpu"), (expected, False))


def test_sentence_transformers_encode_and_train(tmp_path):
    from datasets import Dataset
    from sentence_transformers import (
        SentenceTransformer,
        SentenceTransformerTrainer,
        SentenceTransformerTrainingArguments,
    )
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

    def encoded(device):
        plain = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
        model = SentenceTransformer(MINILM, device=device, config_kwargs=plain)
        before = model.encode(TEXTS, convert_to_tensor=True)
        arguments = SentenceTransformerTrainingArguments(
            tmp_path, max_steps=1, optim="sgd", learning_rate=0.1, save_strategy="no"
        )
        data = Dataset.from_dict({"anchor": TEXTS[:2], "positive": TEXTS[2:]})
        loss = MultipleNegativesRankingLoss(model)
        SentenceTransformerTrainer(model, arguments, train_dataset=data, loss=loss).train()
        return before, model.encode(TEXTS, convert_to_tensor=True)

    expected = encoded("cpu")
    assert not torch.allclose(*expected, atol=1e-3)
    assert_on_device_and_close(encoded("opwright"), expected)


@pytest.mark.parametrize("options", [{}, {"torch_device": "opwright"}, {"low_cpu_mem_usage": True}])
def test_an_adapter_is_saved_loaded_and_merged(llama, tmp_path, options):
    config = peft.LoraConfig(target_modules=["q_proj"], init_lora_weights=False)
    model = peft.get_peft_model(LOADERS["map"](llama), config)
    model.save_pretrained(tmp_path)
    expected = copy.deepcopy(model).cpu()(IDS).logits
    loaded = peft.PeftModel.from_pretrained(LOADERS["to"](llama), tmp_path, **options)
    within = LOADERS["to"](llama)
    within.load_adapter(str(tmp_path))
    for each in (lambda: loaded), loaded.merge_and_unload, (lambda: within):
        assert_on_device_and_close(each()(IDS.to("opwright")).logits, expected)


@pytest.mark.parametrize("backend", ["mmap", "pread"])
@pytest.mark.parametrize("device", ["opwright", "opwright:0", torch.device("opwright")], ids=repr)
def test_safetensors_saves_from_the_device_and_loads_onto_it(tmp_path, device, backend):
    path, x = tmp_path / "file", torch.randn(3, 4)
    expected = {"x": x, "half": x.bfloat16(), "signs": x > 0, "one": x.sum(), "none": x[:0].long()}
    safetensors.torch.save_file(moved(expected), path, {"a": "b"})
    assert path.read_bytes() == safetensors.torch.save(expected, {"a": "b"})
    loaded = safetensors.torch.load_file(path, device, backend=backend)
    with safetensors.safe_open(path, "pt", device, backend=backend) as file:
        assert isinstance(file, safetensors.safe_open)
        assert (file.keys(), file.metadata()) == (sorted(expected), {"a": "b"})
        assert file.get_slice("x").get_shape() == [3, 4]
        parts = file.get_tensor("x"), file.get_slice("x")[1:, :2]
    # Nothing may still be read from the file.
    path.write_bytes(bytes(path.stat().st_size))
    assert_on_device_and_close((loaded, parts), (expected, (x, x[1:, :2])), rtol=0, atol=0)
    with pytest.raises(safetensors.SafetensorError, match="closed"):
        file.get_tensor("x")


def test_safetensors_keeps_tied_weights_of_a_model(tmp_path):
    def tied():
        model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)).to("opwright")
        model[1].weight = model[0].weight
        return model

    saved, loaded = tied(), tied()
    safetensors.torch.save_model(saved, tmp_path / "file")
    safetensors.torch.load_model(loaded, tmp_path / "file", device="opwright")
    assert_on_device_and_close(loaded.state_dict(), saved.cpu().state_dict(), rtol=0, atol=0)


def test_safetensors_is_unchanged_for_other_devices_and_frameworks(tmp_path):
    safetensors.torch.save_file({"x": torch.ones(2)}, path := tmp_path / "file")
    file = safetensors.safe_open(filename=path, framework="pt")
    assert isinstance(file, safetensors.safe_open) and file.get_tensor("x").is_cpu
    for framework, device in ("np", "opwright"), ("pt", "opwrights"):
        with pytest.raises(safetensors.SafetensorError, match="invalid"):
            safetensors.safe_open(path, framework, device)


def test_opwright_may_be_imported_after_the_libraries(llama, tmp_path):
    code = f"""
        from safetensors import safe_open
        from safetensors.torch import load_file
        from transformers import LlamaModel
        import opwright

        path = "{llama}/model.safetensors"
        print(load_file(path, "opwright")["model.norm.weight"].device)
        print(safe_open(path, "pt", device="opwright").get_tensor("model.norm.weight").device)
        print(LlamaModel.from_pretrained("{llama}").to("opwright").train().device)
    """
    assert output_of(script(tmp_path, code)).split() == ["opwright:0"] * 3


def test_opwright_imports_none_of_the_libraries():
    code = "import opwright, sys; opwright.huggingface.enable(); print(*sys.modules)"
    libraries = {"accelerate", "kernels", "peft", "safetensors", "transformers"}
    assert not libraries & set(output_of("-c", code).split())


def test_a_version_of_a_library_that_lacks_a_patched_name_still_imports(tmp_path):
    (tmp_path / "accelerate").mkdir()
    (tmp_path / "accelerate/__init__.py").touch()
    (tmp_path / "accelerate/state.py").write_text("class PartialState: pass")
    code = "import opwright, accelerate.state as state; print(state.__file__)"
    assert output_of(script(tmp_path, code)).startswith(str(tmp_path))


class SaveAsTheFirstRelease(TrainerCallback):
    def on_save(self, arguments, state, control, **_):
        folder = Path(arguments.output_dir, f"checkpoint-{state.global_step}")
        for path in folder.glob("opwright*"):
            path.unlink()
        torch.save(torch.opwright.get_rng_state(), folder / "opwright_rng_state.pth")


@pytest.mark.parametrize(
    ("pretrained", "callback"),
    [
        (None, TrainerCallback),
        (None, SaveAsTheFirstRelease),
        pytest.param("google-t5/t5-small", TrainerCallback, marks=pytest.mark.slow),
    ],
)
@pytest.mark.policy("never")
def test_trainer_resumes_exactly(tmp_path, pretrained, callback):
    def trained(name, checkpoint=None):
        model = t5_with_adapters(pretrained, dropout=0.1)
        options = {"max_steps": 3, "save_steps": 1, "learning_rate": 0.01}
        trainer = trainer_of(model, tmp_path / name, sentences(8), **options)
        trainer.add_callback(callback)
        with opwright.strict():
            trainer.train(checkpoint)
        assert model.device.type == "opwright"
        return weights(model)

    opwright.huggingface.enable()
    straight = trained("straight")
    resumed = trained("resumed", str(tmp_path / "straight/checkpoint-1"))
    torch.testing.assert_close(resumed, straight, rtol=0, atol=0)


def regression_trainer(folder, model=None, model_init=None, **options):
    arguments = TrainingArguments(folder, max_steps=1, save_strategy="no", **options)
    data = [{"x": torch.ones(4), "labels": 1.0}] * 8
    return Trainer(model, arguments, train_dataset=data, model_init=model_init)


@pytest.mark.parametrize(("option", "dtype"), [("bf16", torch.bfloat16), ("fp16", torch.half)])
@pytest.mark.parametrize("is_enabled", [True, False])
def test_trainer_in_mixed_precision(tmp_path, option, dtype, is_enabled):
    model, seen = Regression(4, 1), []
    model.layers = mlp()
    model.layers[0].register_forward_hook(lambda _, x, y: seen.append((y.device.type, y.dtype)))
    model.forward = lambda x, labels: {"loss": (model.layers(x)[:, 0] - labels).square().mean()}
    if is_enabled:
        opwright.huggingface.enable()
    else:
        model.to("opwright")
    regression_trainer(tmp_path, model, **{option: True}).train()
    assert seen == [("opwright", dtype)]


def test_trainer_follows_a_model_that_is_on_the_device_and_no_other(tmp_path):
    expected = Regression(4, 1)
    model = moved(expected)
    regression_trainer(tmp_path, model, learning_rate=0.1).train()
    assert "ACCELERATE_TORCH_DEVICE" not in os.environ
    regression_trainer(tmp_path, expected, learning_rate=0.1).train()
    assert_on_device_and_close(model.weight, expected.weight)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "accelerate moves")
        assert regression_trainer(tmp_path, model, use_cpu=True).model.weight.is_cpu


def test_a_model_does_not_leave_the_device_in_silence(tmp_path):
    with pytest.warns(UserWarning, match="moves this model from opwright to cpu"):
        Accelerator().prepare(moved(mlp()))
    with pytest.warns(UserWarning, match="moves this model from opwright to cpu"):
        regression_trainer(tmp_path, model_init=lambda: moved(Regression(4, 1)))


def test_the_device_comes_before_a_gpu(tmp_path, monkeypatch):
    opwright.huggingface.enable()
    for name, answer in {"is_available": True, "device_count": 2, "set_device": None}.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    arguments = TrainingArguments(tmp_path)
    assert (arguments.device.type, arguments.n_gpu) == ("opwright", 1)


def test_the_cpu_is_used_when_it_is_asked_for():
    opwright.huggingface.enable()
    weight, files = trained_by_trainer(use_cpu=True)
    tensors = [weight, *prepared_by_accelerate(cpu=True), *an_adapter()]
    assert all(each.is_cpu for each in tensors) and "opwright_rng_state.pth" not in files
    assert prepared_by_accelerate()[0].is_opwright


@pytest.mark.parametrize("is_named", [False, True])
def test_a_launch_for_the_cpu_holds(monkeypatch, is_named):
    monkeypatch.setenv("ACCELERATE_USE_CPU", "True")
    if is_named:
        monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", "opwright")
    opwright.huggingface.enable()
    assert trained_by_trainer()[0].is_cpu and prepared_by_accelerate()[0].is_cpu


@pytest.mark.parametrize("variable", ["WORLD_SIZE", "OMPI_COMM_WORLD_SIZE"])
def test_a_job_whose_launcher_gives_no_local_rank_is_refused(monkeypatch, variable):
    monkeypatch.setenv(variable, "2")
    opwright.huggingface.enable()
    with pytest.raises(RuntimeError, match="would not synchronize the 2 processes"):
        trained_by_trainer()
