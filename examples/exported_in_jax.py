"""Calls what `opwright export` wrote from JAX, with neither opwright nor PyTorch.

python exported_in_jax.py FOLDER IN.safetensors OUT.safetensors
"""

import json
import sys
from pathlib import Path
from typing import Any

import jax
import jax.extend.backend
import numpy as np
from safetensors.numpy import load_file, save_file

jax.config.update("jax_enable_x64", True)


def checked(value: Any, argument: dict[str, Any]) -> Any:
    """XLA compares only the number of bytes, and would read these as the argument's."""
    given, expected = (str(value.dtype), list(value.shape)), (argument["dtype"], argument["shape"])
    if given != expected:
        raise ValueError(f"{argument['name']} is {given}, but the module takes {expected}")
    return value


class Exported:
    def __init__(self, folder: Path) -> None:
        self.manifest = json.loads((folder / "manifest.json").read_text())
        self.weights = jax.device_put(load_file(folder / "weights.safetensors"))
        options = jax.extend.backend.get_compile_options(
            num_replicas=1, num_partitions=1, env_options_overrides=self.manifest["xla_options"]
        )
        module, backend = (folder / "model.mlir").read_text(), jax.extend.backend.get_backend()
        self.main = backend.compile_and_load(module, backend.devices()[:1], options)

    def __call__(self, inputs: dict[str, Any], seed: int = 0) -> dict[str, Any]:
        sources = {"input": inputs, "weight": self.weights}
        arguments = [
            np.uint64(seed).view(np.int64)
            if each["kind"] == "seed"
            else checked(sources[each["kind"]][each["name"]], each)
            for each in self.manifest["arguments"]
        ]
        values = self.main.execute(jax.device_put(arguments))

        results: dict[str, dict[str, Any]] = {"output": {}, "weight": {}, "check": {}}
        for each, value in zip(self.manifest["results"], values, strict=True):
            results[each["kind"]][each["name"]] = value
        for number, witness in map(np.asarray, results["check"].values()):
            if number != 0:
                check = self.manifest["checks"][number - 1]
                message = check["message"].replace("{}", str(witness), 1)
                raise ValueError(f"{check['op']}: {message}\n  called from {check['called_from']}")
        self.weights |= results["weight"]
        return {name: np.asarray(value) for name, value in results["output"].items()}


if __name__ == "__main__":
    folder, inputs, outputs = map(Path, sys.argv[1:])
    save_file(Exported(folder)(load_file(inputs)), outputs)
