"""opwright's compiled core. It is a package apart, so that the command needs no PyTorch.

Nothing in it is public: use `opwright`.
"""

import os
import signal
import sys
from importlib import metadata
from pathlib import Path

from . import _native

__all__: list[str] = []


def installed_plugin() -> Path | None:
    """OpenXLA's CPU plugin, if pip has installed it."""
    try:
        package = metadata.distribution("xla-cpu-pjrt")
    except metadata.PackageNotFoundError:
        return None
    return Path(str(package.locate_file("xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so")))


def main() -> int:
    """The `opwright` command."""
    # Python's own handler would wait until the command had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if not os.environ.get("OPWRIGHT_PJRT_PLUGIN") and (plugin := installed_plugin()):
        os.environ["OPWRIGHT_PJRT_PLUGIN"] = str(plugin)
    return _native.run_command(["opwright", *sys.argv[1:]])
