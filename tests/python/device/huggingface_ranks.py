"""What each process of a Hugging Face job runs: `python huggingface_ranks.py CHECKS FOLDER`.

Each check compares the job with one process that trains on the CPU, on the whole batch.
"""

import copy
import os
import sys
from pathlib import Path

import opwright
import pytest
import torch
import torch.distributed as dist
from accelerate import Accelerator, FullyShardedDataParallelPlugin, notebook_launcher
from accelerate.state import AcceleratorState
from accelerate.utils import gather_object
from recurring import runs
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

TINY_T5 = {"vocab_size": 32, "d_model": 16, "d_kv": 4, "d_ff": 16, "num_layers": 1, "num_heads": 2}


def place():
    return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])


def weights(model):
    return [each.detach().cpu() for each in model.parameters() if each.requires_grad]


def assert_same_on_all_ranks(tensors):
    for other in gather_object([tensors]):
        torch.testing.assert_close(other, tensors, rtol=0, atol=0)


def regression(rows, dropout=0.0):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Dropout(dropout), nn.Linear(8, 1))
    data = TensorDataset(torch.arange(rows), torch.randn(rows, 4), torch.randn(rows, 1))
    return model, torch.optim.SGD(model.parameters(), 0.1, momentum=0.9), data


def epoch(accelerator, model, optimizer, loader):
    """Gives the rows that this process saw."""
    seen = []
    for rows, x, y in loader:
        with accelerator.accumulate(model):
            accelerator.backward(nn.functional.mse_loss(model(x), y))
            if accelerator.sync_gradients:
                accelerator.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()
            optimizer.zero_grad()
        seen += rows.tolist()
    return seen


def trained_alone(count):
    model, optimizer, data = regression(8 * count)
    for _, x, y in DataLoader(data, 4 * count):
        nn.functional.mse_loss(model(x), y).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        optimizer.zero_grad()
    return weights(model)


def refuse_copies(folder):
    """It comes first, while accelerate has not been told of the device."""
    for options in {}, {"device_placement": False}:
        accelerator = Accelerator(**options)
        model, _, data = regression(2)
        model = accelerator.prepare(model).to("opwright")
        optimizer = accelerator.prepare(torch.optim.SGD(model.parameters()))
        loss = model(data.tensors[1].to("opwright")).sum()
        with pytest.raises(RuntimeError, match="would not synchronize the 2 processes"):
            accelerator.backward(loss)
        loss.backward()
        with pytest.raises(RuntimeError, match="would not synchronize the 2 processes"):
            optimizer.step()
    assert model[0].weight.grad.cpu().any()


