"""opwright's compiled core. It is a package apart, so that the command needs no PyTorch.

Nothing in it is public: use `opwright`.
"""

import os
import signal
import sys
from importlib import metadata
from pathlib import Path
from types import ModuleType

from . import _native

__all__: list[str] = []


def installed_plugin() -> Path | None:
    """OpenXLA's CPU plugin, if pip has installed it."""
    try:
        package = metadata.distribution("xla-cpu-pjrt")
    except metadata.PackageNotFoundError:
        return None
    return Path(str(package.locate_file("xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so")))


def _direct_url() -> str | None:
    try:
        return metadata.distribution("opwright").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None


def main(core: ModuleType = _native) -> int:
    """The `opwright` command, or that of an outside crate's core."""
    # Python's own handler would wait until the command had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if not os.environ.get("OPWRIGHT_PJRT_PLUGIN") and (plugin := installed_plugin()):
        os.environ["OPWRIGHT_PJRT_PLUGIN"] = str(plugin)
    name = "opwright" if core is _native else sys.argv[0]
    return int(core.run_command([name, *sys.argv[1:]], _direct_url()))
