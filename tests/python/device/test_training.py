"""Autograd, optimizers, random numbers and mixed precision."""

import functools

import opwright
import pytest
import torch
from torch import nn
from torch.autograd import forward_ad
from torch.optim import SGD, Adam, AdamW, RMSprop
from torch.utils.checkpoint import checkpoint
from twins import assert_same, mlp, moved, trained

MOMENTUM = functools.partial(SGD, momentum=0.9, nesterov=True, weight_decay=0.1)


@pytest.mark.parametrize("form", [{"foreach": False}, {"foreach": True}, {"fused": True}], ids=str)
@pytest.mark.parametrize("kind", [MOMENTUM, AdamW], ids=["SGD", "AdamW"])
def test_optimizers(kind, form):
    def train(model, x):
        return trained(model, kind(model.parameters(), lr=0.01, **form), x)

    assert_same(train, mlp(), torch.randn(5, 4))


@pytest.mark.parametrize("kind", [functools.partial(Adam, amsgrad=True), AdamW, RMSprop])
@pytest.mark.policy("always")
def test_a_schedule_compiles_nothing(kind):
    model, x = moved((mlp(), torch.randn(5, 4)))
    optimizer = kind(model.parameters(), lr=0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 20)
    for step in range(10):
        if step == 3:
            opwright.reset_report()
        trained(model, optimizer, x, steps=1)
        schedule.step()
    assert (opwright.report().compiles, opwright.report().fallbacks) == (0, {})


@pytest.mark.parametrize("is_frozen", [False, True])
@pytest.mark.policy("always")
def test_the_forward_and_backward_passes_compile_once(is_frozen):
    width = 4 + is_frozen  # Each case has graphs of its own.
    first = nn.Conv2d(2, width, 3).requires_grad_(not is_frozen)
    layers = first, nn.BatchNorm2d(width), nn.Flatten(), nn.Linear(width, 2)
    model, x = nn.Sequential(*layers).to("opwright"), torch.randn(5, 2, 3, 3)
    optimizer = MOMENTUM(model.parameters(), lr=0.01)
    for _ in range(4):
        trained(model, optimizer, x.to("opwright"), steps=1)
    assert opwright.report().compiles == 3, "those passes, the first update, and the later ones"


@pytest.mark.policy("always")
def test_batches_sliced_from_one_tensor_compile_nothing():
    model, data = moved((mlp(), torch.randn(100, 4)))
    optimizer = SGD(model.parameters(), lr=0.01)
    for step, batch in enumerate(data.split(10)):
        if step == 3:
            opwright.reset_report()
        trained(model, optimizer, batch, steps=1)
    assert opwright.report().compiles == 0


def test_clipping():
    def clipped(model, x):
        model(x).sum().backward()
        norm = nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        nn.utils.clip_grad_value_(model.parameters(), 0.05)
        return norm, [p.grad for p in model.parameters()]

    assert_same(clipped, mlp(), torch.randn(5, 4))


def test_tied_weights_stay_tied_and_an_earlier_optimizer_still_trains():
    def train(x):
        torch.manual_seed(1)
        model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
        model[2].weight = model[0].weight
        optimizer = SGD(model.parameters(), lr=0.1)
        model.to(x.device)
        assert model[2].weight is model[0].weight
        return trained(model, optimizer, x)

    assert_same(train, torch.randn(5, 4))


