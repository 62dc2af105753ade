"""Small models, one for each way in which people export, and how to save one as an archive."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import torchvision
from safetensors.torch import save_file
from torch import nn
from torch._higher_order_ops import associative_scan as prefix_scan
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan as scan_rows
from torch.export import Dim, ExportedProgram
from torch.nn import functional as F
from torch.utils import _pytree as pytree


@dataclass
class Case:
    model: nn.Module
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)
    dynamic: Any = None
    # Arguments of other sizes than the export saw. With none, the archive runs on `args`.
    other_args: tuple[Any, ...] | None = None
    # Whether an output's size depends on the data, which takes a fallback.
    falls_back: bool = False
    tolerance: float = 1e-3

    def export(self, strict: bool = False) -> ExportedProgram:
        return torch.export.export(
            self.model, self.args, self.kwargs, dynamic_shapes=self.dynamic, strict=strict
        )

    def save_inputs(self, program: ExportedProgram, path: Path) -> None:
        specs = [s for s in program.graph_signature.input_specs if s.kind.name == "USER_INPUT"]
        values = pytree.tree_leaves((self.other_args or self.args, self.kwargs))
        given = {
            spec.arg.name: torch.as_tensor(value).clone(memory_format=torch.contiguous_format)
            for spec, value in zip(specs, values, strict=True)
            if not isinstance(spec.arg, torch.export.graph_signature.ConstantArgument)
        }
        save_file(given, path)

    def expected(self) -> dict[str, torch.Tensor]:
        """Eager PyTorch's outputs. This may change the model's buffers, so export first."""
        args = pytree.tree_map_only(torch.Tensor, torch.clone, self.other_args or self.args)
        with torch.no_grad():
            outputs = pytree.tree_leaves(self.model(*args, **self.kwargs))
        return {
            f"output_{index}": torch.as_tensor(
                output, dtype=torch.float64 if isinstance(output, float) else None
            ).clone(memory_format=torch.contiguous_format)
            for index, output in enumerate(outputs)
            if output is not None
        }


CASES: dict[str, Callable[[], Case]] = {}


def case(build: Callable[[], Case]) -> Callable[[], Case]:
    def seeded() -> Case:
        torch.manual_seed(0)
        return build()

    CASES[build.__name__] = seeded
    return seeded


def convnet() -> nn.Module:
    net = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1),
        nn.BatchNorm2d(8),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 8, 3, groups=8),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(8, 4),
    )
    with torch.no_grad():
        for _ in range(5):
            net(torch.randn(4, 3, 8, 8) * 3 + 1)
    return net.eval()


@case
def plain() -> Case:
    return Case(convnet(), (torch.randn(2, 3, 8, 8),))


@case
def training() -> Case:
    class Model(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.net = convnet().train()

        def forward(self, x):
            return self.net(x), self.net[1].running_var + 0, self.net[1].num_batches_tracked + 0

    return Case(Model(), (torch.randn(4, 3, 8, 8),))


@case
def dynamic_image() -> Case:
    sizes = ({0: Dim("batch", max=16), 2: Dim.AUTO, 3: Dim.AUTO},)
    example, other = torch.randn(2, 3, 12, 14), torch.randn(1, 3, 17, 10)
    return Case(convnet(), (example,), dynamic=sizes, other_args=(other,))


@case
def dynamic_arithmetic() -> Case:
    class Model(nn.Module):
        def forward(self, x, y):
            n, width = x.shape
            pairs = y[1:].reshape(n, 2 * width)
            steps = torch.arange(n * width).view(n, -1) % (n + 1)
            scaled = x / (n**0.5) + pairs[:, : (2 * width) // 2] * torch.sym_max(n, 4)
            return scaled + steps, y.new_ones(n // 2 + 1), n * 3 - 1

    n = Dim("n", min=4, max=64)
    return Case(
        Model(),
        (torch.randn(6, 3), torch.randn(13, 3)),
        dynamic=({0: n}, {0: 2 * n + 1}),
        other_args=(torch.randn(9, 3), torch.randn(19, 3)),
    )


@case
def guarded() -> Case:
    """The export takes one branch, and records on which sizes that holds."""

    class Model(nn.Module):
        def forward(self, x, more, *rest, last):
            even = x.shape[0] % 2 == 0 and more["a"][1].shape[1] < rest[0].shape[0] * last.shape[0]
            return (x + 1 if even else x - 1), more["a"][1] * 2, rest[0] + last.sum()

    def arguments(rows: int) -> tuple[Any, ...]:
        return torch.randn(rows), {"a": [3, torch.randn(2, rows + 1)]}, torch.randn(3)

    auto = {0: Dim.AUTO}
    sizes = {"x": auto, "more": {"a": [None, {1: Dim.AUTO}]}, "rest": (auto,), "last": auto}
    return Case(Model(), arguments(4), {"last": torch.randn(7)}, sizes, arguments(6))


@case
def square_before_its_side() -> Case:
    """The export makes the first input's size the square of the second's."""

    class Model(nn.Module):
        def forward(self, flat, side):
            return flat + (side[:, None] * side).flatten()

    example, other = (torch.randn(9), torch.randn(3)), (torch.randn(16), torch.randn(4))
    return Case(Model(), example, dynamic=({0: Dim.AUTO}, {0: Dim.AUTO}), other_args=other)


@case
def dynamic_integer() -> Case:
    class Model(nn.Module):
        def forward(self, x, count):
            return x * count + torch.ones(count, 3).sum(0)

    x = torch.randn(3)
    return Case(Model(), (x, 4), dynamic=(None, Dim.DYNAMIC), other_args=(x, 7))


@case
def dynamic_keywords() -> Case:
    class Model(nn.Module):
        def forward(self, X, **rest):
            return X * 2 if rest["Mask"].shape[0] > X.shape[0] else X

    sizes = {"X": {0: Dim.AUTO}, "Mask": {0: Dim.AUTO}}
    return Case(Model(), (torch.randn(4),), {"Mask": torch.ones(9)}, sizes, (torch.randn(6),))


@case
def dynamic_attention() -> Case:
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, batch_first=True).eval()
    sizes = ({0: Dim.DYNAMIC, 1: Dim.DYNAMIC},)
    return Case(layer, (torch.randn(2, 5, 16),), dynamic=sizes, other_args=(torch.randn(3, 7, 16),))


@case
def batch_of_one() -> Case:
    """A transformer indexes its mask so. With one row the indices are constants that XLA folds."""

    class Model(nn.Module):
        def forward(self, mask):
            rows, columns = map(torch.arange, mask.shape)
            return mask[rows[:, None], columns], rows - 1 < 0

    sizes = ({0: Dim.AUTO},)
    return Case(Model(), (torch.randn(2, 5),), dynamic=sizes, other_args=(torch.randn(1, 5),))


@case
def keywords_and_constants() -> Case:
    class Model(nn.Module):
        def forward(self, x, times, pair, nothing, *, mode, shift, scale, flip):
            y = x * times + pair["a"] - pair["b"][0] + shift * scale
            y = F.gelu(y, approximate=mode)
            return -y if flip and nothing is None else y

    x, a, b, shift = torch.randn(4, 2, 3).unbind()
    kwargs = {"mode": "tanh", "shift": shift, "scale": 0.5, "flip": True}
    return Case(Model(), (x, 3, {"a": a, "b": [b]}, None), kwargs)


@case
def nested_outputs() -> Case:
    class Model(nn.Module):
        def forward(self, x):
            y = x + 1
            return {"b": (y, [x.sum(), None, x.t()]), "a": (y, x, 3, 0.25, True, x > 0, x[:0])}

    return Case(Model(), (torch.randn(2, 3),))


@case
def no_inputs() -> Case:
    class Model(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.weight = nn.Parameter(torch.randn(4))

        def forward(self):
            return self.weight * torch.arange(4)

    return Case(Model(), ())


@case
def tied_weights() -> Case:
    embed, head = nn.Embedding(11, 6), nn.Linear(6, 11, bias=False)
    head.weight = embed.weight
    return Case(nn.Sequential(embed, nn.Tanh(), head), (torch.randint(11, (2, 5)),))


@case
def buffers() -> Case:
    class Model(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            table = torch.randn(6, 4)
            self.register_buffer("table", table)
            self.register_buffer("rows", table[2:5])
            self.register_buffer("turned", table.t())
            self.register_buffer("alone", torch.randn(5, 9)[1:4, 1::2])
            self.register_buffer("wide", torch.randn(4).expand(3, 4), persistent=False)
            self.register_buffer("passing", torch.randn(8)[4:], persistent=False)
            self.register_buffer("empty", torch.zeros(0, 4))
            self.attribute = torch.randn(4)

        def forward(self, x):
            y = x * self.rows + self.alone - self.wide * self.passing + self.attribute
            y = torch.cat([y, self.empty]) + torch.tensor([1.0, 2.0, 3.0, 4.0])
            return y @ self.turned @ self.table

    return Case(Model(), (torch.randn(3, 4),))


@case
def mutation() -> Case:
    class Model(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.register_buffer("cache", torch.randn(4, 3))

        def forward(self, x):
            x.mul_(2)
            self.cache[1:3] += x
            y = self.cache.clone()
            y[:, 0] = 5
            return y, x + 1

    return Case(Model(), (torch.randn(2, 3),))


@case
def channels_last() -> Case:
    x = torch.randn(2, 3, 8, 8).to(memory_format=torch.channels_last)
    return Case(convnet().to(memory_format=torch.channels_last), (x,))


@case
def strided_inputs() -> Case:
    class Model(nn.Module):
        def forward(self, turned, sliced, expanded):
            pairs = (sliced + expanded).as_strided((2, 2), (1, 1))
            return turned.t().view(-1) * 2, (turned + 1).t().view(-1), sliced + expanded, pairs

    inputs = (torch.randn(3, 4).t(), torch.randn(5, 8)[1:4, ::2], torch.randn(4).expand(3, 4))
    return Case(Model(), inputs)


def in_dtype(dtype: torch.dtype, tolerance: float) -> Case:
    net = nn.Sequential(convnet(), nn.LayerNorm(4), nn.GELU(), nn.Softmax(-1)).to(dtype)
    return Case(net, (torch.randn(2, 3, 8, 8, dtype=dtype),), tolerance=tolerance)


@case
def float16() -> Case:
    return in_dtype(torch.float16, 4e-3)


@case
def bfloat16() -> Case:
    return in_dtype(torch.bfloat16, 3e-2)


@case
def float64() -> Case:
    return in_dtype(torch.float64, 1e-12)


@case
def infinite_scalars() -> Case:
    class Model(nn.Module):
        def forward(self, x):
            inf = float("inf")
            hidden = x.masked_fill(x < -0.5, -inf)
            filled = torch.full((2,), float("nan"))
            return hidden.softmax(-1), hidden, x.clamp(0, inf), torch.where(x > 0, x, inf), filled

    return Case(Model(), (torch.randn(3, 6),))


@case
def no_grad_block() -> Case:
    class Model(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.frozen, self.head = nn.Linear(4, 4), nn.Linear(4, 2)

        def forward(self, x):
            with torch.no_grad():
                a = self.frozen(x)
                b = a.sin()
            y = self.head(a + b)
            with torch.no_grad():
                scale = y.abs().mean()
            return y / scale

    return Case(Model(), (torch.randn(3, 4),))


@case
def autocast_block() -> Case:
    class Model(nn.Module):
        def forward(self, x):
            with torch.autocast("cpu"):
                low = x @ x.t()
                with torch.autocast("cpu", enabled=False):
                    full = x @ x.t()
                return low, full, torch.cat([low, full]), F.mse_loss(low, full + 1)

    return Case(Model(), (torch.randn(3, 4),))


@case
def autocast_around_torchvision() -> Case:
    class Model(nn.Module):
        def forward(self, x, regions):
            with torch.autocast("cpu"):
                return torchvision.ops.roi_align(x, regions, 2)

    regions = torch.tensor([[0, 0.5, 0, 4, 3]])
    return Case(Model(), (torch.randn(1, 2, 5, 5).bfloat16(), regions))


@case
def disabled_autocast_block() -> Case:
    class Model(nn.Module):
        @torch.no_grad()
        def forward(self, x):
            with torch.autocast("cpu", enabled=False):
                angles = x @ x.t()
            return angles.cos()

    return Case(Model(), (torch.randn(3, 4),))


@case
def autocast_for_another_device() -> Case:
    class Model(nn.Module):
        def forward(self, x):
            with torch.autocast("cpu"), torch.autocast("cuda", enabled=False):
                return x @ x.t()

    return Case(Model(), (torch.randn(3, 4),))


@case
def mask_assignment() -> Case:
    class Model(nn.Module):
        def forward(self, x, mask):
            y = x.clone()
            y[mask] = 0.0
            y[y > 1] = 1.0
            return y, x.masked_fill(~mask, 2.0), x * mask

    return Case(Model(), (torch.randn(4, 5), torch.rand(4, 5) > 0.5))


@case
def mask_selection() -> Case:
    class Model(nn.Module):
        def forward(self, x, mask):
            chosen = x[mask]
            rows = x[x[:, 0] > 0]
            return chosen * 2, rows.sum(0), torch.ones(chosen.shape[0] + 1), mask.nonzero()

    inputs = (torch.randn(4, 5), torch.rand(4, 5) > 0.5)
    other = (torch.randn(4, 5), torch.rand(4, 5) > 0.3)
    return Case(Model(), inputs, other_args=other, falls_back=True)


@case
def item() -> Case:
    class Model(nn.Module):
        def forward(self, x, length):
            n = length.item()
            torch._check(n >= 0)
            torch._check(n <= 6)
            return x[:n] * x.sum().item(), torch.zeros(n) + n

    x = torch.randn(6)
    return Case(Model(), (x, torch.tensor(2)), other_args=(x, torch.tensor(5)))


class Branching(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(3, 3)

    def forward(self, x):
        def positive(x):
            return self.linear(x), x.cos()

        def negative(x):
            inner = torch.cond(x.mean() < -100, torch.sin, torch.tanh, (x,))
            return inner, x * 2

        return torch.cond(x.sum() > 0, positive, negative, (x,))


@case
def cond_true() -> Case:
    return Case(Branching(), (torch.rand(2, 3),))


@case
def cond_false() -> Case:
    return Case(Branching(), (torch.rand(2, 3),), other_args=(-torch.rand(2, 3),))


@case
def cond_on_a_size() -> Case:
    class Model(nn.Module):
        def forward(self, x):
            n = x.shape[0]
            return torch.cond(n > 4, lambda x: x + n, lambda x: x.view(n, 3) * 2, (x,))

    sizes = ({0: Dim("n")},)
    return Case(Model(), (torch.randn(3, 3),), dynamic=sizes, other_args=(torch.randn(6, 3),))


@case
def while_loop() -> Case:
    class Model(nn.Module):
        def forward(self, x, step):
            return torch.while_loop(
                lambda i, y: i < 4, lambda i, y: (i + 1, y * 2 + step), (torch.tensor(0), x)
            )

    return Case(Model(), (torch.randn(3), torch.randn(3)))


@case
def while_loop_of_no_turns() -> Case:
    class Model(nn.Module):
        def forward(self, x, start):
            _, y = torch.while_loop(lambda i, y: i < 4, lambda i, y: (i + 1, y * 2), (start, x))
            return y.add_(1), x * 3

    return Case(Model(), (torch.randn(3), torch.tensor(4)))


@case
def scan() -> Case:
    class Model(nn.Linear):
        def forward(self, x):
            def step(state, row):
                hidden = torch.tanh(F.linear(state["hidden"], self.weight) + row)
                flat = row.reshape(-1) * state["count"]
                return {"hidden": hidden, "count": state["count"] + 1}, (flat, hidden.argmax())

            start = {"hidden": torch.zeros(2, 3), "count": torch.tensor(1)}
            return scan_rows(step, start, x, dim=1, reverse=True)

    sizes, other = ({1: Dim.AUTO},), (torch.randn(2, 7, 3),)
    model = Model(3, 3, bias=False).requires_grad_(False)
    return Case(model, (torch.randn(2, 4, 3),), dynamic=sizes, other_args=other)


@case
def map_with_a_branch() -> Case:
    class Model(nn.Module):
        def forward(self, x, y, shift):
            def each(rows, shift):
                a, b = rows
                return torch.cond(a.sum() > 0, torch.sin, torch.cos, (a,)) + shift, a @ b

            return map_rows(each, (x, y), shift)

    return Case(Model(), (torch.randn(5, 3), torch.randn(5, 3, 2), torch.randn(3)))


class Recurrence(nn.Module):
    """`h = a * h + b`, whose steps do not commute."""

    def __init__(self, mode: str) -> None:
        super().__init__()
        self.mode = mode

    def forward(self, a, b):
        def combine(first, second):
            return first[0] * second[0], second[0] * first[1] + second[1]

        return prefix_scan(combine, (a, b), dim=1, combine_mode=self.mode)


@case
def associative_scan() -> Case:
    return Case(Recurrence("pointwise"), (torch.randn(2, 11), torch.randn(2, 11)))


@case
def associative_scan_by_vmap() -> Case:
    """At this length, one of its `vmap`s has an empty batch."""
    return Case(Recurrence("generic"), (torch.randn(2, 5), torch.randn(2, 5)))


@case
def vmap() -> Case:
    class Model(nn.Module):
        def forward(self, x, weight):
            def each(column, weight):
                y = (column @ weight).relu_()
                return y - y.mean(), column.shape[0] * weight.sum(), column[1:]

            centred, same, rest = torch.vmap(each, (1, None))(x, weight)
            return centred.t().reshape(-1), same, rest

    weight, sizes = torch.randn(3, 2), ({1: Dim.AUTO}, None)
    return Case(Model(), (torch.randn(3, 4), weight), {}, sizes, (torch.randn(3, 6), weight))


@case
def vmap_of_as_strided() -> Case:
    class Model(nn.Module):
        def forward(self, x):
            def window(row):
                return row.as_strided((2,), (1,), 1) + (row * 2).as_strided((2,), (1,), 2)

            return torch.vmap(window)(x)

    return Case(Model(), (torch.randn(3, 4),))


@case
def vmap_nested() -> Case:
    class Model(nn.Module):
        def forward(self, x, y):
            def row(a):
                return torch.vmap(lambda b: torch.stack([torch.dot(a, b), a.max(), b[0]]))(y)

            return torch.vmap(row)(x), torch.vmap(torch.vmap(torch.sum), -1)(x[:, None])

    return Case(Model(), (torch.randn(4, 3), torch.randn(2, 3)))


@case
def linear_algebra() -> Case:
    class Model(nn.Module):
        def forward(self, x):
            gram = x.mT @ x + torch.eye(3)
            return torch.linalg.solve(gram, x.mT), torch.linalg.cholesky(gram), x.svd().S

    return Case(Model(), (torch.randn(2, 4, 3),))
