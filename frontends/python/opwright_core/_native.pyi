from collections.abc import Callable, Sequence
from pathlib import Path
from types import CodeType
from typing import Any, ClassVar, Self, final

__all__ = [
    "Failure",
    "FallbackCall",
    "Fingerprint",
    "abandon_capture",
    "autocast_ops",
    "bridge_kernels",
    "build",
    "cache_dir",
    "configure",
    "device_name",
    "dtypes",
    "expansions",
    "fallback_count",
    "flush",
    "flush_gradients",
    "forget_graph",
    "has_started",
    "is_forked",
    "new_ops",
    "non_composite_ops",
    "note_fork",
    "open_answers",
    "own_forward",
    "own_gradients",
    "predict",
    "random_if",
    "reads_offset",
    "render_coverage",
    "report",
    "report_unread_errors",
    "reset_report",
    "restart_policy",
    "run_command",
    "set_on_host",
    "set_strict",
    "set_threads",
    "sync",
    "take_failure",
    "user_line",
]

@final
class Failure:
    """The kind of an error that the core has raised."""

    Uncapturable: ClassVar[Failure]
    """A call within a capture needs a value or the host."""
    Refusal: ClassVar[Failure]
    """The call's own arguments were refused."""
    Other: ClassVar[Failure]

@final
class FallbackCall:
    """One call on the host. In strict mode, making this raises."""

    def __new__(cls, op: str, reason: str) -> Self: ...
    def count(self, seconds: float, bytes: int) -> None: ...

@final
class Fingerprint:
    """What some memory held. It must be readable at each call."""

    def __new__(cls, address: int, length: int, threads: int, was_written: bool) -> Self: ...
    def matches(self, address: int) -> bool: ...

def configure(
    plugin: Path | None,
    hidden: list[str],
    libraries: list[str],
    local_ranks: Callable[[], tuple[int, int]],
    module_call: CodeType,
) -> int:
    """Gives the address of the table that the bridge calls."""

def cache_dir() -> Path: ...
def dtypes() -> list[str]:
    """The device's dtypes, by their names in `torch`."""

def non_composite_ops() -> list[str]: ...
def bridge_kernels() -> dict[str, str]:
    """Each op for which the registry names a kernel of the bridge, with that kernel."""

def autocast_ops() -> list[str]: ...
def reads_offset(schema: str) -> bool:
    """Whether the op depends on where a tensor lies in its storage."""

def random_if(op: str) -> str | None:
    """The argument that turns the op's random numbers off, by being false or 0."""

def open_answers() -> set[str]: ...
def own_forward(op: str) -> tuple[str, str, str, str | None] | None:
    """The name, schema and expansion of the `forward` in the op's entry, and its `on_cpu_if`."""

def own_gradients() -> list[tuple[str, str, str]]:
    """Each op whose entry has a `backward`, with the name and the schema of that op."""

def render_coverage(
    model: str, calls: Sequence[tuple[str, str | None, str | None, bool]], format: str
) -> str: ...
def run_command(arguments: list[str], direct_url: str | None) -> int:
    """`direct_url` is pip's record of where the package came from."""

def build() -> str:
    """What two cores must agree in, for one to take the other's place."""

def has_started() -> bool: ...
def new_ops() -> list[dict[str, Any]]:
    """The ops that an outside crate declares."""

def predict(
    op: str, arguments: Sequence[Any]
) -> list[list[tuple[str, list[int | None], list[int]] | None]] | None:
    """The tensors of each return, or `None` if only the values can tell.

    A tensor is its dtype's name, its sizes and its strides. A memory format is its number.
    """

def user_line() -> str | None: ...
def abandon_capture() -> None: ...
def forget_graph(graph: int) -> None: ...
def take_failure() -> Failure | None:
    """Gives and clears the kind of the latest error from an op or a transfer in this thread."""

def expansions() -> list[tuple[str, str]]: ...
def fallback_count() -> int: ...
def flush() -> None: ...
def flush_gradients() -> None: ...
def sync() -> None: ...
def report_unread_errors() -> None: ...
def set_strict(strict: bool) -> None: ...
def device_name() -> str: ...
def set_on_host(ops: list[str]) -> None: ...
def set_threads(count: int) -> None: ...
def restart_policy() -> None:
    """For tests: reads `OPWRIGHT_COMPILE` again, and forgets which side each graph had reached."""

def report() -> dict[str, Any]: ...
def reset_report() -> None: ...
def note_fork() -> None: ...
def is_forked() -> bool: ...
