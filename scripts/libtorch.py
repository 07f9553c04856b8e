"""Fetch a CPU-only libtorch into a cache, and print the folder that LIBTORCH should name.

The libraries come out of PyTorch's own wheels. On Linux those link against two small CUDA
libraries even when no GPU is used, so these are kept too: 500 MB in all, instead of 5.5 GB.
"""

import fnmatch
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

TORCH = "2.15.0"  # The release that the tch in Cargo.lock is made for.
CUDA = "13.2.86"
KEEP = (
    "torch/include/*",
    "torch/lib/libc10.*",
    "torch/lib/libtorch.*",
    "torch/lib/libtorch_cpu.*",
    "torch/lib/lib*omp*",
    "torch/lib/libarm*",
    "torch/lib/libnvpl*",
    "nvidia/*/libcudart.so.*",
    "nvidia/*/libcupti.so.*",
)


def cache_folder() -> Path:
    if chosen := os.environ.get("FOREBAY_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "forebay"


def fetch(target: Path) -> None:
    wheels = [f"torch=={TORCH}"]
    if sys.platform == "linux":
        wheels += [f"nvidia-cuda-runtime=={CUDA}", f"nvidia-cuda-cupti=={CUDA}"]
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-cache-dir"]
        subprocess.run([*pip, "--dest", scratch, *wheels], check=True, stdout=sys.stderr)
        unpacked = Path(scratch, "unpacked")
        for wheel in Path(scratch).glob("*.whl"):
            with zipfile.ZipFile(wheel) as archive:
                names = archive.namelist()
                archive.extractall(unpacked, [n for p in KEEP for n in fnmatch.filter(names, p)])
        shutil.move(unpacked, target)  # Last, so that an interrupted fetch leaves no half copy.


def main() -> None:
    target = cache_folder() / f"libtorch-{TORCH}"
    if not target.exists():
        fetch(target)
    print(target / "torch")


if __name__ == "__main__":
    main()
