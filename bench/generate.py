"""Times `generate` on the device with a growing and with a static cache, against eager PyTorch.

Set OPWRIGHT_CACHE_SIZE=0 to time the first call cold.
"""

import statistics
from functools import partial

import opwright
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from turns import heading, ratio, row, take_turns, timed

MODEL, PROMPT, TOKENS = "distilbert/distilgpt2", "The house is small and", 12


def main() -> None:
    opwright.huggingface.enable()
    tokens = torch.tensor([AutoTokenizer.from_pretrained(MODEL)(PROMPT)["input_ids"]])
    on_cpu, on_device = (AutoModelForCausalLM.from_pretrained(MODEL) for _ in range(2))
    options = {"min_new_tokens": TOKENS, "max_new_tokens": TOKENS, "disable_compile": True}
    eager = partial(on_cpu.generate, tokens, **options)  # type: ignore[misc,unused-ignore]
    generate = partial(on_device.to("opwright").generate, tokens.to("opwright"), **options)  # type: ignore[misc,arg-type,unused-ignore]
    print(heading("Cache", "First call, s", "Its compiles", "Eager, ms", "Warm call ÷ eager"))
    for cache in ("static", "dynamic"):
        step = timed(lambda: generate(cache_implementation=cache).cpu())  # noqa: B023
        opwright.reset_report()
        first, compiles = step(), opwright.report().compiles
        assert generate(cache_implementation=cache).tolist() == eager().tolist()
        times = take_turns({"eager": timed(eager), "opwright": step}, rounds=2)
        milliseconds = f"{1e3 * statistics.median(times['eager']):.0f}"
        print(
            row(
                cache,
                f"{first:.0f}",
                compiles,
                milliseconds,
                ratio(times["opwright"], times["eager"]),
            )
        )


if __name__ == "__main__":
    main()
