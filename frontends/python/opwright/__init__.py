"""A lazy PyTorch device on XLA: `import opwright`, then `model.to("opwright")`."""

import importlib
from typing import TYPE_CHECKING

from . import _setup
from ._control import on_host, strict, sync
from ._coverage import Coverage, coverage
from ._kernels import decomposition
from ._outside import load_ops
from ._report import Compile, Fallback, Line, Report, report, reset_report
from ._verify import Mismatch, verify

__all__ = [
    "Compile",
    "Coverage",
    "Fallback",
    "Line",
    "Mismatch",
    "Report",
    "coverage",
    "decomposition",
    "load_ops",
    "on_host",
    "report",
    "reset_report",
    "strict",
    "sync",
    "verify",
]

_setup.register_device()

if TYPE_CHECKING:
    from . import fastai as fastai
    from . import huggingface as huggingface
    from . import lightning as lightning
else:

    def __getattr__(name):
        """The glue for a framework is loaded only when it is named."""
        if name in ("fastai", "huggingface", "lightning"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
