"""Models and batch sizes that nothing was tuned on."""

from collections.abc import Callable

import torch
from torch import nn
from workloads import Calling, Workload, classified

UNSEEN: dict[str, Callable[[], Workload]] = {}


def unseen(build: Callable[[], Workload]) -> Callable[[], Workload]:
    UNSEEN[build.__name__] = build
    return build


@unseen
def mobilenet_v3_batch8() -> Workload:
    import torchvision

    model = torchvision.models.mobilenet_v3_large().train()
    images = torch.randn(8, 3, 160, 160)
    # With the default statistics, a random network's features vanish.
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        model(images)
    return Workload(model.eval(), (images,), False)


@unseen
def vit_small_batch2() -> Workload:
    import timm

    model = timm.create_model("vit_small_patch16_224").eval()
    return Workload(model, (torch.randn(2, 3, 224, 224),), False)


@unseen
def convnext_tiny() -> Workload:
    import torchvision

    model = torchvision.models.convnext_tiny(layer_scale=0.1).eval()
    return Workload(model, (torch.randn(1, 3, 224, 224),), False)


@unseen
def vgg11_train() -> Workload:
    import torchvision

    features = torchvision.models.vgg11_bn().features
    net = nn.Sequential(features, nn.Flatten(), nn.Linear(512, 10))
    return Workload(classified(net), (torch.randn(32, 3, 32, 32), torch.randint(10, (32,))), True)


@unseen
def gpt2_train() -> Workload:
    from transformers import GPT2Config, GPT2LMHeadModel

    sizes = {"n_layer": 4, "n_embd": 384, "n_head": 6, "vocab_size": 8000, "n_positions": 128}
    exact = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0, "use_cache": False}
    net = GPT2LMHeadModel(
        GPT2Config.from_dict(sizes | exact | {"bos_token_id": 0, "eos_token_id": 0})
    )
    model = Calling(net, lambda net, ids: net(ids, labels=ids).loss)
    return Workload(model, (torch.randint(8000, (4, 128)),), True)
