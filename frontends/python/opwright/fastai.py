"""fastai on the device: `opwright.fastai.enable()`."""

from ._libraries import fastai

__all__ = ["enable"]


def enable() -> None:
    """Makes the device fastai's default, as a GPU would be, and accelerate's for `distrib_ctx`.

    Call it before the `DataLoaders` are made, in each process of a job.
    """
    fastai.choose_device()
