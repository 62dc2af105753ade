"""Makes examples/: LeNet-5 as an archive, an input for it, and PyTorch's output for that input.

It also makes the archive that the tests of examples/custom-ops run.
"""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F

ROOT = Path(__file__).resolve().parent.parent


class LeNet(nn.Module):
    """LeNet-5 for 28x28 images, with random weights. It gives each digit's probability."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, 6, 5), nn.Conv2d(6, 16, 5)
        self.fc1, self.fc2, self.fc3 = nn.Linear(256, 120), nn.Linear(120, 84), nn.Linear(84, 10)
        # Under PyTorch's default, the biases drown the image and every output is near 0.1.
        for layer in (self.conv1, self.conv2, self.fc1, self.fc2, self.fc3):
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        x = F.max_pool2d(F.relu(self.conv1(images)), 2)
        x = F.max_pool2d(F.relu(self.conv2(x)), 2)
        x = F.relu(self.fc1(x.flatten(1)))
        x = F.relu(self.fc2(x))
        return F.softmax(self.fc3(x), dim=1)


@torch.library.custom_op("mylib::feed_forward", mutates_args=())
def feed_forward(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return F.linear(x, weight).relu().square()


feed_forward.register_fake(lambda x, weight: F.linear(x, weight))


class FeedForward(nn.Module):
    """It takes no input, so that its test needs no other file."""

    def __init__(self) -> None:
        super().__init__()
        self.x = nn.Parameter(torch.tensor([1.0, 2.0]))
        self.weight = nn.Parameter(torch.tensor([[1.0, 1.0], [-1.0, 0.0], [2.0, -3.0]]))

    def forward(self) -> object:
        return feed_forward(self.x, self.weight)


def drop_machine_paths(program: torch.export.ExportedProgram) -> None:
    """Keeps only this file's frames in each stack trace, under its path within the project."""
    for node in program.graph.nodes:
        frames = [
            line for line in node.meta.get("stack_trace", "").splitlines() if __file__ in line
        ]
        trace = "\n".join(frames).replace(__file__, "tools/make_example.py")
        node.meta["stack_trace"] = trace


def main() -> None:
    torch.manual_seed(0)
    model, images = LeNet().eval(), torch.randn(2, 1, 28, 28)
    batch = torch.export.Dim("batch", max=1024)
    program = torch.export.export(model, (images,), dynamic_shapes=({0: batch},))
    drop_machine_paths(program)

    examples = ROOT / "examples"
    torch.export.save(program, examples / "lenet.pt2")
    save_file({"images": images}, examples / "lenet.in.safetensors")
    save_file({"output_0": model(images).detach()}, examples / "lenet.expected.safetensors")

    program = torch.export.export(FeedForward(), ())
    drop_machine_paths(program)
    torch.export.save(program, examples / "custom-ops" / "tests" / "feed_forward.pt2")


if __name__ == "__main__":
    main()
