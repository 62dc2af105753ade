"""Compiles the C++ bridge against the installed PyTorch, once, and loads it."""

import ctypes
import fcntl
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from opwright_core import _native

from . import _private

SOURCES = Path(__file__).parent / "bridge"

# A callback can be called only as long as its object lives.
_callbacks: list[object] = []


@functools.cache
def load() -> ctypes.PyDLL:
    key = hashlib.sha256(repr((_flags(), torch.version.git_version, torch.__version__)).encode())
    for source in sorted(SOURCES.iterdir()):
        key.update(source.read_bytes())
    try:
        return _load_from(_native.cache_dir() / "bridge" / key.hexdigest()[:32])
    except OSError as error:
        print(f"warning: opwright cannot keep its bridge to PyTorch: {error}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            return _load_from(Path(folder))


def connect(core: int) -> None:
    _call("opwright_connect", ctypes.c_void_p(core))


def install(on_first_use: Callable[[], None]) -> None:
    _callbacks.append(ctypes.CFUNCTYPE(None)(on_first_use))
    _call("opwright_install", _callbacks[-1])


def redirect() -> None:
    """Replaces the few C++ functions of PyTorch that bridge.cpp lists."""
    _call("opwright_redirect")


def note_use() -> None:
    """Does what the first device tensor does: the device becomes PyTorch's accelerator."""
    _call("opwright_note_use")


@contextmanager
def hiding_use() -> Iterator[None]:
    """Within this, the tensors that this thread makes leave the accelerator as it is."""
    load().opwright_hide_use(1)
    try:
        yield
    finally:
        load().opwright_hide_use(-1)


def route(op: str, name: str) -> None:
    """Sends `op` to one of the kernels that `route_named` in bridge.cpp lists."""
    _call("opwright_route", op.encode(), name.encode())


def resize(storage: torch.UntypedStorage, size: int) -> None:
    _call(
        "opwright_resize",
        ctypes.c_void_p(_private.implementation_of(storage)),
        ctypes.c_int64(size),
    )


def _call(name: str, *arguments: object) -> None:
    function = getattr(load(), name)
    function.restype = ctypes.c_char_p
    if message := function(*arguments):
        raise RuntimeError(message.decode())


def _load_from(folder: Path) -> ctypes.PyDLL:
    library, checksum = folder / "bridge.so", folder / "bridge.sha256"
    if not _is_intact(library, checksum):
        folder.mkdir(parents=True, exist_ok=True)
        with open(folder / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_intact(library, checksum):
                _compile(folder / "new.so")
                (folder / "new.so").replace(library)
                checksum.write_bytes(_digest(library))
    return ctypes.PyDLL(str(library))


def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).hexdigest().encode()


def _is_intact(library: Path, checksum: Path) -> bool:
    return library.is_file() and checksum.is_file() and checksum.read_bytes() == _digest(library)


def _flags() -> list[str]:
    root = Path(torch.__file__).parent
    return [
        *(
            "-std=c++20",
            "-O2",
            "-shared",
            "-fPIC",
            f"-D_GLIBCXX_USE_CXX11_ABI={_private.CXX11_ABI}",
        ),
        *("-isystem", f"{root}/include", "-isystem", f"{root}/include/torch/csrc/api/include"),
        *(f"-L{root}/lib", "-lc10", "-ltorch_cpu"),
    ]


def _compile(output: Path) -> None:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(compiler[0]):
        raise ImportError(
            f"opwright compiles a small bridge to PyTorch at its first import, but there is no "
            f"`{compiler[0]}`. Install a compiler for C++20, such as g++ 11 or later, or name one "
            f"in CXX."
        )
    print("opwright: compiling the bridge to PyTorch, which is done once", file=sys.stderr)
    command = [*compiler, str(SOURCES / "bridge.cpp"), "-o", str(output), *_flags()]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise ImportError(
            f"`{compiler[0]}` could not compile opwright's bridge to PyTorch. It needs C++20, as "
            f"in g++ 11 or later; CXX names another compiler.\n{result.stderr[:2000]}"
        )
