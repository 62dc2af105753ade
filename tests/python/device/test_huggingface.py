"""Hugging Face's libraries in one process."""

import opwright
import pytest
import torch
from bystanders import an_adapter, prepared_by_accelerate, trained_by_trainer
from recurring import runs
from transformers import AutoModelForSeq2SeqLM, Trainer, TrainingArguments
from workloads import Adapted

T5 = "google-t5/t5-small"


@pytest.fixture
def huggingface(monkeypatch):
    monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", "")
    opwright.huggingface.enable()


def fine_tuned(folder, resume_from=None):
    torch.manual_seed(0)
    model = AutoModelForSeq2SeqLM.from_pretrained(T5).requires_grad_(False)
    for block in model.decoder.block[-2:]:
        block.layer[-1] = Adapted(block.layer[-1], model.config.d_model)
    rows = torch.randint(2, 30000, (8, 2, 8))
    data = [{"input_ids": row[0], "labels": row[1]} for row in rows]
    arguments = TrainingArguments(
        folder, max_steps=4, save_steps=2, per_device_train_batch_size=2, learning_rate=0.01
    )
    Trainer(model, arguments, train_dataset=data).train(resume_from)
    assert model.device.type == "opwright"
    return [p.cpu() for p in model.parameters() if p.requires_grad]


@pytest.mark.slow
@pytest.mark.policy("always")
def test_trainer_fine_tunes_t5_and_resumes_exactly(huggingface, tmp_path):
    with opwright.strict():
        straight = fine_tuned(tmp_path / "straight")
        resumed = fine_tuned(tmp_path / "resumed", str(tmp_path / "straight/checkpoint-2"))
    torch.testing.assert_close(resumed, straight, rtol=0, atol=1e-6)


def test_trainer_in_bf16(huggingface, tmp_path):
    dtypes = []

    class Regression(torch.nn.Linear):
        def forward(self, x, labels):
            dtypes.append(super().forward(x).dtype)
            return {"loss": (super().forward(x) - labels).square().mean()}

    data = [{"x": torch.randn(4), "labels": torch.randn(1)}] * 8
    arguments = TrainingArguments(tmp_path, max_steps=1, bf16=True, save_strategy="no")
    Trainer(Regression(4, 1), arguments, train_dataset=data).train()
    assert dtypes == [torch.bfloat16] and runs() > 0


def test_the_cpu_is_used_when_it_is_asked_for(huggingface):
    weight, files = trained_by_trainer(use_cpu=True)
    weights = [weight, *prepared_by_accelerate(cpu=True), *an_adapter()]
    assert all(each.is_cpu for each in weights) and "opwright_rng_state.pth" not in files
    assert prepared_by_accelerate()[0].device.type == "opwright"


def test_a_launch_for_the_cpu_holds(monkeypatch):
    monkeypatch.setenv("ACCELERATE_USE_CPU", "true")
    opwright.huggingface.enable()
    assert trained_by_trainer()[0].is_cpu and prepared_by_accelerate()[0].is_cpu


def test_trainer_refuses_several_processes(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(RuntimeError, match="several processes"):
        opwright.huggingface.enable()
