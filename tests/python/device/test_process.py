"""A process's start and end, its memory, and its settings."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import opwright
import pytest
from scripts import ROOT, output_of, python, script


@pytest.mark.policy("always", "never")
def test_exit_with_work_in_flight(tmp_path):
    code = """
        import torch, opwright
        x = torch.nn.Parameter(torch.ones(1500, 1500, device="opwright"))
        optimizer = torch.optim.SGD([x])
        for _ in range(3):
            (x @ x).mean().backward()
            optimizer.step()
    """
    result = python(script(tmp_path, code))
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.policy("always", "never")
def test_ctrl_c_is_a_keyboard_interrupt(tmp_path):
    code = """
        import signal, torch, opwright
        # A job that a shell starts in the background ignores the signal.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = torch.eye(300, device="opwright")
        try:
            print("looping", flush=True)
            while True:
                x = (x @ x)[torch.arange(300)]
                opwright.sync()
        except KeyboardInterrupt:
            print(x.sum().item())
    """
    with subprocess.Popen([sys.executable, script(tmp_path, code)], stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"looping\n"
        run.send_signal(signal.SIGINT)
        try:
            assert (run.communicate(timeout=120)[0], run.returncode) == (b"300.0\n", 0)
        finally:
            run.kill()


@pytest.mark.policy("always", "never")
def test_memory_is_flat_with_an_optimizer_and_bounded_with_no_read(tmp_path):
    code = """
        import torch, opwright

        def peak():
            # `ru_maxrss` would start at the size of the process that started this one.
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10

        def growth(step, first, more):
            peaks = []
            for count in first, more:
                for _ in range(count):
                    step()
                peaks.append(peak())
            return peaks[1] - peaks[0]

        model = torch.nn.Linear(1024, 1024).to("opwright")
        optimizer = torch.optim.AdamW(model.parameters())
        total = torch.zeros(256, 256, device="opwright")

        def train():
            optimizer.zero_grad()
            model(torch.randn(4, 1024).to("opwright")).square().mean().backward()
            optimizer.step()

        def accumulate():
            total.add_(torch.ones(256, 256).to("opwright"))

        print(growth(train, 20, 200), growth(accumulate, 3000, 6000))
    """
    # A leak of one tensor in each step would be 800 MB and 1,500 MB.
    training, accumulating = map(int, output_of(script(tmp_path, code)).split())
    assert training < 50 and accumulating < 400


@pytest.mark.policy("always", "auto")
def test_the_dump_has_each_op_with_its_line_and_the_donation(tmp_path):
    folder = tmp_path / 'a "quoted" name'
    folder.mkdir()
    code = """import torch, opwright
x = torch.ones(3).to("opwright")
x.sin_()
opwright.sync()
"""
    output_of(script(folder, code), OPWRIGHT_DUMP=tmp_path / "graphs")
    (graph,) = (path.read_text() for path in (tmp_path / "graphs").iterdir())
    assert f'loc("aten::sin"("{tmp_path}/a \\22quoted\\22 name/script.py:3"))' in graph
    assert "tf.aliasing_output" in graph


def test_a_damaged_bridge_is_not_loaded_and_a_missing_compiler_is_named(tmp_path):
    shutil.copytree(opwright._bridge._native.cache_dir() / "bridge", tmp_path / "bridge")
    settings = {"OPWRIGHT_CACHE_DIR": tmp_path, "CXX": "no-such-compiler"}
    output_of("-c", "import opwright", **settings)
    for library in tmp_path.glob("bridge/*/bridge.so"):
        os.truncate(library, 1000)
    result = python("-c", "import opwright", **settings)
    assert result.returncode == 1 and "Install a compiler" in result.stderr


def test_another_pytorch_is_refused():
    result = python("-c", "import torch; torch.__version__ = '2.3.0'; import opwright")
    assert "needs PyTorch 2.15 or 2.16, but this is 2.3.0" in result.stderr


@pytest.mark.parametrize(("model", "status"), [("lenet.pt2", 0), ("absent.pt2", 1)])
def test_the_package_has_the_command(tmp_path, model, status):
    command = [Path(sys.executable).with_name("opwright"), "run", ROOT / "examples" / model]
    files = ["--input", ROOT / "examples/lenet.in.safetensors", "--output", tmp_path / "out"]
    environment = os.environ | {"OPWRIGHT_CACHE_DIR": str(tmp_path)}
    result = subprocess.run([*command, *files], env=environment, capture_output=True, text=True)
    assert (result.returncode, (tmp_path / "out").exists()) == (status, status == 0)
    assert "ownload" not in result.stderr
