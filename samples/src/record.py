"""Runs calls on PyTorch's CPU kernels for the recorder, which embeds this file.

It prints PyTorch's version, then answers each line of JSON on standard input with one line.
Every number crosses as the bytes of a tensor, so that nothing is rounded on the way. What to
call, and what to keep of the answer, is decided in Rust.
"""

import contextlib
import functools
import importlib
import importlib.util
import json
import os
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map_only

Json = dict[str, Any]

DTYPES = {
    "bool": torch.bool,
    "u8": torch.uint8,
    "u16": torch.uint16,
    "u32": torch.uint32,
    "u64": torch.uint64,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "c64": torch.complex64,
    "c128": torch.complex128,
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
NUMBER_DTYPES = {bool: "bool", int: "i64", float: "f64", complex: "c128"}

# The namespaces that no package is named after.
REGISTERING_MODULES = {
    "quantized_decomposed": "torch.ao.quantization.fx._decomposed",
    "torch_attn": "torch.nn.attention.varlen",
}

# What PyTorch turns a kernel's errors into. Anything else is a fault of the recording.
REFUSALS = (RuntimeError, IndexError, ValueError, TypeError, OverflowError)


def find_op(name: str) -> OpOverload:
    """The overload with this full name. Another namespace is the package that registers it."""
    namespace, _, rest = name.partition("::")
    base, _, overload = rest.partition(".")
    # Our own ops use their `reference`. Importing opwright would compare it with itself.
    module = REGISTERING_MODULES.get(namespace, namespace)
    if namespace not in ("aten", "opwright") and importlib.util.find_spec(module):
        importlib.import_module(module)
    try:
        op: OpOverload = getattr(
            getattr(getattr(torch.ops, namespace), base), overload or "default"
        )
    except AttributeError:
        advice = f"install the package `{namespace}`, or give the entry a `reference`"
        raise LookupError(f"PyTorch has no op {name}; {advice}") from None
    return op


def define_op(name: str, schema: str) -> None:
    """Gives PyTorch an op that no package has registered."""
    try:
        find_op(name)
    except LookupError:
        torch.library.define(name, schema.removeprefix(name))


def load_tensor(spec: Json) -> torch.Tensor:
    storage = torch.tensor(spec["bytes"], dtype=torch.uint8).untyped_storage()
    tensor = torch.empty(0, dtype=DTYPES[spec["dtype"]])
    tensor.set_(storage, spec["offset"], spec["sizes"], spec["strides"])
    return tensor.conj() if spec["conjugated"] else tensor


def wrap(number: complex) -> torch.Tensor:
    """The tensor that PyTorch makes of a number in a tensor's place, which promotes weakly.

    Python's bindings make one for a few ops only, but autograd gives back the one that it saved.
    """
    node: Any = (torch.ones((), requires_grad=True) * number).grad_fn
    wrapped: torch.Tensor = node._saved_other
    return wrapped


def load_argument(argument: Json, inputs: list[torch.Tensor]) -> Any:
    [(kind, content)] = argument.items()
    match kind:
        case "plain":
            return content
        case "input":
            return inputs[content]
        case "list":
            return [load_argument(item, inputs) for item in content]
        case "number":
            return load_tensor(content).item()
        case "wrapped":
            return wrap(load_tensor(content).item())
        case "dtype":
            return DTYPES[content]
        case "device":
            return torch.device(content)
        case "constant":
            return getattr(torch, content)
    raise AssertionError(f"unknown kind of argument: {kind}")


def bytes_of(storage: torch.UntypedStorage) -> list[int]:
    return torch.empty(0, dtype=torch.uint8).set_(storage).tolist()


def dump_tensor(tensor: torch.Tensor, storages: list[torch.UntypedStorage]) -> Json:
    identities = [storage._cdata for storage in storages]
    identity = tensor.untyped_storage()._cdata
    row_major = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor)
    return {
        "dtype": DTYPE_NAMES.get(tensor.dtype, str(tensor.dtype)),
        "sizes": tensor.shape,
        "strides": tensor.stride(),
        "offset": tensor.storage_offset(),
        "aliases": identities.index(identity) if identity in identities else None,
        "bytes": bytes_of(row_major.untyped_storage()),
    }


def dump_result(result: Any, storages: list[torch.UntypedStorage]) -> Any:
    if result is None:
        return "none"
    if isinstance(result, torch.Tensor):
        return {"tensor": dump_tensor(result, storages)}
    if isinstance(result, list):
        return {"list": [dump_result(item, storages) for item in result]}
    number = torch.tensor(result, dtype=DTYPES[NUMBER_DTYPES[type(result)]])
    return {"number": dump_tensor(number, [])}


