"""Builds the Python packages of outside crates, as maturin lays them out, in the tests' profile."""

import functools
import json
import os
import shutil
import subprocess
import sys

from scripts import ROOT


@functools.cache
def _extension(package, *options):
    command = ["cargo", "build", "--lib", "--message-format=json", f"--package={package}", *options]
    environment = os.environ | {"PYO3_PYTHON": sys.executable}
    lines = subprocess.check_output(command, cwd=ROOT, env=environment).splitlines()
    files = (name for line in lines for name in json.loads(line).get("filenames", []))
    return next(name for name in files if name.endswith(f"lib{package.replace('-', '_')}.so"))


def with_mylib(folder):
    """Puts the package of examples/custom-ops beside a script in `folder`."""
    shutil.copytree(ROOT / "examples/custom-ops/python", folder, dirs_exist_ok=True)
    (folder / "mylib_core/_core.abi3.so").symlink_to(_extension("custom-ops", "--features=python"))
    return folder


def with_faulty(folder):
    """The same for `faulty._core`, which is tests/faulty-device."""
    (folder / "faulty").mkdir()
    (folder / "faulty/_core.abi3.so").symlink_to(_extension("faulty-device"))
    return folder
