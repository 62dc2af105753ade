"""`generate`, with no `enable()` and no advice followed."""

import opwright
import pytest
import torch
from recurring import repeat
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM
from twins import moved

T5, TOKENS = "google-t5/t5-small", 12
# The model's graph has more ops than this, and the work on the growing tokens has fewer.
MODEL_OPS = 80


def tiny_model(width=32):
    sizes = {"vocab_size": 64, "hidden_size": 16, "intermediate_size": width}
    config = LlamaConfig(**sizes, num_hidden_layers=1, num_attention_heads=2, pad_token_id=0)
    return LlamaForCausalLM(config).eval()


def generated(model, prompt, tokens=TOKENS, **options):
    prompt = prompt.to(model.device)
    options |= {"min_new_tokens": tokens, "max_new_tokens": tokens}
    return model.generate(prompt, attention_mask=torch.ones_like(prompt), **options).tolist()


def model_compiles():
    return sum(each.ops > MODEL_OPS for each in opwright.report().compile_details)


@pytest.mark.policy("auto")
def test_the_default_cache_compiles_nothing():
    model, prompt = tiny_model(), torch.randint(3, 64, (2, 5))
    assert generated(moved(model), prompt) == generated(model, prompt)
    assert opwright.report().compiles == 0 < opwright.report().interpreted


@pytest.mark.policy("auto")
def test_a_pretrained_model_gives_the_tokens_of_the_cpu():
    model = AutoModelForSeq2SeqLM.from_pretrained(T5)
    text = "translate English to German: The house is small and old."
    prompt = AutoTokenizer.from_pretrained(T5)(text, return_tensors="pt")["input_ids"]
    for cache in ("dynamic", "static"):
        expected = generated(model, prompt, cache_implementation=cache)
        assert generated(moved(model), prompt, cache_implementation=cache) == expected


@pytest.mark.policy("always")
@pytest.mark.filterwarnings("ignore:XLA keeps compiling")
@pytest.mark.parametrize("samples", [False, True], ids=["greedy", "sampling"])
def test_a_static_cache_compiles_the_model_only_for_the_first_tokens(samples):
    model, prompt = tiny_model(), torch.randint(3, 64, (2, 5))
    # With one candidate, sampling has a known answer.
    options = {"do_sample": True, "top_k": 1} if samples else {}
    actual = generated(moved(model), prompt, cache_implementation="static", **options)
    assert actual == generated(model, prompt)
    assert 0 < model_compiles() <= 4


@pytest.mark.policy("auto")
def test_sampling_with_a_static_cache_settles_on_xla():
    """The model is wide and the batch large, so that few tokens repay the compile."""
    model, prompt, tokens = tiny_model(width=4096), torch.randint(3, 64, (128, 2)), 40
    on_device, expected = moved(model), generated(model, prompt, tokens)

    def call():
        opwright.reset_report()
        options = {"cache_implementation": "static", "do_sample": True, "top_k": 1}
        return generated(on_device, prompt, tokens, **options)

    repeat(call, until=model_compiles, most=1000)
    repeat(call, until=lambda: opwright.report().compiled >= tokens - 3, most=1000)
    # A near tie may go either way in a few rows.
    assert sum(row == wanted for row, wanted in zip(call(), expected, strict=True)) >= 120
    assert opwright.report().compiled >= tokens - 3 and model_compiles() == 0
