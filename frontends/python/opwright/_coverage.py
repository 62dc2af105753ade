"""A model's coverage report, from the ops that reach the device when it runs."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, Literal

from opwright_core import _native

from . import _kernels
from ._private import OpOverload
from ._tracing import ModelRunner, Origin, Tracer

Call = tuple[str, str | None, str | None, bool]


class Coverage:
    """What `opwright coverage MODEL.pt2` gives for an archive. Only `coverage()` makes one."""

    def __init__(self, model: str, calls: Sequence[Call]) -> None:
        self._model, self._calls = model, calls

    @property
    def on_host(self) -> set[str]:
        """The ops that fell back."""
        return {op for op, _, _, falls_back in self._calls if falls_back}

    def render(self, format: Literal["text", "json", "markdown", "html"] = "text") -> str:
        """The report in one of the command's formats."""
        return _native.render_coverage(self._model, self._calls, format)

    def __repr__(self) -> str:
        return self.render()


def coverage(model: Callable[..., Any], /, *inputs: Any, **keywords: Any) -> Coverage:
    """Reports on the ops of `model(*inputs)` and of its backward pass, by running a copy of it."""
    runner, counter = ModelRunner(model, inputs, keywords), _Counter()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* runs on the host")
        runner.run(counter)
    return Coverage(runner.name, counter.calls)


class _Counter(Tracer):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Call] = []

    def observe(
        self, op: OpOverload, args: Sequence[Any], kwargs: dict[str, Any], origin: Origin
    ) -> Any:
        earlier = _native.fallback_count()
        results = op(*args, **kwargs)
        if not _kernels.bypasses_registry(op.name()):
            falls_back = _native.fallback_count() > earlier
            self.calls.append((op.name(), origin.module, origin.line, falls_back))
        return results
