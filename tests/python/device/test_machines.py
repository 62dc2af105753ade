"""Two machines of two ranks each, as network namespaces that the test makes."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from scripts import ROOT, script
from torch import nn
from torch.distributed.checkpoint.format_utils import dcp_to_torch_save

# Everything within ends with it, and nothing can reach the outside.
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--mount",
    "--net",
    "--pid",
    "--kill-child",
    "--mount-proc",
]
NETWORK = """
mount -t tmpfs none /run
for node in 0 1; do ip netns add node$node; done
ip link add eth0 netns node0 type veth peer name eth0 netns node1
for node in 0 1; do
    ip -n node$node address add 192.0.2.1$node/24 dev eth0
    ip -n node$node link set eth0 up
    ip -n node$node link set lo up
done
"""
# The manual's example, in which the last rank dies during its fourth backward pass.
FAULTY_EXAMPLE = """
    import itertools, os, runpy, signal, torch

    def die(*_):
        if os.environ["RANK"] == "3" and next(passes) == 4 and "DIES" in os.environ:
            os.kill(os.getpid(), signal.SIGKILL)

    def watch(module, _, output):
        if isinstance(module, torch.nn.Tanh):
            output.register_hook(die)

    # torchrun would stop the other ranks before they could raise.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    passes = itertools.count(1)
    torch.nn.modules.module.register_module_forward_hook(watch)
    try:
        runpy.run_path({example!r})
    except RuntimeError as error:
        print(f"Rank {{os.environ['RANK']}} raised")
        raise
"""


def run_on_two_machines(folder, settings=""):
    """Runs the manual's command on each, and gives all that they printed."""
    manual = (ROOT / "docs/distributed.md").read_text()
    (command,) = re.findall(r"```text\n(.*?--nnodes.*?)```", manual, re.DOTALL)
    faulty = script(folder, FAULTY_EXAMPLE.format(example=str(ROOT / "examples/resumable.py")))
    (folder / "node.sh").write_text(command.replace("examples/resumable.py", faulty.name))
    launch = f"""
        export PATH={Path(sys.executable).parent}:$PATH FIRST=192.0.2.10 {settings}
        for node in 0 1; do NODE=$node ip netns exec node$node bash node.sh & done
        wait
    """
    command = [*ISOLATED, "bash", "-ec", NETWORK + launch]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    return result.stdout + result.stderr


def weights_of_one_process():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 2))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for step in range(1, 7):
        batch = torch.randn(4, 8, 4, generator=torch.Generator().manual_seed(step))
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    return dict(model.state_dict())


def test_a_job_that_lost_a_rank_resumes_to_the_weights_of_one_process(tmp_path):
    if not shutil.which("ip") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("It needs iproute2, and the right to make namespaces.")
    output = run_on_two_machines(tmp_path, "DIES=1")
    assert sorted(re.findall(r"Rank (\d) raised", output)) == ["0", "1", "2"], output

    output = run_on_two_machines(tmp_path)
    reports = re.findall(r"Rank \d ran steps 4 to 6\. (\d+) runs? .* and (\d+) on XLA", output)
    assert len(reports) == output.count("No op ran on the host") == 4, output
    assert all(int(interpreted) + int(compiled) for interpreted, compiled in reports)
    dcp_to_torch_save(tmp_path / "checkpoints/6", tmp_path / "last.pt")
    torch.testing.assert_close(torch.load(tmp_path / "last.pt")["model"], weights_of_one_process())
