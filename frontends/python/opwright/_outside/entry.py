"""What the core tells of an op that an outside crate declares."""

from dataclasses import dataclass

from .. import _private
from .._private import OpOverload


@dataclass(frozen=True)
class Entry:
    name: str
    schema: str
    # The names of other ops.
    backward: str | None
    forward: str | None
    expansion: str | None
    # Whether it may draw random numbers.
    draws: bool
    # The positions of the arguments that it writes.
    writes: list[int]

    @property
    def op(self) -> OpOverload:
        return _private.op_named(self.name)


ENTRIES: dict[str, Entry] = {}
