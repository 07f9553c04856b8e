"""Times loaders in turn, each in a process of its own."""

import json
import math
import os
import shlex
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
CARGO = ["cargo", "run", "-q", "--release"]
FOREBAY = [*CARGO, f"--manifest-path={HERE}/../../Cargo.toml", "--features=cli", "--"]
RUST_LOOP = [*CARGO, f"--manifest-path={HERE}/rust-loop/Cargo.toml"]

Figures = dict[str, float]
Loader = Callable[[], Figures]


def figures(command: list[str], order: object = None) -> Figures:
    # A loader's own threads are its parallelism.
    env = {**os.environ, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, input=json.dumps(order), env=env, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{shlex.join(command)} failed:\n{done.stderr}")
    return dict(json.loads(done.stdout.splitlines()[-1]))


def forebay(command: list[str], seconds: float) -> Loader:
    """`command` is a `forebay bench`. A run that was too short only sets the next one's epochs."""
    epochs = 1

    def run() -> Figures:
        nonlocal epochs
        while True:
            found = figures([*command, "--json", f"--epochs={epochs}"])
            took = found["samples"] / found["samples_per_s"]
            if took >= seconds:
                return found
            epochs = math.ceil(epochs * min(1.2 * seconds, 15 * took) / took)

    return run


def peer(name: str, order: dict[str, Any]) -> Loader:
    command = RUST_LOOP if name == "rust-loop" else [sys.executable, str(HERE / "measure.py")]
    return lambda: figures(command, order | {"peer": name})


def take_turns(loaders: dict[str, Loader], rounds: int) -> dict[str, list[Figures]]:
    runs: dict[str, list[Figures]] = {name: [] for name in loaders}
    for _ in range(rounds):
        for name, loader in loaders.items():
            runs[name].append(loader())
        speeds = (f"{name} {run[-1]['samples_per_s']:.0f}" for name, run in runs.items())
        print(*speeds, sep=", ", flush=True)
    return runs


def median(runs: list[Figures], key: str = "samples_per_s") -> float:
    return statistics.median(run[key] for run in runs)


def ratio(ours: list[Figures], theirs: list[Figures]) -> str:
    """The median of the rounds' ratios, and their range."""
    ratios = [a["samples_per_s"] / b["samples_per_s"] for a, b in zip(ours, theirs, strict=True)]
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
