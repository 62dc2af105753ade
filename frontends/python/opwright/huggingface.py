"""Hugging Face's Trainer and accelerate on the device: `opwright.huggingface.enable()`."""

from ._libraries import accelerate

__all__ = ["enable"]


def enable() -> None:
    """Makes Trainer and accelerate use the device, unless they are asked for the CPU.

    Call it before `TrainingArguments` or `Accelerator` is made, in each process of a job.
    """
    accelerate.choose_device()
