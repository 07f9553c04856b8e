"""How the baselines are timed."""

import time
from collections.abc import Callable


def mean_seconds(work: Callable[[], object], seconds: float, warm_up: int = 1) -> float:
    for _ in range(warm_up):
        work()
    began, count = time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        work()
        count += 1
    return (time.perf_counter() - began) / count
