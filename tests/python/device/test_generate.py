"""`generate`, with no `enable()` and no advice followed."""

import opwright
import pytest
import torch
from recurring import data, repeat, step
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM
from twins import moved

T5, TOKENS = "google-t5/t5-small", 12
# The model's graph has more ops than this, and the work on the growing tokens has fewer.
MODEL_OPS = 80


def tiny_model():
    sizes = {"vocab_size": 64, "hidden_size": 16, "intermediate_size": 32}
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
def test_a_static_cache_compiles_the_model_only_for_the_first_tokens():
    model, prompt = tiny_model(), torch.randint(3, 64, (2, 5))
    assert generated(moved(model), prompt, cache_implementation="static") == generated(
        model, prompt
    )
    assert 0 < model_compiles() < TOKENS // 2


@pytest.mark.policy("auto")
def test_sampling_with_a_static_cache_settles_on_xla():
    model, prompt, tokens = tiny_model(), torch.randint(3, 64, (2, 5)), 40
    on_device, ballast = moved(model), data().repeat(4)
    # So small a model would take many thousands of tokens to repay its compile.
    on_device.model.norm.register_forward_hook(lambda _, __, y: y + 0 * step(ballast, turns=12))

    def call():
        opwright.reset_report()
        # With one candidate, sampling has a known answer.
        options = {"cache_implementation": "static", "do_sample": True, "top_k": 1}
        return generated(on_device, prompt, tokens, **options)

    def has_settled():
        return opwright.report().compiled >= tokens - 4

    repeat(call, until=has_settled, most=200)
    assert call() == generated(model, prompt, tokens)
    assert has_settled() and model_compiles() == 0
