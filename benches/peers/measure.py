"""Times one peer, in a process of its own, as `forebay bench` times forebay."""

import contextlib
import importlib
import itertools
import json
import math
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


def measure(batches: Batches, job: Job, epochs: int) -> dict[str, float]:
    steps = math.ceil(len(job.files) / BATCH)
    for batch in itertools.islice(batches, max(steps, 2 * job.threads)):
        pixels = np.asarray(batch)
        assert (pixels.shape, pixels.dtype) == ((BATCH, 3, SIDE, SIDE), np.float32)
    began = time.perf_counter()
    samples = BATCH * sum(1 for _ in itertools.islice(batches, steps * epochs))
    return {"samples_per_s": samples / (time.perf_counter() - began), "peak_rss_mb": megabytes()}


def main() -> None:
    order = json.load(sys.stdin)
    files = [Path(file) for file in order["files"]]
    job = Job(Path(order["data"]), files, order["augment"], order["threads"], order["endpoint"])
    peers = importlib.import_module("s3_peers" if job.endpoint else "disk_peers")
    loader = getattr(peers, order["peer"].replace("-", "_"))
    with contextlib.closing(loader(job)) as batches:
        print(json.dumps(measure(batches, job, order["epochs"])))


if __name__ == "__main__":
    main()
