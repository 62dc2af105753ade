"""What the device has done that costs time: runs, fallbacks and compiles."""

import html
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from opwright_core import _native

# The report has to fit on a screen. Its fields have the rest.
_SITES_SHOWN = 3
_LINES_SHOWN = 5
_COMPILES_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class Fallback:
    """The calls of one op that ran on the host."""

    op: str
    """Its full name, such as `aten::nonzero`."""
    reason: str
    """Why it runs on the host."""
    count: int
    """How many calls there were."""
    seconds: float
    """Their time in the kernel and in the upload of its results."""
    bytes: int
    """What they moved, in both directions."""
    sites: Mapping[str, int]
    """The user's lines, each with its count. A call from `backward()` has none."""

    @property
    def _busiest_sites(self) -> str:
        return ", ".join(sorted(self.sites, key=lambda site: -self.sites[site])[:_SITES_SHOWN])

    def __str__(self) -> str:
        cost = f"{_duration(self.seconds)}, {_size(self.bytes)} moved"
        where = f", from {self._busiest_sites}" if self.sites else ""
        times = _counted(self.count, "time")
        return f"{self.op} ran on the host {times} ({cost}){where}\n  {self.reason}"


@dataclass(frozen=True, kw_only=True)
class Compile:
    """One executable that was not in memory."""

    ops: int
    """The size of its graph."""
    cause: str
    """What sets its graph apart from those before it."""
    site: str | None
    """The user's line that needed it."""
    seconds: float
    """How long XLA took."""
    from_disk: bool
    """Whether it was loaded from the disk cache."""

    @property
    def _time(self) -> str:
        return _duration(self.seconds) + (" from the disk cache" if self.from_disk else "")

    def __str__(self) -> str:
        where = f", at {self.site}" if self.site else ""
        return f"{_counted(self.ops, 'op')} in {self._time}{where}: {self.cause}"


@dataclass(frozen=True, kw_only=True)
class Line:
    """The graphs that one of the user's lines ran, by reading a value or stepping an optimizer."""

    site: str
    """Its file and number."""
    runs: int
    """How many graphs it ran."""
    seconds: float
    """How long it waited for them, and for their compiles."""

    def __str__(self) -> str:
        return f"{_duration(self.seconds)} in {_counted(self.runs, 'run')}, at {self.site}"


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """The runs, fallbacks and compiles since the import, or since `reset_report()`."""

    fallback_details: tuple[Fallback, ...]
    """The slowest first."""
    interpreted: int
    """How many graphs the interpreter ran."""
    interpreted_seconds: float
    """Its time, with the planning."""
    compiled: int
    """How many graphs XLA ran."""
    compiled_seconds: float
    """How long the program waited for those. XLA also works while the program goes on."""
    lines: tuple[Line, ...]
    """The slowest first."""
    compiles: int
    """How many executables were not in memory, whether built or loaded from disk."""
    compile_seconds: float
    """How long XLA took over them, on whichever thread."""
    compile_details: tuple[Compile, ...]
    """The last thousand, oldest first."""

    @property
    def fallbacks(self) -> dict[str, int]:
        """How often each op ran on the host, as in `{"aten::nonzero": 3}`."""
        return {each.op: each.count for each in self.fallback_details}

    @property
    def _compile_heading(self) -> str:
        is_cut = self.compiles > _COMPILES_SHOWN
        time = f" in {_duration(self.compile_seconds)}" * (self.compiles > 0)
        return (
            _counted(self.compiles, "compile") + time + (f", the last {_COMPILES_SHOWN}:" * is_cut)
        )

    @property
    def _run_heading(self) -> str:
        interpreter = f"{_counted(self.interpreted, 'run')} on the interpreter"
        xla = f"{self.compiled} on XLA ({_duration(self.compiled_seconds)})"
        return f"{interpreter} ({_duration(self.interpreted_seconds)}), and {xla}"

    def __repr__(self) -> str:
        fallbacks = list(map(str, self.fallback_details)) or ["No op ran on the host"]
        compiles = (f"  {each}" for each in self.compile_details[-_COMPILES_SHOWN:])
        lines = (f"  {each}" for each in self.lines[:_LINES_SHOWN])
        return "\n".join([self._run_heading, *lines, *fallbacks, self._compile_heading, *compiles])

    def _repr_html_(self) -> str:
        fallbacks = [
            (f.op, f.count, _duration(f.seconds), _size(f.bytes), f.reason, f._busiest_sites)
            for f in self.fallback_details
        ]
        shown = self.compile_details[-_COMPILES_SHOWN:]
        compiles = [(each.ops, each._time, each.cause, each.site or "") for each in shown]
        lines = [(_duration(each.seconds), each.runs, each.site) for each in self.lines]
        return (
            _table(self._run_heading, ("Time", "Runs", "At"), lines[:_LINES_SHOWN])
            + _table(
                "On the host" if fallbacks else "No op ran on the host",
                ("Op", "Calls", "Time", "Moved", "Reason", "From"),
                fallbacks,
            )
            + _table(self._compile_heading, ("Ops", "Time", "Cause", "At"), compiles)
        )


def report() -> Report:
    """The runs, fallbacks and compiles so far, in all threads. It computes nothing."""
    fields = _native.report()
    for name, kind in ("fallback_details", Fallback), ("lines", Line):
        slowest_first = sorted(fields[name], key=lambda each: -each["seconds"])
        fields[name] = tuple(kind(**each) for each in slowest_first)
    fields["compile_details"] = tuple(Compile(**each) for each in fields["compile_details"])
    return Report(**fields)


def reset_report() -> None:
    """Starts the report anew."""
    _native.reset_report()


def _table(title: str, columns: Iterable[str], rows: Sequence[Iterable[object]]) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        escaped = (html.escape(str(cell)) for cell in cells)
        return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in escaped)}</tr>"

    body = row("th", columns) + "".join(row("td", cells) for cells in rows)
    return f"<p><b>{title}</b></p>" + (f"<table>{body}</table>" if rows else "")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1e3:.1f} ms"


def _size(count: int) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"
