"""Architectures from timm, torchvision and transformers, at small sizes and with random weights."""

from collections.abc import Callable

import torch
from cases import Case
from torch import nn
from workloads import Calling

LAYERS = {"num_hidden_layers": 2, "hidden_size": 32, "intermediate_size": 48}
ENCODER = LAYERS | {"num_attention_heads": 4}
DECODER = ENCODER | {"vocab_size": 100, "num_key_value_heads": 2, "use_cache": False}
IMAGES = ENCODER | {"image_size": 32, "patch_size": 8}
BOTH_SIDES = {"d_model": 32} | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in {"layers": 1, "attention_heads": 4, "ffn_dim": 48}.items()
}


def images(*sizes):
    return torch.randn(2, 3, *(sizes or (32, 32)))


def tokens(length=9):
    return torch.randint(3, 100, (2, length))


def padded():
    return {
        "input_ids": tokens(),
        "attention_mask": (torch.arange(9) < torch.tensor([[9], [6]])).long(),
    }


def from_timm(name, **options):
    import timm

    return Case(timm.create_model(name, num_classes=10, **options), (images(),))


def from_transformers(name, config, inputs, outputs=("logits",)):
    import transformers

    def call(net, *given):
        results = net(**dict(zip(inputs, given, strict=True)))
        return [results[key] for key in outputs]

    kind = getattr(transformers, name)
    model = Calling(kind(kind.config_class(**config)), call)
    return Case(model, tuple(inputs.values()))


def backbone(channels):
    net = nn.Sequential(nn.Conv2d(3, channels, 5, 4, 2), nn.BatchNorm2d(channels), nn.ReLU())
    net.out_channels = channels
    return net


def deeplab():
    from torchvision.models._utils import IntermediateLayerGetter
    from torchvision.models.segmentation.deeplabv3 import DeepLabHead, DeepLabV3

    features = IntermediateLayerGetter(backbone(8), {"2": "out"})
    return Case(DeepLabV3(features, DeepLabHead(8, 3, atrous_rates=(2, 3))), (images(),))


def fcos():
    """Up to the boxes of every anchor: what follows depends on the data, and cannot be exported."""
    from torchvision.models.detection import FCOS
    from torchvision.models.detection.anchor_utils import AnchorGenerator

    def boxes_and_scores(net, batch):
        resized, _ = net.transform(list(batch))
        features = [net.backbone(resized.tensors)]
        head, anchors = net.head(features), torch.stack(net.anchor_generator(resized, features))
        return net.box_coder.decode(head["bbox_regression"], anchors), head["cls_logits"]

    anchors = AnchorGenerator(((8,),), ((1.0,),))
    net = FCOS(backbone(64), 3, min_size=24, max_size=32, anchor_generator=anchors)
    return Case(Calling(net, boxes_and_scores), (images(),))


def torchvision_models():
    from torchvision import models

    return models


def video_resnet():
    video = torchvision_models().video.resnet
    net = video.VideoResNet(
        video.BasicBlock, [video.Conv3DSimple] * 4, [1] * 4, video.BasicStem, 10
    )
    return Case(net, (images(4, 16, 16),))


def torch_transformer():
    def call(net, source, target, padding):
        mask = net.generate_square_subsequent_mask(5, target.device)
        masks = {"src_key_padding_mask": padding, "memory_key_padding_mask": padding}
        return net(source, target, tgt_mask=mask, tgt_is_causal=True, **masks)

    net = Calling(nn.Transformer(16, 2, 1, 1, 24, batch_first=True), call)
    return Case(
        net, (torch.randn(2, 9, 16), torch.randn(2, 5, 16), padded()["attention_mask"] == 0)
    )


