"""Code that does not use the device is left alone."""

import fnmatch
import json
import pickle
import re
import threading
from pathlib import Path

import bystanders
import opwright
import pytest
import torch
from scripts import ROOT, output_of, script
from twins import late

PAGE = (ROOT / "docs/process.md").read_text()
# What they raise is their answer. Any other program that raised would prove nothing.
RAISE = {"a_default_stream", "a_pointer_that_is_refused", "an_error_in_a_backward_pass"}


def test_cpu_programs_give_the_same_answers_as_without_opwright(tmp_path):
    def answers(side):
        output_of(bystanders.__file__, side, tmp_path, GLOO_SOCKET_IFNAME="lo")
        return pickle.loads((tmp_path / side).read_bytes())

    expected, actual = answers("without"), answers("with")
    assert {name for name, text in expected.items() if re.match(r"\w+Error: ", text)} <= RAISE
    assert actual["imported"] == expected
    assert actual["used"] == {name: expected[name] for name in bystanders.ALWAYS}
    assert actual["pending"].startswith("IndexError")


def listed(heading, page=PAGE):
    """The names in the first column of the table under a heading."""
    section = page.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall("`(.*?)`", " ".join(re.findall(r"^\| (.*?) \|", section, re.MULTILINE)))


def test_every_patch_and_hook_is_in_the_manual():
    changes = json.loads(output_of(Path(__file__).with_name("changes.py")))
    page = re.sub(rf".*\| On PyTorch (?!{opwright._private.VERSION} )\S+ only.*", "", PAGE)
    for heading, names in changes.items():
        matches = {pattern: fnmatch.filter(names, pattern) for pattern in listed(heading, page)}
        assert [pattern for pattern, found in matches.items() if not found] == []
        assert sorted(name for found in matches.values() for name in found) == names


def test_every_replaced_cpp_function_is_in_the_manual():
    bridge = "".join(path.read_text() for path in opwright._bridge.SOURCES.iterdir())
    replaced = re.findall(r'"_ZN\w*?\d([A-Za-z][A-Za-z_1]+?)(?:C2)?E[vRP]', bridge)
    assert len(replaced) == bridge.count('"_Z')
    assert sorted(replaced) == sorted(name.rpartition("::")[2] for name in listed("In C++"))


def test_the_device_takes_the_place_of_cuda_only_at_its_first_use(tmp_path):
    code = """
        import torch
        from torch._subclasses import FakeTensorMode

        def backward_on_cuda():
            try:
                with FakeTensorMode():
                    (torch.ones(2, device="cuda", requires_grad=True) * 2).sum().backward()
                return "done"
            except RuntimeError as error:
                return str(error).splitlines()[0]

        # Without a GPU it stops later, at the stream that autograd has found.
        print(backward_on_cuda())
        import opwright
        print(backward_on_cuda())
        torch.ones(1, device="opwright")
        print(backward_on_cuda())
    """
    if torch.version.cuda is None:
        pytest.skip("this PyTorch has no CUDA")
    without, imported, used = output_of(script(tmp_path, code)).splitlines()
    assert imported == without
    assert "cannot run on cuda in a process that has used the opwright device" in used


@pytest.mark.parametrize(
    "use",
    [
        "torch.opwright.memory_allocated()",
        "with torch._subclasses.FakeTensorMode(): differentiate('opwright:0')",
    ],
)
def test_the_first_use_may_follow_a_backward_pass_and_need_no_tensor(tmp_path, use):
    code = f"""
        import torch

        def differentiate(device):
            x = torch.ones(2, device=device, requires_grad=True)
            return torch.autograd.grad((x * x).sum(), x)[0]

        differentiate("cpu")
        import opwright
        torch.get_device_module()
        {use}
        print(torch.accelerator.current_accelerator(True))
        print(torch.get_device_module() is torch.opwright)
        print(differentiate("opwright").tolist())
    """
    assert output_of(script(tmp_path, code)) == "opwright\nTrue\n[2.0, 2.0]\n"


@torch.library.custom_op("bystanders::noise", mutates_args=())
def noise(x: torch.Tensor, seed: int | None = None) -> torch.Tensor:
    """Halfway through, another thread draws from the CPU's generator."""
    if seed is not None:
        torch.manual_seed(seed)
        return torch.rand_like(x)
    first = torch.rand_like(x)
    other = threading.Thread(target=lambda: drawn_meanwhile.append(torch.rand(2)))
    other.start()
    other.join()
    return torch.stack([first, torch.nn.functional.dropout(torch.randn_like(x))])


drawn_meanwhile = []


@pytest.mark.filterwarnings("ignore:.*runs on the host")
def test_a_random_fallback_leaves_the_generator_of_the_cpu_to_other_threads():
    def draw(seed):
        torch.opwright.manual_seed(seed)
        return noise(torch.ones(4, device="opwright")).tolist()

    drawn_meanwhile.clear()
    assert draw(1) == draw(1) != draw(2)
    actual = [*drawn_meanwhile, torch.rand(2)]
    torch.manual_seed(0)
    torch.testing.assert_close(actual, [torch.rand(2) for _ in range(4)], rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore:.*runs on the host")
def test_a_fallback_that_seeds_itself_draws_what_it_does_on_the_cpu():
    x = torch.ones(4)
    assert torch.equal(noise(x.to("opwright"), 5).cpu(), noise(x, 5))


def test_the_state_of_the_generator_is_real_under_fake_tensors():
    state = torch.opwright.get_rng_state()
    with torch._subclasses.FakeTensorMode(), torch.random.fork_rng():
        torch.opwright.manual_seed(7)
    assert torch.equal(torch.opwright.get_rng_state(), state)


def test_only_an_optimizer_of_device_tensors_raises_a_pending_error():
    weights = [torch.ones(2, device=each, requires_grad=True) for each in ("cpu", "opwright")]
    weights[1][late(7)]
    torch.optim.SGD(weights[:1]).step()
    with pytest.raises(IndexError):
        torch.optim.SGD(weights).step()
