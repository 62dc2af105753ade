"""Trainer and accelerate on several processes, under each launcher, over gloo on loopback."""

import socket
from pathlib import Path

import pytest
from scripts import output_of, python, script

RANKS = Path(__file__).with_name("huggingface_ranks.py")
TORCHRUN = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node"

# A resumed run is exact only if each step runs on the same side as in the first run.
pytestmark = pytest.mark.policy("never")


def finished(*command, **environment):
    return output_of(*command, GLOO_SOCKET_IFNAME="lo", **environment).count("finished")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_trainer_under_torchrun_with_and_without_enable(tmp_path):
    checks = "refuse_copies,trainer,trainer_resumes"
    assert finished(*TORCHRUN.split(), 2, RANKS, checks, tmp_path) == 2


def test_accelerate_under_the_launcher_for_notebooks(tmp_path):
    assert finished(RANKS, "accelerate,accelerate_resumes_in_bf16", tmp_path, free_port()) == 2


@pytest.mark.slow
def test_a_notebook_that_has_computed_on_the_device_is_told_why_it_cannot_launch(tmp_path):
    code = f"""
        import opwright, torch
        from accelerate import Accelerator, notebook_launcher

        def train():
            print(Accelerator().prepare(torch.nn.Linear(2, 2)).module.weight)

        opwright.huggingface.enable()
        torch.ones(2, device="opwright").sum().item()
        notebook_launcher(train, num_processes=2, use_port="{free_port()}")
    """
    result = python(script(tmp_path, code), GLOO_SOCKET_IFNAME="lo")
    errors = [line for line in result.stderr.splitlines() if "RuntimeError: " in line]
    assert result.returncode != 0 and "fork" in errors[-1]


@pytest.mark.slow
def test_accelerate_launch_with_the_device_named_only_by_a_variable(tmp_path):
    launch = "-m accelerate.commands.launch --multi_gpu --num_processes 3"
    address = ["--main_process_ip", "127.0.0.1", "--main_process_port", free_port()]
    command = [*launch.split(), *address, RANKS, "trainer,accelerate,accelerate_shards", tmp_path]
    assert finished(*command, ACCELERATE_TORCH_DEVICE="opwright") == 3


@pytest.mark.slow
def test_t5_with_adapters_on_eight_processes(tmp_path):
    assert finished(*TORCHRUN.split(), 8, RANKS, "pretrained_t5", tmp_path) == 8
