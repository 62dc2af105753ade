"""What `opwright export` writes runs in JAX, by its manifest alone, and gives PyTorch's outputs."""

import json

import pytest
import torch
from cases import CASES, Case
from command import RUN, assert_close, opwright, save
from models import MODELS
from safetensors.torch import load_file, save_file
from torch import nn

EXPORT = ("export", "model.pt2", "--output", "module")


def export(folder, *options):
    result = opwright(folder, *EXPORT, "--input", "in.safetensors", *options)
    assert result.returncode == 0, result.stderr
    assert 'call_target_name = "opwright' not in module(folder)
    return json.loads((folder / "module/manifest.json").read_text())


def module(folder):
    return (folder / "module/model.mlir").read_text()


def refusal(folder):
    result = opwright(folder, *EXPORT)
    assert result.returncode == 1, result.stdout + result.stderr
    assert not (folder / "module").exists()
    return result.stderr


def saved(folder, model, *args):
    case = Case(model, args)
    with torch.no_grad():
        save(folder, case, case.export())
    return case


class Applying(nn.Module):
    """Calls a function with itself, and so with its buffers."""

    def __init__(self, function, **buffers):
        super().__init__()
        self.function = function
        for name, value in buffers.items():
            self.register_buffer(name, value)

    def forward(self, x):
        return self.function(self, x)


NEEDS_THE_HOST = {"mask_selection": "aten::index.Tensor", "item": "aten::item"}
QUICK = {
    "buffers",
    "channels_last",
    "cond_false",
    "cond_on_a_size",
    "cond_true",
    "dynamic_integer",
    "infinite_scalars",
    "nested_outputs",
    "scan",
    "strided_inputs",
    "tied_weights",
    "vmap_nested",
    "while_loop",
    "while_loop_of_no_turns",
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in QUICK else pytest.mark.slow)
        for name in CASES
        if name not in NEEDS_THE_HOST
    ],
)
def test_case(name, tmp_path, jax):
    case = CASES[name]()
    save(tmp_path, case, case.export())
    export(tmp_path)
    assert_close(jax(tmp_path), case.expected(), case.tolerance)


def small_resnet18():
    import timm

    net = timm.create_model("resnet18", channels=(4, 8, 8, 16), num_classes=5, zero_init_last=False)
    return Case(net.eval(), (torch.randn(2, 3, 32, 32),))


def small_distilbert():
    from transformers import DistilBertConfig, DistilBertModel

    config = DistilBertConfig(vocab_size=50, dim=16, n_layers=2, n_heads=2, hidden_dim=32)
    mask = torch.tensor([[1] * 7, [1] * 4 + [0] * 3])
    inputs = {"input_ids": torch.randint(50, (2, 7)), "attention_mask": mask}
    return Case(DistilBertModel(config).eval(), (), inputs)


@pytest.mark.parametrize(
    "build",
    [
        small_resnet18,
        small_distilbert,
        pytest.param(MODELS["pretrained_resnet18"], marks=pytest.mark.slow),
        pytest.param(MODELS["pretrained_distilbert"], marks=pytest.mark.slow),
    ],
)
def test_model(build, tmp_path, jax):
    case = build()
    save(tmp_path, case, case.export())
    manifest = export(tmp_path)
    assert_close(jax(tmp_path), case.expected(), case.tolerance)

    weights, own = load_file(tmp_path / "module/weights.safetensors"), case.model.state_dict()
    assert {each["name"] for each in manifest["arguments"] if each["kind"] == "weight"} == {
        *weights
    }
    assert all(torch.equal(weights[name], own[name]) for name, _ in case.model.named_parameters())
    # pytest keeps its last folders, and these files are large.
    (tmp_path / "model.pt2").unlink()
    (tmp_path / "module/weights.safetensors").unlink()


def test_a_module_for_an_accelerator_is_plain_stablehlo_too(tmp_path, jax):
    case = CASES["plain"]()
    save(tmp_path, case, case.export())
    assert export(tmp_path, "--target", "accelerator")["target"] == "accelerator"
    assert_close(jax(tmp_path), case.expected(), case.tolerance)


def test_arithmetic_stays_as_written(tmp_path, jax):
    model = Applying(lambda _, x: (x * x - x.flip(0), (1 - x) + 1e-9, x / 3))
    case = saved(tmp_path, model, torch.rand(64) + 0.5)
    export(tmp_path)
    assert_close(jax(tmp_path), case.expected(), 0)


@pytest.mark.parametrize("is_decomposed", [False, True])
@pytest.mark.parametrize("name", ["training", "mutation"])
def test_a_written_buffer_is_a_result_for_the_next_call(name, is_decomposed, tmp_path, jax):
    case = CASES[name]()
    save(tmp_path, case, case.export().run_decompositions() if is_decomposed else case.export())
    written = {each["name"] for each in export(tmp_path)["results"] if each["kind"] == "weight"}
    assert written == dict(case.model.named_buffers()).keys()
    case.expected()
    assert_close(jax(tmp_path, times=2), case.expected(), case.tolerance)