def test_hooks_change_gradients_and_can_raise():
    def gradient(x):
        y = x.sin()
        y.register_hook(lambda grad: grad * 3)
        y.sum().backward()
        return x.grad

    assert_same(gradient, torch.randn(3, requires_grad=True))
    y = torch.ones(2, device="opwright", requires_grad=True) * 2
    y.register_hook(lambda grad: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        y.sum().backward()


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_checkpointing_draws_the_same_dropout_again(use_reentrant):
    model, x = moved((mlp(nn.Dropout()), torch.randn(50, 4, requires_grad=True)))

    def gradient(run):
        torch.manual_seed(1)
        x.grad = None
        run(x).sum().backward()
        return x.grad.cpu()

    checkpointed = functools.partial(checkpoint, model, use_reentrant=use_reentrant)
    torch.testing.assert_close(gradient(checkpointed), gradient(model))


def test_writes_through_views_reach_values_and_gradients():
    def written(x):
        y = x * 2
        y.t()[1:, ::2].mul_(3)
        y.view(-1)[::5] += 1
        y[0].unsqueeze_(0).clamp_(min=0)
        y.diagonal().zero_()
        return y, torch.autograd.grad(y.square().sum(), x)

    assert_same(written, torch.randn(4, 3, requires_grad=True))


def test_a_model_is_evaluated_in_inference_mode_and_then_trains():
    def evaluate_and_train(model, x):
        with torch.inference_mode():
            y, view = model(x), x[1:].t()
            view.mul_(2)
        assert y.is_inference() and y[0].is_inference() and not view.is_inference()
        model(x).sum().backward()
        return y, x, model[0].weight.grad

    assert_same(evaluate_and_train, mlp(), torch.randn(3, 4))


def test_forward_mode_and_second_derivatives():
    def derivatives(x, tangent):
        with forward_ad.dual_level():
            forward = forward_ad.unpack_dual(forward_ad.make_dual(x, tangent).sin() * x).tangent
        (first,) = torch.autograd.grad(x.pow(3).sum(), x, create_graph=True)
        return forward, torch.autograd.grad(first.sum(), x)

    assert_same(derivatives, torch.randn(3, requires_grad=True), torch.randn(3))


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN, nn.LSTMCell, nn.GRUCell])
def test_recurrent_layers(kind):
    def gradients(layer, x):
        layer(x)[0].square().sum().backward()
        return [p.grad for p in layer.parameters()]

    assert_same(gradients, kind(3, 4), torch.randn(5, 3))


def test_packed_sequences():
    def gradients(lstm, x):
        packed = nn.utils.rnn.pack_padded_sequence(x, [2, 4, 1], enforce_sorted=False)
        padded, _ = nn.utils.rnn.pad_packed_sequence(lstm(packed)[0])
        return padded, torch.autograd.grad(padded.square().sum(), [x, lstm.weight_hh_l0])

    x = torch.randn(4, 3, 2, requires_grad=True)
    assert_same(gradients, nn.LSTM(2, 3), x, fallbacks=["aten::_pack_padded_sequence"])


def test_the_gradient_of_an_lstm_has_the_dropout_of_its_forward_call():
    lstm = moved(nn.LSTM(2, 3, num_layers=2, dropout=0.5).double())

    def seeded(x):
        torch.manual_seed(1)
        return lstm(x)[0].sum()

    x, step = moved((torch.randn(4, 2, 2).double().requires_grad_(), torch.randn(4, 2, 2).double()))
    slope = (seeded(x + 1e-6 * step) - seeded(x - 1e-6 * step)) / 2e-6
    gradient = torch.autograd.grad(seeded(x), x)[0]
    torch.testing.assert_close((gradient * step).sum().item(), slope.item(), rtol=1e-5, atol=0)


def test_seeds_and_generators():
    def draw(**options):
        return torch.randn(4, device="opwright", **options).tolist()

    torch.manual_seed(5)
    state, first, second = torch.opwright.get_rng_state(), draw(), draw()
    assert first != second
    torch.opwright.set_rng_state(state)
    own = torch.Generator("opwright").manual_seed(5)
    assert [draw(generator=own), draw(), draw()] == [first, first, second]
    with pytest.raises(RuntimeError, match="generator"):
        draw(generator=torch.Generator())


def test_a_random_fallback_follows_the_seed_of_the_device():
    def draw(seed):
        torch.opwright.manual_seed(seed)
        with opwright.on_host("aten::uniform_"):
            return torch.empty(4, device="opwright").uniform_().tolist()

    state = torch.get_rng_state()
    assert draw(1) == draw(1) != draw(2)
    assert len({tuple(draw(seed)) for seed in range(100)}) == 100
    assert torch.equal(torch.get_rng_state(), state)


