"""The ways to run a workload's step. Each takes inputs on the CPU and gives its result there, when
all of the step's work has ended."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from workloads import Workload, optimizer, train_step

Run = Callable[[tuple[Tensor, ...]], Tensor]


def on_device(
    workload: Workload,
    device: str | torch.device,
    backend: str | None = None,
    finish: Callable[[], object] = lambda: None,
) -> Run:
    model = workload.model.to(device)
    descent = optimizer(model) if workload.train else None
    call = torch.compile(model, backend=backend) if backend else model

    def run(inputs: tuple[Tensor, ...]) -> Tensor:
        inputs = tuple(each.to(device) for each in inputs)
        with torch.set_grad_enabled(workload.train):
            result = train_step(call, descent, inputs) if descent else call(*inputs)
        finish()
        return result.cpu()

    return run


def on_opwright(workload: Workload, backend: str | None = None) -> Run:
    import opwright

    return on_device(workload, "opwright", backend, opwright.sync)


def on_pytorch_xla(workload: Workload, backend: str | None = None) -> Run:
    import torch_xla

    return on_device(workload, torch_xla.device(), backend, partial(torch_xla.sync, wait=True))


@contextmanager
def as_onnx(workload: Workload) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        torch.onnx.export(workload.model.eval(), workload.inputs, path, verbose=False)
        yield path


def on_openvino(workload: Workload) -> Run:
    # It reports its use through this package, if it can import that.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    # Left to itself, it computes in bfloat16 where the processor can.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    with as_onnx(workload) as path:
        request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda inputs: torch.from_numpy(request.infer([each.numpy() for each in inputs])[0])


def on_onnx_runtime(workload: Workload) -> Run:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    with as_onnx(workload) as path:
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]

    def run(inputs: tuple[Tensor, ...]) -> Tensor:
        feed = {name: each.numpy() for name, each in zip(names, inputs, strict=True)}
        return torch.from_numpy(session.run(None, feed)[0])

    return run


CONTENDERS: dict[str, Callable[[Workload], Run]] = {
    "eager": partial(on_device, device="cpu"),
    "inductor": partial(on_device, device="cpu", backend="inductor"),
    "onnx": on_onnx_runtime,
    "openvino": on_openvino,
    "xla": on_pytorch_xla,
    "xla-compiled": partial(on_pytorch_xla, backend="openxla"),
    "interpreted": on_opwright,
    "lazy": on_opwright,
    "compiled": partial(on_opwright, backend="opwright"),
}
