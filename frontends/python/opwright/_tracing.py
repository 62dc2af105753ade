"""Runs a copy of a model on the device, forward and backward, and sees each op with its origin."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from opwright_core import _native
from torch import nn

from . import _device, _private
from ._private import OpOverload, autograd, tree_leaves, tree_map_only
from ._storage import is_on_device


class Origin(NamedTuple):
    module: str | None
    line: str | None
    is_backward: bool = False


class ModelRunner:
    """A model and its inputs. Each run takes copies, so the user's stay as they are."""

    def __init__(
        self, model: Callable[..., Any], inputs: Sequence[Any], keywords: dict[str, Any]
    ) -> None:
        self.model, self.arguments = model, (tuple(inputs), keywords)
        self.name = getattr(model, "__name__", type(model).__name__)

    def run(self, tracer: "Tracer | None" = None) -> dict[str, torch.Tensor]:
        """Gives the outputs and the gradients, by name. Each run draws the same random numbers."""
        model = self.model
        if isinstance(model, nn.Module):
            model = copy.deepcopy(model).to(_private.DEVICE)
            model.zero_grad()
        inputs, keywords = tree_map_only(torch.Tensor, _on_device, self.arguments)
        leaves: dict[str, torch.Tensor] = {}
        leaves.update(model.named_parameters() if isinstance(model, nn.Module) else ())
        leaves |= {f"input {n}": x for n, x in enumerate(_tensors((inputs, keywords)))}
        with torch.random.fork_rng(device_type=_private.DEVICE, devices=[_device.current_device()]):
            outputs = _tensors(_observed(tracer, model, lambda: model(*inputs, **keywords)))
            trained = [output for output in outputs if output.requires_grad]
            generator = torch.Generator().manual_seed(0)
            seeds = [_random_like(output, generator) for output in trained]
            own = set(leaves.values())
            borrowed = [leaf for leaf in _leaves_of(trained) if leaf not in own]
            leaves |= {f"outer tensor {n}": leaf for n, leaf in enumerate(borrowed)}
            with _gradients_set_aside(borrowed):
                if trained:
                    _observed(tracer, None, lambda: torch.autograd.backward(trained, seeds))
                gradients = {f"the gradient of {name}": leaf.grad for name, leaf in leaves.items()}
        named = {f"output {number}": output for number, output in enumerate(outputs)} | gradients
        return {name: tensor for name, tensor in named.items() if tensor is not None}


def _tensors(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _leaves_of(outputs: list[torch.Tensor]) -> list[torch.Tensor]:
    """The tensors whose `grad` a backward pass from `outputs` adds to."""
    waiting = [torch.autograd.graph.get_gradient_edge(output).node for output in outputs]
    reached: dict[Any, None] = {}
    while waiting:
        if (node := waiting.pop()) not in reached:
            reached[node] = None
            waiting += (earlier for earlier, _ in node.next_functions if earlier is not None)
    return [node.variable for node in reached if hasattr(node, "variable")]


@contextmanager
def _gradients_set_aside(leaves: list[torch.Tensor]) -> Iterator[None]:
    """A function cannot be copied, and the weights that it closes over are the user's own."""
    earlier = [leaf.grad for leaf in leaves]
    for leaf in leaves:
        leaf.grad = None
    try:
        yield
    finally:
        for leaf, gradient in zip(leaves, earlier, strict=True):
            leaf.grad = gradient


def _on_device(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().to(_private.DEVICE, copy=True).requires_grad_(tensor.requires_grad)


def _random_like(tensor: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """A gradient of ones would vanish behind a softmax or a norm."""
    return torch.rand(tensor.shape, generator=generator).to(tensor)


def _observed(tracer: "Tracer | None", model: object, action: Callable[[], Any]) -> Any:
    if tracer is None:
        return action()
    if isinstance(model, nn.Module):
        tracer.follow(model)
    with tracer:
        return action()


class Tracer(_private.TorchDispatchMode):
    """Hands each op that involves the device to `observe`, which must call it."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._modules: list[str] = []
        # An op in the backward pass has the origin of the forward op whose autograd node it serves.
        self._origins: dict[int, Origin] = {}

    def observe(
        self, op: OpOverload, args: Sequence[Any], kwargs: dict[str, Any], origin: Origin
    ) -> Any:
        raise NotImplementedError

    def follow(self, model: nn.Module) -> None:
        for name, module in model.named_modules():
            module.register_forward_pre_hook(lambda *_, name=name: self._modules.append(name))
            module.register_forward_hook(lambda *_: self._leave_module(), always_call=True)

    def _leave_module(self) -> None:
        self._modules.pop()

    def _origin(self) -> Origin:
        if (node := autograd.backward_node()) is not None:
            forward = self._origins.get(autograd.sequence_number(node), Origin(None, None))
            return forward._replace(is_backward=True)
        origin = Origin(self._modules[-1] or None if self._modules else None, _native.user_line())
        self._origins.setdefault(autograd.sequence_number() - 1, origin)
        return origin

    def __torch_dispatch__(
        self, op: OpOverload, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if not any(map(is_of_device, tree_leaves((args, kwargs)))):
            return op(*args, **kwargs)
        return self.observe(op, args, kwargs, self._origin())


def is_of_device(value: object) -> bool:
    """Whether `value` is the device, or a tensor on it."""
    return is_on_device(value) or (
        isinstance(value, torch.device) and value.type == _private.DEVICE
    )
