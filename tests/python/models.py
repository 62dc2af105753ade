"""Whole models: two pretrained ones, and the benchmark's workloads that can be exported."""

from collections.abc import Callable
from functools import partial

import torch
from cases import Case
from workloads import WORKLOADS, Calling


def pretrained_resnet18() -> Case:
    import timm

    torch.manual_seed(0)
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    return Case(model, (torch.randn(2, 3, 224, 224),))


def pretrained_distilbert() -> Case:
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    texts = ["Dull.", "A warm and clever film that earns every one of its many laughs."]
    batch = AutoTokenizer.from_pretrained(name)(texts, padding=True, return_tensors="pt")
    model = AutoModelForSequenceClassification.from_pretrained(name).eval()
    return Case(model, (), {key: batch[key] for key in ("input_ids", "attention_mask")})


def from_workload(name: str) -> Case:
    workload = WORKLOADS[name]()
    if not workload.train:
        return Case(workload.model, workload.inputs)

    # Any random network's loss is near the logarithm of the number of classes, so the loss alone
    # would hide most faults. The logits do not.
    def loss_and_logits(net, *inputs):
        seen = []

        def recording(*args, **kwargs):
            seen.append(net(*args, **kwargs))
            return seen[0]

        loss = workload.model.call(recording, *inputs)
        return loss, getattr(seen[0], "logits", seen[0])

    return Case(Calling(workload.model.net, loss_and_logits), workload.inputs)


MODELS: dict[str, Callable[[], Case]] = {
    "pretrained_resnet18": pretrained_resnet18,
    "pretrained_distilbert": pretrained_distilbert,
    # Faster R-CNN's control flow depends on the data, so it cannot be exported.
    **{name: partial(from_workload, name) for name in WORKLOADS if name != "faster_rcnn"},
}
