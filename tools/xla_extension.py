"""Puts together the XLA that the `xla` crate links, keeps it in the cache, and prints its folder.

    export XLA_EXTENSION_DIR=$(python3 tools/xla_extension.py)

XLA's libraries and headers come from TensorFlow's wheel, through pip. Those headers need LLVM's,
which come from the system's package, through apt. Neither is installed, and no root is needed.
If XLA_EXTENSION_DIR is set already, it is printed as it is.
"""

import argparse
import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

TENSORFLOW = "tensorflow-cpu==2.21.0"
WHEEL_TAGS = ["--platform", "manylinux_2_27_x86_64", "--python-version", "3.11"]
WHEEL_SHA256 = "2b847d217b02ee7731ed91431daf3250daa0196c3c94614d23be27232e6e5b6c"
LIBRARIES = ["libtensorflow_cc.so.2", "libtensorflow_framework.so.2"]
LLVM = 22

# What XLA's headers expect at the top of `include/`, and the wheel has in `include/external/`.
EXTERNAL = [
    "llvm-project/mlir/include/mlir",
    "highwayhash/highwayhash",
    "farmhash_archive/src/farmhash.h",
    "com_github_grpc_grpc/include/grpc",
    "com_github_grpc_grpc/include/grpcpp",
]


def run(command: list[str], folder: Path, advice: str) -> None:
    """Runs a command, and keeps standard output for the folder's name."""
    try:
        subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}\n{advice}")


def download_llvm(work: Path) -> list[Path]:
    """The folders `llvm` and `llvm-c` of the system's package."""
    advice = (
        f"Run `apt-get update`. Where apt has no llvm-{LLVM}-dev, get LLVM {LLVM}'s headers in "
        "another way, and name their folder with --llvm-include."
    )
    run(["apt-get", "download", "-qq", f"llvm-{LLVM}-dev"], work, advice)
    run(["dpkg-deb", "--extract", str(next(work.glob("*.deb"))), "."], work, advice)
    return [work / f"usr/include/{name}-{LLVM}/{name}" for name in ("llvm", "llvm-c")]


def download_wheel(work: Path) -> Path:
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "download", "--quiet"]
    command = [*pip, "--no-deps", "--only-binary", ":all:", *WHEEL_TAGS, TENSORFLOW]
    run(command, work, "Check that this Python has pip, and that pip reaches its index.")
    wheel = next(work.glob("*.whl"))
    found = hashlib.sha256(wheel.read_bytes()).hexdigest()
    if found != WHEEL_SHA256:
        sys.exit(f"error: {wheel.name} has the sha256 {found}, not the pinned {WHEEL_SHA256}.")
    return wheel


def assemble(work: Path, llvm_include: Path | None) -> Path:
    """Makes the folder within `work`."""
    llvm = [llvm_include / "llvm", llvm_include / "llvm-c"] if llvm_include else download_llvm(work)
    with zipfile.ZipFile(download_wheel(work)) as wheel:
        wanted = tuple(f"tensorflow/{name}" for name in ["include/", *LIBRARIES])
        wheel.extractall(work, [name for name in wheel.namelist() if name.startswith(wanted)])
    folder = work / "tensorflow"
    include, lib = folder / "include", folder / "lib"
    for headers in llvm:
        shutil.copytree(headers, include / headers.name)
    for path in map(Path, EXTERNAL):
        (include / path.name).symlink_to("external" / path)
    lib.mkdir()
    for name in LIBRARIES:
        (folder / name).rename(lib / name)
    # The crate links this name. The linker reads a text file as a script.
    (lib / "libxla_extension.so").write_text(f"INPUT({' '.join(LIBRARIES)})\n")
    return folder


def cached(llvm_include: Path | None) -> Path:
    """The folder in the cache, which is there whole or not at all."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = Path(os.environ.get("OPWRIGHT_CACHE_DIR") or caches / "opwright").absolute()
    home = cache / f"xla-extension-{TENSORFLOW.replace('==', '-')}"
    folder, work = home / "xla_extension", home / "partial"
    if folder.is_dir():
        return folder
    home.mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            print(f"Putting XLA together from {TENSORFLOW}, once, in {folder}", file=sys.stderr)
            shutil.rmtree(work, ignore_errors=True)
            work.mkdir()
            try:
                assemble(work, llvm_include).rename(folder)
            finally:
                shutil.rmtree(work)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--llvm-include",
        type=Path,
        metavar="FOLDER",
        help=f"a folder with LLVM {LLVM}'s llvm/ and llvm-c/, to use in place of apt's",
    )
    llvm_include = parser.parse_args().llvm_include
    if llvm_include and not (llvm_include / "llvm-c").is_dir():
        parser.error(f"{llvm_include} has no llvm-c/, so it is not LLVM's include folder")
    if named := os.environ.get("XLA_EXTENSION_DIR"):
        print(named)
    elif (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit("error: This works on Linux x86-64 only. Set XLA_EXTENSION_DIR to a build of XLA.")
    else:
        try:
            print(cached(llvm_include))
        except OSError as error:
            sys.exit(f"error: {error}\nOPWRIGHT_CACHE_DIR must name a folder with 2 GB free.")


if __name__ == "__main__":
    main()
