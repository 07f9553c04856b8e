"""Runs one suite of benches/ours and its Python baselines in turn, and prints the median ratios."""

import argparse
import importlib
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

SUITES = ["transforms", "generator", "tokens", "priors", "records", "recipes"]


def ours(suite: str, data: Path) -> dict[str, float]:
    manifest = Path(__file__).parents[2] / "Cargo.toml"
    bench, features = ("recipes", "tokenizer") if suite == "recipes" else ("ours", "cli,prior")
    cargo = ["cargo", "bench", "-q", f"--manifest-path={manifest}", f"--features={features}"]
    command = [*cargo, f"--bench={bench}", "--", suite, str(data.resolve())]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return dict(json.loads(done.stdout.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("data", type=Path, nargs="?", help="for images, a folder of JPEGs")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    baseline = importlib.import_module(f"{args.suite}_baseline")
    with tempfile.TemporaryDirectory() as scratch:
        data = args.data or Path(scratch)
        if hasattr(baseline, "prepare"):
            data = Path(scratch)
            baseline.prepare(data, *[args.data] if args.data else [])
        rounds = [(ours(args.suite, data), baseline.run(data)) for _ in range(args.rounds)]

    print(f"{'case':<24} {'forebay µs':>11} {'baseline µs':>12}  ratio (range)")
    for case in rounds[0][1]:
        mine, theirs = ([pair[side][case] * 1e6 for pair in rounds] for side in (0, 1))
        ratios = [slow / fast for fast, slow in zip(mine, theirs, strict=True)]
        times = f"{statistics.median(mine):11.1f} {statistics.median(theirs):12.1f}"
        spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        print(f"{case:<24} {times}  {spread}")


if __name__ == "__main__":
    main()