def dump_dtype(number: int) -> Json:
    """An op returns c10's number for a dtype, as promoting that dtype with itself does."""
    names = {torch.ops.aten.promote_types(dtype, dtype): name for name, dtype in DTYPES.items()}
    return {"dtype": names[number]}


def dump_results(op: OpOverload, returned: Any, storages: list[torch.UntypedStorage]) -> list[Any]:
    declared: list[Any] = op._schema.returns
    results = [returned] if len(declared) == 1 else returned or []
    return [
        dump_dtype(result) if str(ret.real_type) == "ScalarType" else dump_result(result, storages)
        for ret, result in zip(declared, results, strict=True)
    ]


def gradients(op: OpOverload, given: list[torch.Tensor | None], *args: Any) -> list[torch.Tensor]:
    """The gradient of each float tensor among `args`, from those `given` for the results."""
    # A kernel runs below autograd.
    with (
        torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.AutogradFunctionality, False),
        torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.ADInplaceOrView, False),
    ):
        args = tree_map_only(
            torch.Tensor, lambda x: x.detach().requires_grad_(x.is_floating_point()), args
        )
        inputs = [x for x in tree_leaves(args) if isinstance(x, torch.Tensor) and x.requires_grad]
        pairs = zip(tree_leaves(op(*args)), given, strict=True)
        seeded = (pair for pair in pairs if pair[1] is not None)
        results, seeds = zip(*seeded, strict=True)
        found = torch.autograd.grad(results, inputs, seeds, materialize_grads=True)
    return [x.clone(memory_format=torch.contiguous_format) for x in found]


def write_out(op: OpOverload, *args: Any, out: torch.Tensor, **kwargs: Any) -> torch.Tensor:
    """The usual `out=` form of `op`: it keeps its dtype, and is laid out anew if it is resized."""
    result = op(*args, **kwargs)
    if out.dtype != result.dtype:
        raise RuntimeError(f"Expected out tensor to have dtype {result.dtype}, but got {out.dtype}")
    if out.shape != result.shape:
        out.resize_(result.shape).as_strided_(result.shape, result.stride())
    return out.copy_(result)


@contextlib.contextmanager
def as_cpu_kernel(name: str, expression: str, called: str) -> Iterator[None]:
    """Makes an expression over an op's arguments its kernel, which its other forms reach too.

    The form that is `called` gets one too, if it is an `out=` form with no kernel for the CPU.
    """
    op = find_op(name)
    code = compile(f"({expression})", f"the reference of {name}", "eval")

    def kernel(*args: Any, **kwargs: Any) -> Any:
        defaults = {arg.name: arg.default_value for arg in op._schema.arguments}
        arguments = defaults | dict(zip(defaults, args, strict=False)) | kwargs
        return eval(
            code, {"torch": torch, "aten": torch.ops.aten, "gradients": gradients} | arguments
        )

    with torch.library._scoped_library(op.namespace, "IMPL") as library:
        library.impl(op, kernel, "CPU")
        has_kernel = torch._C._dispatch_has_computed_kernel_for_dispatch_key(called, "CPU")
        if not has_kernel and find_op(called)._schema.arguments[-1].is_out:
            library.impl(find_op(called), functools.partial(write_out, op), "CPU")
        yield


def call(request: Json) -> Json:
    op = find_op(request["op"])
    inputs = [load_tensor(spec) for spec in request["inputs"]]
    storages = [tensor.untyped_storage() for tensor in inputs]
    arguments = {name: load_argument(value, inputs) for name, value in request["args"].items()}
    state = torch.default_generator.manual_seed(0).get_state()
    try:
        returned = op._op(**arguments)
        # A negated view of bools is refused only when it is read.
        if isinstance(returned, torch.Tensor):
            returned.resolve_neg()
    except REFUSALS as error:
        return {"raised": str(error)}
    return {
        "returned": {
            "results": dump_results(op, returned, storages),
            "storages": [bytes_of(storage) for storage in storages],
            "is_random": not torch.equal(state, torch.default_generator.get_state()),
        }
    }


def answer(request: Json) -> Json:
    """What the call did, or why it could not be made, as a `Result` in Rust."""
    reference = request["reference"]
    try:
        if "schema" in request:
            define_op(reference[0], request["schema"])
        with contextlib.ExitStack() as kernels:
            if reference:
                name, expression = reference
                kernels.enter_context(as_cpu_kernel(name, expression, request["op"]))
            return {"Ok": call(request)}
    except Exception as error:
        return {"Err": f"{type(error).__name__}: {error}"}


def main() -> None:
    # Some kernels print, so the answers get a descriptor of their own.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    warnings.simplefilter("ignore")
    # The order of a sum depends on the number of threads.
    torch.set_num_threads(1)
    print(json.dumps(torch.__version__.partition("+")[0]), file=answers, flush=True)
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
