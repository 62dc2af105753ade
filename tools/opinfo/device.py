"""An entry's samples on the device, forward and backward, and its error inputs."""

import functools
from typing import Any

import opwright
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from .answers import difference, outline, promised, promised_gradients
from .suite import Finding, Verdict, arguments_of, has_open_elements, raised, samples_of, tensors

# Each graph has a fixed cost, but one with many loops compiles slowly.
_SAMPLES_PER_GRAPH = 16


def _copied(arguments: Any, device: str) -> Any:
    """With the strides and the offset of each tensor, which some ops read."""

    def copy(tensor: Tensor) -> Tensor:
        moved = opwright._storage.moved_with_geometry(tensor.detach(), device)
        return moved.detach().requires_grad_(tensor.requires_grad)

    args, kwargs = tree_map_only(Tensor, copy, arguments)
    return args, kwargs | ({"device": device} if "device" in kwargs else {})


def _in_float64(tensor: Tensor) -> Tensor:
    wide = tensor.detach().double() if tensor.is_floating_point() else tensor.detach()
    return wide.requires_grad_(tensor.requires_grad)


def _answer(entry: Any, sample: Any, arguments: Any) -> Any:
    """The results, the gradients of a weighted sum of them, and the arguments afterwards."""
    results = entry(*arguments[0], **arguments[1])
    results = list(results) if type(results) is tuple else results
    leaves = [each for each in tensors(arguments) if each.requires_grad]
    outputs = tensors(sample.output_process_fn_grad(results)) if leaves else []
    outputs = [each for each in outputs if each.requires_grad]
    if not outputs:
        return results, [], tensors(arguments)
    gradients = torch.autograd.grad(
        outputs, leaves, list(map(_weights, outputs)), allow_unused=True
    )
    return results, gradients, tensors(arguments)


def _weights(like: Tensor) -> Tensor:
    """Every dtype holds these exactly."""
    parts = torch.randint(1, 17, (2, *like.shape), generator=torch.Generator().manual_seed(0)) / 16
    return (torch.complex(*parts) if like.is_complex() else parts[0]).to(like)


def _exact_answer(entry: Any, sample: Any) -> Any:
    args, kwargs = tree_map_only(Tensor, _in_float64, arguments_of(sample))
    arguments = args, kwargs | ({"dtype": torch.float64} if kwargs.get("dtype") else {})
    try:
        return _comparable(entry, sample, _answer(entry, sample, arguments))
    except RuntimeError:
        return []


def _comparable(entry: Any, sample: Any, answer: Any) -> Any:
    results, gradients, after = tree_map_only(Tensor, lambda x: x.detach().cpu(), answer)
    return (
        promised(entry, arguments_of(sample), results),
        promised_gradients(entry, gradients),
        after,
    )


def _start(entry: Any, sample: Any) -> tuple[Any, Any, Any] | None:
    """The CPU's answer and the device's pending one, if the CPU accepts the sample."""
    arguments = arguments_of(sample)
    try:
        expected = _answer(entry, sample, _copied(arguments, "cpu"))
    except (RuntimeError, TypeError):
        return None
    args, kwargs = _copied(arguments, "opwright")
    if entry.is_factory_function and not kwargs.get("device"):
        kwargs["device"] = "opwright"
    if entry.name == "tensor_split":
        args = args[0], *sample.args  # Its indices must stay on the CPU.
    return sample, _answer(entry, sample, (args, kwargs)), expected


def _difference(entry: Any, dtype: torch.dtype, sample: Any, *answers: Any) -> str | None:
    if has_open_elements(entry, _copied(arguments_of(sample), "cpu")):
        return difference(entry, *outline(entry, answers))
    actual, expected = (_comparable(entry, sample, answer) for answer in answers)
    exact = functools.partial(_exact_answer, entry, sample) if dtype == torch.bfloat16 else None
    return difference(entry, actual, expected, exact)


def judge_samples(entry: Any, dtype: torch.dtype, count: int | None) -> Finding:
    has_gradient = entry.supports_autograd and dtype in entry.supported_backward_dtypes("cpu")
    samples = samples_of(entry, dtype, count, has_gradient)
    opwright.reset_report()
    started: list[Any] = []
    try:
        for first in range(0, len(samples), _SAMPLES_PER_GRAPH):
            batch = samples[first : first + _SAMPLES_PER_GRAPH]
            started += [each for sample in batch if (each := _start(entry, sample))]
            opwright.sync()
    except Exception as error:
        _drop_pending_errors()
        return raised(error)
    fallbacks = opwright.report().fallbacks
    for sample, *answers in started:
        if found := _difference(entry, dtype, sample, *answers):
            return Finding(Verdict.WRONG, f"{found} In {sample.summary()}")
    if not started:
        return Finding(Verdict.NO_SAMPLES)
    return Finding(Verdict.ON_HOST, ", ".join(fallbacks)) if fallbacks else Finding(Verdict.RIGHT)


def _drop_pending_errors() -> None:
    try:
        opwright.sync()
    except Exception:
        _drop_pending_errors()


def _described(case: Any) -> str:
    return f"`{case.error_regex}` for {case.sample_input.summary()}".replace("opwright:0", "cpu")


def _raises(entry: Any, case: Any) -> bool:
    args, kwargs = arguments_of(case.sample_input)
    try:
        entry(*args, **kwargs)
        opwright.sync()
    except Exception as error:
        _drop_pending_errors()
        # These errors are bugs in opwright, and do not count as refusing the input.
        return "entry is faulty" not in str(error) and "XLA " not in str(error)
    return False


def judge_errors(entry: Any) -> Finding:
    """Each error input must raise, at the call or when its result is computed."""
    try:
        cases = list(entry.error_inputs("opwright"))
        opwright.sync()
    except Exception as error:
        return raised(error)
    # OpInfo has a few that PyTorch itself is known to accept.
    excused = {_described(case) for case in entry.error_inputs("cpu") if not _raises(entry, case)}
    cases = [case for case in cases if _described(case) not in excused]
    accepted = [_described(case) for case in cases if not _raises(entry, case)]
    if accepted:
        return Finding(Verdict.WRONG, f"It does not raise {', nor '.join(accepted)}")
    return Finding(Verdict.RIGHT if cases else Verdict.NO_SAMPLES)