_BUILDERS: dict[str, Callable[[], Case]] = {
    # Image classification
    "convnext": lambda: from_timm("test_convnext"),
    "efficientnet": lambda: from_timm("test_efficientnet"),
    "mixer": lambda: from_timm("mixer_s16_224", img_size=32),
    "nfnet": lambda: from_timm("test_nfnet"),
    "swin": lambda: from_timm(
        "swin_tiny_patch4_window7_224",
        img_size=32,
        window_size=4,
        embed_dim=12,
        depths=(2, 1),
        num_heads=(2, 4),
    ),
    "vit": lambda: from_timm("test_vit", img_size=32, depth=2),
    "densenet": lambda: Case(torchvision_models().DenseNet(4, (2, 2), 8, 2), (images(),)),
    "shufflenet": lambda: Case(
        torchvision_models().ShuffleNetV2([2, 1, 1], [8, 16, 16, 16, 32]), (images(),)
    ),
    # Detection and segmentation
    "fcos": fcos,
    "yolos": lambda: from_transformers(
        "YolosForObjectDetection",
        IMAGES | {"image_size": [24, 24], "num_detection_tokens": 4},
        {"pixel_values": images()},
        ("logits", "pred_boxes"),
    ),
    "deeplab": deeplab,
    "segformer": lambda: from_transformers(
        "SegformerForSemanticSegmentation",
        {"depths": [1] * 4, "hidden_sizes": [8, 16, 20, 32], "decoder_hidden_size": 16},
        {"pixel_values": images()},
    ),
    # Audio
    "wav2vec2": lambda: from_transformers(
        "Wav2Vec2ForCTC",
        ENCODER
        | {
            "conv_dim": [16] * 2,
            "conv_kernel": [10, 3],
            "conv_stride": [5, 2],
            "num_conv_pos_embeddings": 8,
        },
        {"input_values": torch.randn(2, 200)},
    ),
    "whisper": lambda: from_transformers(
        "WhisperForConditionalGeneration",
        BOTH_SIDES | {"num_mel_bins": 8, "max_source_positions": 10, "use_cache": False},
        {"input_features": torch.randn(2, 8, 20), "decoder_input_ids": tokens(4)},
    ),
    # Video
    "video_resnet": video_resnet,
    "video_swin": lambda: Case(
        torchvision_models().video.SwinTransformer3d([2, 4, 4], 12, [2], [2], [2, 3, 3]),
        (images(8, 16, 16),),
    ),
    "videomae": lambda: from_transformers(
        "VideoMAEForVideoClassification",
        IMAGES | {"num_frames": 4},
        {"pixel_values": torch.randn(2, 4, 3, 32, 32)},
    ),
    # Decoder-only language models
    "gpt2": lambda: from_transformers(
        "GPT2LMHeadModel", {"n_layer": 2, "n_embd": 32, "n_head": 4, "use_cache": False}, padded()
    ),
    "llama": lambda: from_transformers("LlamaForCausalLM", DECODER, padded()),
    "gemma2": lambda: from_transformers(
        "Gemma2ForCausalLM", DECODER | {"head_dim": 8, "sliding_window": 4}, padded()
    ),
    "mixtral": lambda: from_transformers(
        "MixtralForCausalLM", DECODER | {"num_local_experts": 4}, padded()
    ),
    "mamba": lambda: from_transformers(
        "MambaForCausalLM",
        {"vocab_size": 100, "hidden_size": 16, "num_hidden_layers": 1, "use_cache": False},
        {"input_ids": tokens(5)},
    ),
    # Encoders, and encoders with decoders
    "bert": lambda: from_transformers("BertForMaskedLM", ENCODER | {"vocab_size": 100}, padded()),
    "deberta": lambda: from_transformers(
        "DebertaV2ForSequenceClassification",
        ENCODER
        | {
            "vocab_size": 100,
            "pooler_hidden_size": 32,
            "relative_attention": True,
            "position_buckets": 8,
            "pos_att_type": ["p2c", "c2p"],
        },
        padded(),
    ),
    "clip": lambda: from_transformers(
        "CLIPModel",
        {"text_config": ENCODER, "vision_config": IMAGES},
        padded() | {"pixel_values": images()},
        ("logits_per_image",),
    ),
    "bart": lambda: from_transformers(
        "BartForConditionalGeneration",
        BOTH_SIDES | {"vocab_size": 100, "use_cache": False},
        padded() | {"decoder_input_ids": tokens(4)},
    ),
    "t5": lambda: from_transformers(
        "T5ForConditionalGeneration",
        {
            "vocab_size": 100,
            "d_model": 32,
            "d_kv": 8,
            "d_ff": 48,
            "num_layers": 1,
            "use_cache": False,
        },
        padded() | {"decoder_input_ids": tokens(4)},
    ),
    "torch_transformer": torch_transformer,
}

NAMES = list(_BUILDERS)


def build(name: str) -> Case:
    torch.manual_seed(0)
    case = _BUILDERS[name]()
    case.model.eval()
    # Many start a branch at zero, which would hide it.
    for parameter in case.model.parameters():
        parameter.detach().add_(torch.randn_like(parameter), alpha=0.02)
    return case