def accelerate(folder):
    opwright.huggingface.enable()
    rank, count = place()
    accelerator = Accelerator(gradient_accumulation_steps=2)
    assert (accelerator.process_index, accelerator.num_processes) == (rank, count)
    assert accelerator.is_main_process == (rank == 0) and accelerator.device.type == "opwright"

    model, optimizer, data = regression(8 * count)
    model, optimizer, loader = accelerator.prepare(model, optimizer, DataLoader(data, 2))
    seen = epoch(accelerator, model, optimizer, loader)
    assert seen == [row for row in range(8 * count) if row // 2 % count == rank]
    assert all(each.is_opwright for each in model.parameters())
    torch.testing.assert_close(weights(model), trained_alone(count))
    assert_same_on_all_ranks(weights(model))

    # The last batch is filled up, and the rows that fill it are dropped again.
    loader = accelerator.prepare(DataLoader(torch.arange(4 * count + 1), 2))
    gathered = torch.cat([accelerator.gather_for_metrics(rows) for rows in loader])
    assert gathered.is_opwright and gathered.tolist() == list(range(4 * count + 1))
    mine = torch.ones(rank + 1, device=accelerator.device)
    assert accelerator.reduce(accelerator.pad_across_processes(mine)).tolist() == list(
        range(count, 0, -1)
    )
    accelerator.save(rank, folder / f"saved-by-{rank}")
    accelerator.wait_for_everyone()
    assert [path.name for path in folder.glob("saved-by-*")] == ["saved-by-0"]


def accelerate_shards(folder):
    opwright.huggingface.enable()
    count, plugin = place()[1], FullyShardedDataParallelPlugin(fsdp_version=2)
    accelerator = Accelerator(gradient_accumulation_steps=2, fsdp_plugin=plugin)
    model, optimizer, data = regression(8 * count)
    model, optimizer, loader = accelerator.prepare(model, optimizer, DataLoader(data, 2))
    epoch(accelerator, model, optimizer, loader)
    shard = model[0].weight.to_local()
    assert shard.is_opwright and len(shard) < len(model[0].weight)
    whole = [each.full_tensor().detach().cpu() for each in model.parameters()]
    torch.testing.assert_close(whole, trained_alone(count))


def accelerate_resumes_in_bf16(folder):
    opwright.huggingface.enable()
    accelerator = Accelerator(mixed_precision="bf16")
    model, optimizer, data = regression(4 * place()[1], dropout=0.5)
    dtypes = set()
    model[0].register_forward_hook(lambda _, x, y: dtypes.add((y.device.type, y.dtype)))
    job = accelerator.prepare(model, optimizer, DataLoader(data, 2))
    torch.manual_seed(accelerator.process_index)
    epoch(accelerator, *job)
    accelerator.save_state(folder / "state")
    accelerator.wait_for_everyone()
    epoch(accelerator, *job)
    straight = weights(model)
    accelerator.load_state(folder / "state")
    epoch(accelerator, *job)
    torch.testing.assert_close(weights(model), straight, rtol=0, atol=0)
    assert_same_on_all_ranks(straight)
    assert dtypes == {("opwright", torch.bfloat16)}


def t5_with_adapters(pretrained, dropout):
    import peft
    from transformers import T5Config, T5ForConditionalGeneration

    torch.manual_seed(0)
    if pretrained:
        model = T5ForConditionalGeneration.from_pretrained(pretrained, dropout_rate=dropout)
    else:
        config = T5Config(**TINY_T5, decoder_start_token_id=0, dropout_rate=dropout)
        model = T5ForConditionalGeneration(config)
    # Trainer would take T5's mean for a share of the whole batch's loss, on any device.
    model.accepts_loss_kwargs = False
    adapters = peft.LoraConfig(task_type="SEQ_2_SEQ_LM", r=2, target_modules=["q", "v"])
    return peft.get_peft_model(model, adapters)


def sentences(count):
    rows = torch.randint(2, 32, (count, 2, 6), generator=torch.Generator().manual_seed(1))
    return [{"input_ids": row[0], "labels": row[1]} for row in rows]


def trainer_of(model, folder, data, compute_metrics=None, **options):
    from transformers import Trainer, TrainingArguments

    options = {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 2} | options
    arguments = TrainingArguments(folder, disable_tqdm=True, **options)
    return Trainer(model, arguments, train_dataset=data, compute_metrics=compute_metrics)


def trainer(folder, pretrained=None):
    """Without `enable()` before it, this shows that Trainer follows a model on the device."""
    rank, count = place()
    model, data = t5_with_adapters(pretrained, 0.0), sentences(4 * count)
    reference = copy.deepcopy(model) if rank == 0 else None
    if "ACCELERATE_TORCH_DEVICE" not in os.environ:
        model.to("opwright")
    batches, saves = [], []
    model.register_forward_pre_hook(
        lambda _, arguments, named: batches.append(named["input_ids"]), with_kwargs=True
    )
    save = model.save_pretrained
    model.save_pretrained = lambda *a, **k: saves.append(rank) or save(*a, **k)

    def metrics(prediction):
        labels = torch.stack([row["labels"] for row in data[:-1]])
        return {"all_labels": prediction.label_ids.tolist() == labels.tolist()}

    options = {"optim": "sgd", "learning_rate": 0.1, "lr_scheduler_type": "constant"}
    job = trainer_of(model, folder / "trainer", data, metrics, num_train_epochs=1, **options)
    with opwright.strict():
        job.train()
    assert (job.args.process_index, job.args.world_size) == (rank, count)
    assert all(each.is_opwright for each in [*model.parameters(), *batches])
    assert gather_object(saves) == [0]
    seen = gather_object([[batch[0].tolist() for batch in batches]])
    labels = {tuple(row["input_ids"].tolist()): row["labels"] for row in data}
    assert sorted(tuple(row) for rows in seen for row in rows) == sorted(labels)
    assert_same_on_all_ranks(weights(model))

    if reference is not None:
        optimizer = torch.optim.SGD(reference.parameters(), 0.1)
        for step in (slice(0, 2), slice(2, 4)):
            rows = [tuple(row) for rows in seen for row in rows[step]]
            targets = torch.stack([labels[row] for row in rows])
            reference(input_ids=torch.tensor(rows), labels=targets).loss.backward()
            nn.utils.clip_grad_norm_(reference.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
        assert all(each.any() for each in weights(reference))
        torch.testing.assert_close(weights(model), weights(reference))
    assert job.evaluate(data[:-1])["eval_all_labels"]


def trainer_resumes(folder, pretrained=None, bf16=True):
    from transformers import TrainerCallback

    class SeedEachRank(TrainerCallback):
        def on_train_begin(self, arguments, *_, **__):
            torch.opwright.manual_seed(arguments.process_index)

    def trained(name, checkpoint=None):
        model, data = t5_with_adapters(pretrained, 0.1), sentences(8 * place()[1])
        options = {"max_steps": 2, "save_steps": 1, "learning_rate": 0.01, "bf16": bf16}
        job = trainer_of(model, folder / name, data, **options)
        job.add_callback(SeedEachRank)
        job.train(checkpoint)
        assert model.device.type == "opwright" and job.state.global_step == 2
        return weights(model)

    opwright.huggingface.enable()
    straight = trained("straight")
    resumed = trained("resumed", str(folder / "straight/checkpoint-1"))
    torch.testing.assert_close(resumed, straight, rtol=0, atol=0)
    assert_same_on_all_ranks(resumed)


def pretrained_t5(folder):
    opwright.huggingface.enable()
    trainer(folder, "google-t5/t5-small")
    trainer_resumes(folder, "google-t5/t5-small", bf16=False)


def run(checks, folder):
    for check in checks.split(","):
        AcceleratorState._reset_state(reset_partial_state=True)
        opwright.reset_report()
        globals()[check](Path(folder))
        assert runs() > 0
    dist.barrier()
    dist.destroy_process_group()
    os.write(1, b"finished\n")


if __name__ == "__main__" and "RANK" in os.environ:
    run(*sys.argv[1:])
elif __name__ == "__main__":
    # As in a notebook, whose first cell has enabled the device.
    opwright.huggingface.enable()
    notebook_launcher(run, sys.argv[1:3], num_processes=2, use_port=sys.argv[3])
