"""Writes codegen/data/aten.tsv: what the installed PyTorch's dispatcher knows of each ATen op."""

import argparse
from pathlib import Path
from typing import Any

import torch
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

DUMP = Path(__file__).resolve().parents[1] / "codegen" / "data" / "aten.tsv"
COLUMNS = ["schema", "tags", "composite", "has_cpu_kernel", "autocast_cpu", "autocast_accelerator"]
LOW = torch.bfloat16


class Placeholder(torch.Tensor):
    """A tensor with no memory, which can claim to be on a device that this machine lacks."""

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __new__(cls, dtype: torch.dtype, device: torch.device) -> "Placeholder":
        return torch.Tensor._make_wrapper_subclass(cls, (1,), dtype=dtype, device=device)

    @classmethod
    def __torch_dispatch__(cls, *_: Any, **__: Any) -> Any:
        return NotImplemented


class Arrived(Exception):
    """Carries the call that autocast passed on, in place of running it."""

    def __init__(self, op: OpOverload, leaves: list[Any]) -> None:
        self.op = op
        self.tensor_dtypes = {leaf.dtype for leaf in leaves if isinstance(leaf, torch.Tensor)}
        self.names_f32 = any(leaf is torch.float32 for leaf in leaves)


class BelowAutocast(TorchDispatchMode):
    """Performs autocast's casts on placeholders, and stops at the op itself."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.ops.aten.to.dtype:
            return Placeholder(args[1], args[0].device)
        raise Arrived(func, tree_leaves((args, kwargs)))


def stand_in(kind: str, tensor: torch.Tensor) -> Any:
    """Any value of a schema's type. No kernel sees it."""
    if kind.startswith("Optional["):
        return None
    if kind.startswith("List["):
        return [stand_in(kind.removeprefix("List[").removesuffix("]"), tensor)]
    return {"Tensor": tensor, "bool": False, "str": ""}.get(kind, 1)


def call_under_autocast(op: OpOverload, device: str, dtype: torch.dtype) -> Arrived:
    """The call that autocast passes on when the op is called on tensors of `dtype`."""
    # Inference mode keeps composite ops whole.
    with torch.inference_mode():
        tensor = Placeholder(dtype, torch.device(device, 0))
        required = [arg for arg in op._schema.arguments if not arg.has_default_value()]
        args = [stand_in(str(arg.type), tensor) for arg in required if not arg.kwarg_only]
        kwargs = {arg.name: stand_in(str(arg.type), tensor) for arg in required if arg.kwarg_only}
        torch.set_autocast_dtype(device, LOW)
        torch.set_autocast_enabled(device, True)
        try:
            with BelowAutocast():  # type: ignore[no-untyped-call]
                op(*args, **kwargs)
        except Arrived as arrived:
            return arrived
        finally:
            torch.set_autocast_enabled(device, False)
    raise AssertionError(f"{op} never reached the dispatch mode")


def autocast_policy(op: OpOverload, device: str) -> str:
    """PyTorch does not expose an op's `CastPolicy`, so this observes what the op's kernel does."""
    if not op.has_kernel_for_dispatch_key(getattr(torch.DispatchKey, f"Autocast{device.upper()}")):
        return ""
    try:
        wide, narrow = (call_under_autocast(op, device, dtype) for dtype in (torch.float32, LOW))
    except RuntimeError as error:
        # No cast policy reads values, so an error here means a custom autocast kernel.
        return "banned" if "unsafe to autocast" in str(error) else "custom"
    if narrow.op is not op:
        return "fp32_append_dtype"
    if narrow.names_f32:
        return "fp32_set_opt_dtype"
    if wide.tensor_dtypes == {LOW}:
        return "lower_precision_fp"
    return "fp32" if narrow.tensor_dtypes == {torch.float32} else "promote"


def row(name: str) -> list[str]:
    """The columns for one overload, such as `aten::add.Tensor`."""
    base, _, overload = name.removeprefix("aten::").partition(".")
    op = getattr(getattr(torch.ops.aten, base), overload or "default")
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    composite = has_kernel(name, "CompositeImplicitAutograd") and not has_kernel(name, "CPU")
    return [
        str(op._schema),
        ",".join(sorted(tag.name for tag in op.tags)),
        str(int(composite)),
        str(int(torch._C._dispatch_has_computed_kernel_for_dispatch_key(name, "CPU"))),
        autocast_policy(op, "cpu"),
        autocast_policy(op, "cuda"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=DUMP, help="write this file instead")
    file = parser.parse_args().file
    names = sorted(n for n in torch._C._dispatch_get_all_op_names() if n.startswith("aten::"))
    rows = [["pytorch", torch.__version__.partition("+")[0]], COLUMNS, *map(row, names)]
    lines = ("\t".join(cell or "-" for cell in cells) + "\n" for cells in rows)
    file.write_text("".join(lines), encoding="utf-8", newline="\n")
    print(f"Wrote {len(names)} schemas to {file}")


if __name__ == "__main__":
    main()