def test_autocast_follows_the_policies():
    x = torch.randn(4, 4, device="opwright")
    with torch.autocast("opwright", torch.bfloat16):
        low = x @ x
        assert (low.dtype, low.softmax(0).dtype, low.exp().dtype) == (
            torch.bfloat16,
            *[x.dtype] * 2,
        )
    torch.testing.assert_close(low.cpu(), x.cpu().bfloat16() @ x.cpu().bfloat16())
    with torch.autocast("opwright", enabled=False):
        assert (x @ x).dtype == torch.float32


def test_a_recurrent_layer_under_autocast():
    linear, gru, x = moved((nn.Linear(2, 3), nn.GRU(3, 4), torch.randn(5, 2)))
    with torch.autocast("opwright", torch.bfloat16):
        low = gru(linear(x))[0]
    low.sum().backward()
    assert (low.dtype, gru.weight_hh_l0.grad.dtype) == (torch.bfloat16, torch.float32)
    torch.testing.assert_close(low.float().cpu(), gru(linear(x))[0].cpu(), rtol=0, atol=2e-2)


def test_a_grad_scaler_skips_the_step_that_overflows():
    model, x = moved((mlp(), torch.randn(5, 4)))
    optimizer = SGD(model.parameters(), lr=0.1)
    scaler = torch.amp.GradScaler("opwright", init_scale=2.0**30, backoff_factor=2.0**-25)
    changes = []
    for _ in range(2):
        before = model[0].weight.cpu()
        optimizer.zero_grad()
        with torch.autocast("opwright", torch.float16):
            scaler.scale(model(x).square().mean()).backward()
        scaler.step(optimizer)
        scaler.update()
        changes.append(not torch.equal(before, model[0].weight.cpu()))
    assert (changes, scaler.get_scale(), opwright.report().fallbacks) == ([False, True], 32, {})


def test_the_default_dtype_holds_when_the_graph_runs_later():
    torch.set_default_dtype(torch.float64)
    try:
        thirds = torch.arange(3, device="opwright") / 3
    finally:
        torch.set_default_dtype(torch.float32)
    torch.testing.assert_close(thirds.cpu(), torch.arange(3.0).double() / 3, rtol=1e-15, atol=0)


def test_a_tensor_subclass_keeps_its_type_and_its_fields():
    class Image(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            result = super().__torch_function__(function, types, args, kwargs)
            if isinstance(result, cls) and isinstance(args[0], cls):
                vars(result).update(vars(args[0]))
            return result

    image = torch.randn(5, 4).as_subclass(Image)
    image.label = "cat"
    model = mlp()
    result = moved(model)(image.to("opwright"))
    assert (type(result), result.label, result.device.type) == (Image, "cat", "opwright")
    torch.testing.assert_close(result.cpu(), model(image))


@pytest.mark.policy("always")
def test_ctc_with_other_lengths_compiles_nothing():
    def loss_and_gradient(logits, targets, lengths):
        lengths = [torch.tensor(each) for each in lengths]
        loss = torch.nn.functional.ctc_loss(logits.log_softmax(-1), targets.cpu(), *lengths)
        return loss, torch.autograd.grad(loss, logits)

    logits, targets = torch.randn(9, 2, 5, requires_grad=True), torch.randint(1, 5, (2, 4))
    assert_same(loss_and_gradient, logits, targets, ([9, 7], [4, 2]))
    opwright.reset_report()
    assert_same(loss_and_gradient, logits, targets, ([6, 8], [1, 3]))
    assert opwright.report().compiles == 0


def test_torch_func_sees_through_a_recurrent_layer():
    def slopes(layer, x):
        return torch.func.grad(lambda x: layer(x)[0].square().sum())(x)

    assert_same(slopes, torch.nn.RNN(3, 4), torch.randn(2, 1, 3))
