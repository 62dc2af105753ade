"""Writes frontends/coverage/data/reach.tsv: how a program can come to call each ATen overload.

It reads the installed PyTorch's bindings, its Python and its gradient formulas, but not its C++.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import torch
import torchgen
import yaml
from torchgen.api import cpp
from torchgen.gen import parse_native_yaml
from torchgen.model import NativeFunction, SchemaKind, Variant
from torchgen.packaged.autograd import gen_python_functions

DATA = Path(__file__).resolve().parents[1] / "frontends" / "coverage" / "data"
TORCH, PACKAGED = Path(torch.__file__).parent, Path(torchgen.__file__).parent / "packaged"
# What models and training loops run. The compilers and the tests name every op.
LIBRARY = ["amp", "ao", "autograd", "distributions", "masked", "nn", "optim", "signal"]
MODULES = ["_tensor.py", "functional.py", "quasirandom.py"]
CALL = re.compile(r"\b(?:torch|aten|_VF|_fft|_linalg|_nn|_special)(?=\.(\w+))")
EXPORTED = "an export of "
HEADER = f"""\
# How a program can come to call each op, under PyTorch {torch.__version__.split("+")[0]}.
# tools/find_reach.py writes this. An op that is not here has no Python function and no caller.
#   reach    public or private, by whether its function is documented; library if PyTorch calls it
#   callers  how many of PyTorch's modules and gradients lead to it
op\treach\tcallers\tthrough
"""


def full_name(op: NativeFunction) -> str:
    return f"aten::{op.func.name}"


def bare_name(op: NativeFunction) -> str:
    return str(op.func.name.name)


def python_function(op: NativeFunction) -> tuple[str, bool] | None:
    """The function that is bound to it, and whether that is documented."""
    if not gen_python_functions.should_generate_py_binding(op):
        return None
    module, name = op.python_module, bare_name(op)
    paths = [f"torch._C._{module}.{name}" if module else f"torch.{name}"]
    if module:
        public = "nn.functional" if module == "nn" else module
        paths.insert(0, f"torch.{public}.{name.removeprefix(module + '_')}")
    if Variant.method in op.variants:
        paths.append(f"torch.Tensor.{name}")
    found = {path: function for path in paths if (function := look_up(path)) is not None}
    for path, function in found.items():
        # A wrapper in Python seldom passes `out` on.
        is_wrapped = op.func.is_out_fn() and hasattr(function, "__code__")
        if function.__doc__ and "._" not in path.replace(".__", ".") and not is_wrapped:
            return path, True
    return (next(reversed(found)), False) if found else None


def look_up(path: str) -> object:
    value: object = torch
    for name in path.split(".")[1:]:
        value = getattr(value, name, None)
    return value


@cache
def python_callers() -> dict[str, list[str]]:
    """The modules that call each function, by its bare name."""
    files = [path for folder in LIBRARY for path in sorted((TORCH / folder).rglob("*.py"))]
    callers = defaultdict(list)
    for path in files + [TORCH / module for module in MODULES]:
        module = ".".join(path.relative_to(TORCH.parent).with_suffix("").parts)
        for name in set(CALL.findall(path.read_text())):
            callers[name].append(module.removesuffix(".__init__"))
    return callers


@cache
def gradient_calls() -> dict[str, set[str]]:
    """The bare names of the functions that each op's derivatives call."""
    calls = {}
    for entry in yaml.safe_load((PACKAGED / "autograd" / "derivatives.yaml").read_text()):
        op = "aten::" + entry.pop("name").split("(")[0]
        formulas = re.sub(
            r'not_implemented\("\w+', "", str(entry.get("dispatch", {}).get("Default", entry))
        )
        calls[op] = {name.removesuffix("_symint") for name in re.findall(r"(\w+)\(", formulas)}
    return calls


def library_callers(ops: list[NativeFunction], reached: set[str]) -> dict[str, list[str]]:
    """What leads to each op from PyTorch's Python, and from the ops that are `reached` so far."""
    in_python, gradients = python_callers(), gradient_calls()
    forms = defaultdict(list)
    for op in ops:
        if op.func.kind() in (SchemaKind.inplace, SchemaKind.mutable) and full_name(op) in reached:
            forms[op.func.signature()].append(EXPORTED + full_name(op))
    in_gradients = defaultdict(list)
    # A composite op's own gradient is only for nested tensors and the like.
    owners = (full_name(op) for op in ops if not op.has_composite_implicit_autograd_kernel)
    for owner in sorted(reached & gradients.keys() & set(owners)):
        for name in gradients[owner]:
            in_gradients[name].append(f"the gradient of {owner}")

    def callers(op: NativeFunction) -> list[str]:
        if op.func.is_out_fn():
            return []
        if "generated" in op.tags:
            return forms[op.func.signature()]
        return in_python[bare_name(op)] + in_gradients[cpp.name(op.func)]

    return {full_name(op): found for op in ops if (found := callers(op))}


def main() -> None:
    native = PACKAGED / "ATen" / "native"
    ops = parse_native_yaml(str(native / "native_functions.yaml"), str(native / "tags.yaml"))[0]
    functions = {full_name(op): found for op in ops if (found := python_function(op))}
    used = {row.split("\t")[0] for row in (DATA / "usage.tsv").read_text().splitlines()}
    reached = used | {name for name, (_, is_documented) in functions.items() if is_documented}
    while not (callers := library_callers(ops, reached)).keys() <= reached:
        reached |= callers.keys()

    for name, leading in library_callers(ops, reached.union(functions)).items():
        functions.setdefault(name, (leading[0], False))

    rows = []
    for name in sorted(reached.union(functions) & set(map(full_name, ops))):
        function, is_documented = functions.get(name, ("", False))
        leading = callers.get(name, [])
        if is_documented:
            reach, through = "public", function
        elif name in reached:
            reach, through = "library", leading[0] if leading else "the ops that PyTorch expands"
        else:
            reach, through = "private", function
        count = sum(not caller.startswith(EXPORTED) for caller in leading)
        rows.append(f"{name}\t{reach}\t{count}\t{through}\n")
    (DATA / "reach.tsv").write_text(HEADER + "".join(rows))


if __name__ == "__main__":
    main()
