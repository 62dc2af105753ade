"""What each contender needs in order to start: its program, its environment and its cache."""

import functools
import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import opwright_core

BENCH = Path(__file__).resolve().parent


class Setups:
    def __init__(self, scratch: Path, xla_environment: Path, stepper: Path | None) -> None:
        self.scratch, self.xla_environment, self.given_stepper = scratch, xla_environment, stepper

    def cache(self, contender: str) -> Path:
        return self.scratch / f"cache-{contender}"

    def command(
        self, contender: str, workload: str, folder: Path
    ) -> tuple[list[str], dict[str, str]]:
        """Its command line, and the variables to set."""
        settings = {
            "OPWRIGHT_CACHE_DIR": str(self.cache(contender)),
            # By default a graph would change sides while it is timed.
            "OPWRIGHT_COMPILE": "never" if contender == "interpreted" else "always",
            "OPWRIGHT_PJRT_PLUGIN": str(opwright_core.installed_plugin()),
        }
        if contender == "archive":
            return [str(self._stepper), str(folder / "model.pt2")], settings
        python = sys.executable
        if contender.startswith("xla"):
            python = str(self._xla_python)
            settings = {"PJRT_DEVICE": "CPU", "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR")}
        return [python, str(BENCH / "worker.py"), contender, workload, str(folder)], settings

    @functools.cached_property
    def _stepper(self) -> Path:
        return self.given_stepper or build_example("timed_steps")

    @functools.cached_property
    def _xla_python(self) -> Path:
        """PyTorch/XLA needs an older PyTorch, and so an environment of its own."""
        python = self.xla_environment / "bin" / "python"
        if not python.exists():
            venv.create(self.xla_environment, with_pip=True)
        install(python, "requirements-xla.txt")
        return python


def build_example(name: str) -> Path:
    command = f"cargo build --release -p opwright --example {name} --message-format=json"
    built = subprocess.run(command.split(), cwd=BENCH, check=True, stdout=subprocess.PIPE)
    messages = map(json.loads, built.stdout.splitlines())
    return Path(next(each["executable"] for each in messages if each.get("executable")))


def install(python: Path | str, requirements: str, *more: str) -> None:
    options = ["--quiet", "--disable-pip-version-check", "--requirement", str(BENCH / requirements)]
    subprocess.run([python, "-m", "pip", "install", *options, *more], check=True)
