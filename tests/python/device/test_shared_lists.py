"""Ops that write a list take its items in turn, so tensors that share memory get every write."""

import pytest
import torch
from opwright._private import op_named, op_names
from torch import nn
from twins import assert_same

aten = torch.ops.aten


def shared_lists(x):
    """The first has one tensor twice, and a view that overlaps it. The others read from it."""
    return [x[0], x.view(-1)[1:4], x[0]], [x[2], x[3], x[1]], [x[3], x[4], x[0]]


def in_place_foreach_ops():
    names = (name for name in op_names() if name.startswith("aten::_foreach_"))
    return [op_named(name) for name in sorted(names) if name.partition(".")[0].endswith("_")]


def test_every_foreach_op():
    def applied(op, x):
        lists = iter(shared_lists(x))
        values = {"number": 0.75, "List[number]": [0.5, 0.75, 0.25], "Tensor": x[4, 0]}
        arguments = [
            next(lists)
            if str(each.type) == "List[Tensor]"
            else torch.tensor([0.5, 0.75, 0.25])
            if (each.name, str(each.type)) == ("scalars", "Tensor")
            else values[str(each.type)]
            for each in op._schema.arguments
            if not each.has_default_value()
        ]
        op(*arguments)
        return x

    def results(x):
        return {str(op): applied(op, x.clone()) for op in in_place_foreach_ops()}

    assert_same(results, torch.rand(5, 3, dtype=torch.float64) / 2 + 0.25)


def test_an_operand_that_an_earlier_item_has_written():
    def divided(x, scale):
        torch._foreach_div_([x[0], scale, x[1]], scale)
        torch._foreach_sub_([x[0], x[1]], [x[1], x[0]])
        return x, scale

    assert_same(divided, torch.ones(2, 2), torch.tensor(4.0))


def test_views_are_copied_out_in_turn():
    def swapped(x, y):
        torch.unbind_copy(x, out=[x[1], x[0]])
        torch.split_with_sizes_copy(y, [2, 2], out=[y[2:], y[:2]])
        return x, y

    assert_same(swapped, torch.rand(2, 3), torch.rand(4))


def test_a_shared_gradient_is_unscaled_each_time():
    def unscaled(x):
        found = x.new_zeros(())
        aten._amp_foreach_non_finite_check_and_unscale_([x, x[1:], x], found, found + 1e15)
        return x, found

    assert_same(unscaled, torch.tensor([1e-10, 1e10]))


@pytest.mark.parametrize(
    "shared", ["parameter", "gradient", "state", "parameter as the next gradient"]
)
def test_the_fused_steps(shared):
    def step(op, rows, states, **settings):
        lists = [[rows[2 * n], rows[2 * n + 1]] for n in range(2 + states)]
        if shared == "parameter as the next gradient":
            lists[1][1] = lists[0][0]
        else:
            twice = lists[["parameter", "gradient", "state"].index(shared)]
            twice[1] = twice[0]
        if op is not aten._fused_sgd_:
            lists.append([rows.new_ones(()), rows.new_full((), 3)])
        scale = rows.new_full((), 2)
        op(*lists, **settings, lr=0.1, weight_decay=0.1, maximize=False, grad_scale=scale)
        return rows

    def steps(x):
        sgd = {"momentum": 0.5, "dampening": 0.0, "nesterov": True, "is_first_step": False}
        adam = {"beta1": 0.5, "beta2": 0.9, "eps": 1e-8, "amsgrad": True}
        return [
            step(aten._fused_sgd_, x.clone(), 1, **sgd),
            step(aten._fused_adagrad_, x.clone(), 1, lr_decay=0.1, eps=1e-8),
            step(aten._fused_adam_, x.clone(), 3, **adam),
            step(aten._fused_adamw_, x.clone(), 3, **adam),
        ]

    assert_same(steps, torch.rand(10, 3))


@pytest.mark.filterwarnings("ignore:optimizer contains a parameter group with duplicate")
@pytest.mark.parametrize("form", ["foreach", "fused"])
@pytest.mark.parametrize("kind", [torch.optim.SGD, torch.optim.AdamW])
def test_an_optimizer_with_tied_weights(kind, form):
    def trained(weight, x):
        first, second = nn.Parameter(weight), nn.Parameter(weight[1:])
        optimizer = kind([first, second, first], 0.1, weight_decay=0.1, **{form: True})
        for _ in range(2):
            optimizer.zero_grad()
            ((first @ x).sum() * (second @ x).sum()).backward()
            optimizer.step()
        return weight

    assert_same(trained, torch.rand(3, 2), torch.rand(2))