def test_regions_nest_and_write_to_buffers(tmp_path, jax):
    def function(self, x):
        def count(y):
            self.odd[1:].add_(y[1:])
            return y * 3

        def body(i, y):
            self.total.add_(y)
            return i + 1, torch.cond(i % 2 == 1, count, lambda y: y - self.total, (y,))

        _, y = torch.while_loop(lambda i, y: i < 5, body, (torch.tensor(0), x))
        return y, self.total + 0, self.odd + 0

    model = Applying(function, total=torch.zeros(3), odd=torch.ones(3))
    case = saved(tmp_path, model, torch.randn(3))
    export(tmp_path)
    assert [module(tmp_path).count(f'"stablehlo.{op}"') for op in ("while", "if")] == [1, 1]
    case.expected()
    assert_close(jax(tmp_path, times=2), case.expected(), case.tolerance)


def test_a_loop_on_a_python_integer_is_written_out(tmp_path, jax):
    def function(_, x):
        _, total = torch.while_loop(lambda i, n: i < 4, lambda i, n: (i + 1, n + i), (0, 0))
        return x * total

    case = saved(tmp_path, Applying(function), torch.randn(3))
    export(tmp_path)
    assert_close(jax(tmp_path), case.expected(), case.tolerance)


def test_the_first_check_that_fails_is_explained_and_ends_its_loop(tmp_path, jax):
    def function(self, x):
        def body(at):
            return (self.successor.index_select(0, at),)

        (last,) = torch.while_loop(lambda at: at.sum() != 2, body, (x[:1].clone(),))

        def looked_up(x):
            return nn.functional.embedding(x[1:], self.table)

        return last, torch.cond(x[0] > 0, looked_up, lambda x: torch.ones(1, 2), (x,))

    model = Applying(function, successor=torch.tensor([1, 2, 0, 9]), table=torch.randn(4, 2))
    case = saved(tmp_path, model, torch.tensor([1, 3]))
    export(tmp_path)

    def on(*x):
        save_file({"x": torch.tensor(x)}, tmp_path / "in.safetensors")
        case.other_args = (torch.tensor(x),)
        return jax(tmp_path)

    assert_close(on(1, 3), case.expected(), 0)
    # The branch that would fail is not taken.
    assert_close(on(0, 77), case.expected(), 0)
    with pytest.raises(ValueError, match=r"aten::embedding: .*77.*\n.*test_modules.py:\d+"):
        on(1, 77)
    with pytest.raises(ValueError, match=r"aten::index_select: .*\b9\b"):
        on(3, 77)


def test_a_seed_gives_the_numbers_that_a_run_draws(tmp_path, jax):
    def function(_, x):
        def body(i, y):
            drawn = torch.cond(i == 1, torch.rand_like, torch.zeros_like, (y,))
            return i + 1, y.roll(1) + torch.rand_like(y) + drawn

        _, y = torch.while_loop(lambda i, y: i < 3, body, (torch.tensor(0), torch.rand_like(x)))
        return y, nn.functional.dropout(x)

    saved(tmp_path, Applying(function), torch.ones(32))
    assert [each["kind"] for each in export(tmp_path)["arguments"]].count("seed") == 1
    outputs = []
    for seed in (0, 2**64 - 1):
        assert opwright(tmp_path, *RUN, "--seed", str(seed)).returncode == 0
        outputs.append(load_file(tmp_path / "out.safetensors"))
        assert_close(jax(tmp_path, seed=seed), outputs[-1], 0)
    assert not any(torch.equal(outputs[0][name], outputs[1][name]) for name in outputs[0])


def test_no_two_arguments_have_one_name(tmp_path, jax):
    model = Applying(lambda self, x: x + self.x + self.seed + torch.rand(2) * 0)
    model.x, model.seed = nn.Parameter(torch.randn(2)), nn.Parameter(torch.randn(2))
    case = saved(tmp_path, model, torch.randn(2))
    names = [each["name"] for each in export(tmp_path)["arguments"]]
    assert names[:4] == ["x", "x_", "seed", "seed_"]
    assert_close(jax(tmp_path), case.expected(), case.tolerance)


def test_a_weight_may_have_the_name_of_the_header(tmp_path, jax):
    model = Applying(lambda self, x: x + self.__metadata__, __metadata__=torch.randn(2))
    case = saved(tmp_path, model, torch.randn(2))
    export(tmp_path)
    assert_close(jax(tmp_path), case.expected(), case.tolerance)


@pytest.mark.parametrize("wrong", [torch.ones(2, 3).int(), torch.ones(3, 2)])
def test_the_example_refuses_an_input_that_has_only_the_right_bytes(wrong, tmp_path, jax):
    saved(tmp_path, Applying(lambda _, x: x * 2), torch.ones(2, 3))
    export(tmp_path)
    save_file({"x": wrong}, tmp_path / "in.safetensors")
    with pytest.raises(ValueError, match="but the module takes"):
        jax(tmp_path)


@pytest.mark.parametrize(("name", "op"), NEEDS_THE_HOST.items())
def test_an_op_that_needs_the_host_is_refused_by_name(name, op, tmp_path):
    case = CASES[name]()
    save(tmp_path, case, case.export())
    message = refusal(tmp_path)
    assert f"{op} needs the host" in message
    assert "cases.py:" in message


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (
            lambda _, x: torch.cond(x.sum() > 0, lambda x: x[:2] * 2, lambda x: x * 2, (x,)),
            "the two branches give (f32[2]) and (f32[3])",
        ),
        (
            lambda _, x: torch.while_loop(lambda i: x.sum() > i, lambda i: (i + 1,), (0,)),
            "A Python number that depends on a tensor's value",
        ),
    ],
)
def test_what_a_region_cannot_hand_on_is_refused(function, words, tmp_path):
    saved(tmp_path, Applying(function), torch.ones(3))
    assert words in refusal(tmp_path)
