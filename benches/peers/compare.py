"""Runs forebay and other loaders in turn on a folder of JPEGs, and prints the median ratios."""

import argparse
import contextlib
import json
import os
import shlex
import statistics
import subprocess
import sys
from pathlib import Path

import bucket

HERE = Path(__file__).parent
DISK_PEERS = ["torch-tuned", "torch-pil", "dali-tuned", "ffcv-jpeg"]
S3_PEERS = ["webdataset", "torch-s3connector", "torch-boto3"]

Figures = dict[str, float]


def figures(command: list[str], order: object = None) -> Figures:
    # A loader's own threads are its parallelism.
    env = {**os.environ, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, input=json.dumps(order), env=env, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{shlex.join(command)} failed:\n{done.stderr}")
    return dict(json.loads(done.stdout.splitlines()[-1]))


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a flat folder, or one of class folders")
    parser.add_argument("--workload", choices=["train", "eval"], default="train")
    parser.add_argument("--peers", nargs="+", choices=DISK_PEERS + S3_PEERS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--epochs", type=int, default=6, help="timed epochs of each run")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--minio", help="MinIO's program: read through it, instead of from disk")
    parser.add_argument("--latency", type=float, default=30, help="ms added to each request")
    parser.add_argument("--shards", action="store_true", help="forebay reads MinIO's tar shards")
    parser.add_argument("--forebay", help="the command's program, instead of building it")
    parser.add_argument("--flags", default="", help="more flags for `forebay bench`")
    args = parser.parse_args()
    known = S3_PEERS if args.minio else DISK_PEERS
    args.peers = args.peers or known[:1]
    if not set(args.peers) <= set(known):
        parser.error(f"with this storage the peers are {', '.join(known)}")
    return args


def rounds(args: argparse.Namespace, files: list[Path], endpoint: str) -> dict[str, list[Figures]]:
    source = (
        f"s3://{bucket.BUCKET}/{'shards' if args.shards else 'photos'}"
        if endpoint
        else str(args.data)
    )
    cargo = ["cargo", "run", "-q", "--release", f"--manifest-path={HERE}/../../Cargo.toml"]
    program = [args.forebay] if args.forebay else [*cargo, "--features=cli", "--"]
    ours = [*program, "bench", source, "--json", *shlex.split(args.flags)]
    ours += [f"--{name}={getattr(args, name)}" for name in ("workload", "threads", "epochs")]
    order = {
        "data": str(args.data),
        "files": [str(file) for file in files],
        "augment": args.workload == "train",
        "threads": args.threads,
        "epochs": args.epochs,
        "endpoint": endpoint,
    }
    runs: dict[str, list[Figures]] = {name: [] for name in ["forebay", *args.peers]}
    for _ in range(args.rounds):
        runs["forebay"].append(figures(ours))
        for peer in args.peers:
            runs[peer].append(
                figures([sys.executable, str(HERE / "measure.py")], order | {"peer": peer})
            )
        print(*(f"{name} {run[-1]['samples_per_s']:.0f}" for name, run in runs.items()), sep=", ")
    return runs


def main() -> None:
    args = arguments()
    files = sorted(p for p in args.data.rglob("[!.]*") if p.suffix.lower() in {".jpg", ".jpeg"})
    if not files:
        raise SystemExit(f"there are no JPEGs in {args.data}")
    storage = (
        bucket.serve(args.minio, args.data, files, args.latency)
        if args.minio
        else contextlib.nullcontext("")
    )
    with storage as endpoint:
        runs = rounds(args, files, endpoint)

    print(f"\n{'loader':<18} images/s     MB  forebay's ratio (range)")
    for name, theirs in runs.items():
        speed, memory = (
            statistics.median(run[key] for run in theirs)
            for key in ("samples_per_s", "peak_rss_mb")
        )
        pairs = zip(runs["forebay"], theirs, strict=True)
        ratios = [ours["samples_per_s"] / peer["samples_per_s"] for ours, peer in pairs]
        spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        print(f"{name:<18} {speed:8.0f} {memory:6.0f}  {'' if name == 'forebay' else spread}")


if __name__ == "__main__":
    main()
