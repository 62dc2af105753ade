"""Writes a program from a seed. Each line runs on the CPU as it is written, and stays if it can."""

import functools
import itertools
from collections.abc import Callable
from random import Random
from typing import Any

import torch
from opwright._private import OpOverload, has_kernel, tree_leaves, tree_map_only
from torch import Tensor

from . import calls, operands
from .open_answers import is_open
from .program import Line, Program, Run, run
from .registry import Code, Entry, Pattern, arguments_of, entries
from .tolerance import distance, tolerance

_MOST_ELEMENTS = 3000


def write(seed: int) -> Program:
    return _Writer(seed).program()


class _Unsuitable(Exception):
    """PyTorch refuses the call, or does not say what it gives."""


def _require(condition: object) -> None:
    if not condition:
        raise _Unsuitable


class _Writer:
    def __init__(self, seed: int) -> None:
        self.random, self.cpu = Random(seed), Run("cpu")
        self.lines: list[Line] = []
        self.numbers = itertools.count()

    def program(self) -> Program:
        random, everything = self.random, entries()
        views = [entry for entry in everything if entry.is_view]
        self._define(operands.fresh(Pattern(torch.float32, [4, 6, 5]), random), is_new=True)
        # Some programs are one long graph, and others many short ones.
        pauses = random.choice([0, 0.1, 0.3])
        for _ in range(random.randint(8, 24)):
            self._call(random.choice(views if random.random() < 0.15 else everything))
            while random.random() < 0.25:
                self._attempt(self._overwrite)
            self._drop()
            if random.random() < pauses:
                self._add(Line(random.choice(["sync()", f"read('{self._recent()}')"])))
        if random.random() < 0.8:
            self._add(Line("sync()"))
        return [*self.lines, *(Line(f"read('{name}')") for name in self.cpu.live)]

    def _drop(self) -> None:
        """Mostly operands. A result that nothing has used yet would be lost to the comparison."""
        results = {name for line in self.lines if line.op for name in line.writes}
        for name in list(self.cpu.live)[1:]:
            if self.random.random() < (0.02 if name in results else 0.5):
                self._add(Line(f"del {name}"))

    def _call(self, entry: Entry) -> None:
        form = self.random.choice([entry.op, self.random.choice(entry.forms or [entry.op])])
        any(self._attempt(lambda: self._call_form(entry, form)) for _ in range(4))

    def _attempt(self, step: Callable[[], None]) -> bool:
        length = len(self.lines)
        try:
            step()
        except _Unsuitable:
            # The step may have written to some tensors before it failed.
            del self.lines[length:]
            self.cpu = run(self.lines, "cpu")
            return False
        return True

    def _value(self, expression: str, state: Run | None = None) -> Any:
        try:
            return (state or self.cpu).value(expression)
        except Exception as error:
            raise _Unsuitable from error

    def _add(self, line: Line) -> None:
        try:
            self.cpu.execute(line)
        except Exception as error:
            raise _Unsuitable from error
        self.lines.append(line)

    def _define(self, expression: str, is_new: bool) -> Code:
        name = Code(f"t{next(self.numbers)}")
        self._add(Line(f"{name} = {expression}", writes=(name,) * is_new))
        return name

    def _recent(self, dtype: torch.dtype | None = None) -> str:
        """A live tensor, most likely a recent one of this dtype."""
        live = self.cpu.live
        weights = [
            (place + 1) ** 2 * (4 if tensor.dtype == dtype else 1)
            for place, tensor in enumerate(live.values())
        ]
        return self.random.choices(list(live), weights)[0]

    def _operand(self, pattern: Pattern, op: OpOverload, is_written: bool) -> Code:
        """A live tensor, unless the sample says what the elements must be."""
        own, is_pointwise = operands.fresh(pattern, self.random), calls.is_pointwise(op)
        sizes = list(self._value(own).shape)
        _require(torch.Size(sizes).numel() <= _MOST_ELEMENTS)
        if "cpu" in pattern.views:
            return Code(own)
        is_free = is_pointwise or (pattern.elements is None and pattern.bounds is None)
        for _ in range(4 if is_free and self.random.random() < 0.85 else 0):
            name = self._recent(pattern.dtype)
            source = self.cpu.live[name]
            if not source.numel():
                continue
            text = operands.fitted(name, source, sizes, self.random)
            view, is_cast = self._value(text), source.dtype != pattern.dtype
            if operands.is_tame(view, is_pointwise and not is_cast) and not (
                is_written and _repeats(view)
            ):
                text += f".to({pattern.dtype})" * is_cast
                return Code(name) if text == name else self._define(text, is_new=is_cast)
        return self._define(own, is_new=True)

    def _overwrite(self) -> None:
        """Writes through a view, which few of the registry's ops would do by chance."""
        name = self._recent()
        tensor = self.cpu.live[name]
        _require(tensor.numel())
        sizes = [self.random.randint(1, size) for size in tensor.shape]
        target = self._define(operands.fitted(name, tensor, sizes, self.random), is_new=False)
        op = self.random.choice([torch.ops.aten.copy_.default, torch.ops.aten.add_.Tensor])
        if self.random.random() < 0.5:
            source = self._operand(Pattern(tensor.dtype, sizes), op, is_written=False)
        else:
            # A compiler that works in place must read these before it overwrites them.
            own = operands.fitted(name, tensor, sizes, self.random)
            source = self._define(f"{own}.clone()", is_new=False)
        self._emit(op, {"self": target, op._schema.arguments[1].name: source}, [target])

    def _call_form(self, entry: Entry, form: OpOverload) -> None:
        random, op = self.random, entry.op
        try:
            sample = arguments_of(op, random.choice(entry.samples))
        except SyntaxError as error:  # A sample may name an argument that Python reserves.
            raise _Unsuitable from error
        sample = calls.varied(op, sample, self.cpu.live[self._recent()], random)
        arguments = calls.adapted(op, form, sample, random)
        written: list[Code] = []
        for parameter in form._schema.arguments:
            name = parameter.name
            if parameter.is_out and name not in arguments:
                arguments[name] = self._out(op, sample, form, parameter)
            if name in arguments:
                is_written = parameter.is_write or name in ("running_mean", "running_var")
                operand = functools.partial(self._operand, op=op, is_written=is_written)
                arguments[name] = tree_map_only(Pattern, operand, arguments[name])
                written += self._names_in(arguments[name]) * is_written
        self._emit(form, arguments, written, entry.tolerance)

    def _out(self, op: OpOverload, sample: calls.Arguments, form: OpOverload, out: Any) -> Any:
        """A pattern like the result that goes there, or an empty one."""
        given = tree_map_only(
            Pattern,
            lambda each: Code(operands.fresh(each, self.random)),
            calls.adapted(op, op, sample, self.random),
        )
        results = self._value(f"tensors({calls.spelled(op, given)})")
        patterns = [Pattern(each.dtype, list(each.shape)) for each in results]
        if "List" in str(out.type):
            return patterns * 2 if "foreach" in form.name() and len(patterns) == 1 else patterns
        place = [each.name for each in form._schema.arguments if each.is_out].index(out.name)
        _require(place < len(patterns))
        # With data-dependent sizes, a view of a live tensor would be resized over its neighbours.
        is_empty = torch.Tag.dynamic_output_shape in op.tags or self.random.random() < 0.3
        return Pattern(patterns[place].dtype, [0], elements=[]) if is_empty else patterns[place]

    def _names_in(self, tree: Any) -> list[Code]:
        return [
            leaf for leaf in tree_leaves(tree) if isinstance(leaf, Code) and leaf in self.cpu.live
        ]

    def _emit(
        self, op: OpOverload, arguments: calls.Arguments, written: list[Code], declared: float = 0
    ) -> None:
        live, names = self.cpu.live, self._names_in(arguments)
        is_geometry = torch.Tag.inplace_view in op.tags
        _require(is_geometry or _are_apart(op, names, written, live))
        _require(not is_open(op, [live[name] for name in names], bool(arguments.get("stable"))))
        call, state = f"tensors({calls.spelled(op, arguments)})", torch.get_rng_state()
        before = {name: live[name].detach() for name in written if live[name].numel()}
        plain = Run("cpu")
        plain.live = {
            name: live[name].clone(memory_format=torch.contiguous_format) for name in names
        }
        results: list[Tensor] = self._value(call)
        _require(torch.equal(state, torch.get_rng_state()))
        _require(is_geometry or all(live[name].is_set_to(each) for name, each in before.items()))
        # An empty `out` has grown by now, perhaps over an operand.
        _require(is_geometry or _are_apart(op, names, written, live))
        _require(len(results) < 12 and all(map(_is_usable, results)))

        storages = {live[name].untyped_storage() for name in names}
        made = {Code(f"t{next(self.numbers)}"): each for each in results}
        new = [name for name, each in made.items() if each.untyped_storage() not in storages]
        is_view = is_geometry or not (written or 0 < len(new) == len(made))
        if not is_view:
            # Some of PyTorch's own kernels take an operand for contiguous when it is not.
            again = [*self._value(call, plain), *(plain.live[name] for name in written)]
            _require(all(map(_agree, [*results, *(live[name] for name in written)], again)))
        text = f"{list(made)} = {call}" if made else call
        is_composite = has_kernel(op.name(), "CompositeImplicitAutograd")
        if self.random.random() < 0.1 and not (is_view or is_composite):
            text = f"with on_host({op.name()!r}): {text}"
        live.update(made.items())
        writes = () if is_geometry else (*new, *written)
        self.lines.append(Line(text, op.name(), writes, declared))
        for name in new:
            # Some CPU kernels return part of a larger storage, which `as_strided` would show.
            if operands.has_spare_storage(live[name]):
                self._add(Line(f"{name} = {name}.clone()"))


def _agree(ours: Tensor, theirs: Tensor) -> bool:
    is_alike = ours.shape == theirs.shape
    return is_alike and bool((distance(ours, theirs) <= 4 * tolerance(theirs)).all())


def _is_usable(tensor: Tensor) -> bool:
    is_known = tensor.layout == torch.strided and tensor.dtype != torch.complex32
    return is_known and tensor.numel() <= _MOST_ELEMENTS and operands.is_within_storage(tensor)


def _repeats(tensor: Tensor) -> bool:
    places = operands.addresses(tensor)
    return len(set(places)) < len(places)


def _are_apart(
    op: OpOverload, names: list[Code], written: list[Code], live: dict[str, Tensor]
) -> bool:
    """PyTorch defines a write to an operand's memory only for the same view in a pointwise op."""
    for target in written:
        others = list(names)
        others.remove(target)
        places = operands.addresses(live[target])
        for other in others:
            theirs = operands.addresses(live[other])
            is_same = theirs == places and live[other].shape == live[target].shape
            is_allowed = is_same and other not in written and calls.is_pointwise(op)
            if not (is_allowed or set(places).isdisjoint(theirs)):
                return False
    return not any(_repeats(live[target]) for target in written)
