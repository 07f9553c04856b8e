"""Fetch a CPU-only libtorch into a cache, and print the folder that LIBTORCH should name.

The libraries come out of PyTorch's own wheels. On Linux those link against two small CUDA
libraries even when no GPU is used, so these are kept too: 500 MB in all, instead of 5.5 GB.
"""

import argparse
import fnmatch
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

DEFAULT_RELEASE = "2.15.0"  # The one that the tch in Cargo.lock is made for.
CUDA_WHEELS = {
    "2.15.0": ["nvidia-cuda-runtime==13.2.86", "nvidia-cuda-cupti==13.2.86"],
    "2.11.0": ["nvidia-cuda-runtime==13.0.96", "nvidia-cuda-cupti==13.0.85"],
}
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


def fetch(release: str, target: Path) -> None:
    wheels = [f"torch=={release}"]
    if sys.platform == "linux":
        wheels += CUDA_WHEELS[release]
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", nargs="?", choices=CUDA_WHEELS, default=DEFAULT_RELEASE)
    release = parser.parse_args().release
    target = cache_folder() / f"libtorch-{release}"
    if not target.exists():
        fetch(release, target)
    print(target / "torch")


if __name__ == "__main__":
    main()
