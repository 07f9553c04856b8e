"""Times one peer, in a process of its own, as `forebay bench` times forebay."""

import contextlib
import importlib
import itertools
import json
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from job import BATCH, SIDE, Batches, Job


def megabytes() -> float:
    """Proportional memory, so that pages which the workers share count once."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss / 1e6
    return total


def measure(batches: Batches, job: Job, seconds: float) -> dict[str, float]:
    for batch in itertools.islice(batches, max(16, 4 * job.threads)):
        pixels = np.asarray(batch)
        assert pixels.shape == (BATCH, 3, SIDE, SIDE)
        assert pixels.dtype == (np.uint8 if job.uint8 else np.float32)
    began, samples = time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        samples += len(next(batches))
    return {"samples_per_s": samples / (time.perf_counter() - began), "peak_rss_mb": megabytes()}


def main() -> None:
    order = json.load(sys.stdin)
    files = [Path(file) for file in order["files"]]
    settings = (order[name] for name in ("augment", "threads", "endpoint", "uint8"))
    job = Job(Path(order["data"]), files, *settings)
    peers = importlib.import_module("s3_peers" if job.endpoint else "disk_peers")
    loader = getattr(peers, order["peer"].replace("-", "_"))
    with contextlib.closing(loader(job)) as batches:
        print(json.dumps(measure(batches, job, order["seconds"])))


if __name__ == "__main__":
    main()
