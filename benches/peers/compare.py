"""Runs forebay and other loaders in turn on a folder of JPEGs, and prints the median ratios."""

import argparse
import contextlib
import shlex
from pathlib import Path

import bucket
import turns

DISK_PEERS = ["torch-tuned", "torch-pil", "dali-tuned", "ffcv-jpeg"]
DISK_PEERS += ["spdl", "spdl-torchvision", "rust-loop", "forebay-python", "forebay-python-busy"]
S3_PEERS = ["webdataset", "torch-s3connector", "torch-boto3"]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a flat folder, or one of class folders")
    parser.add_argument("--workload", choices=["train", "eval"], default="train")
    parser.add_argument("--peers", nargs="+", choices=DISK_PEERS + S3_PEERS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=10, help="the least time of each run")
    parser.add_argument("--uint8", action="store_true", help="nobody normalises")
    parser.add_argument("--rounds", type=int, default=3)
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


def loaders(args: argparse.Namespace, files: list[Path], endpoint: str) -> dict[str, turns.Loader]:
    source = (
        f"s3://{bucket.BUCKET}/{'shards' if args.shards else 'photos'}"
        if endpoint
        else str(args.data)
    )
    program = [args.forebay] if args.forebay else turns.FOREBAY
    ours = [*program, "bench", source, *shlex.split(args.flags), *["--uint8"] * args.uint8]
    ours += [f"--workload={args.workload}", f"--threads={args.threads}"]
    order = {
        "data": str(args.data),
        "files": [str(file) for file in files],
        "augment": args.workload == "train",
        "threads": args.threads,
        "seconds": args.seconds,
        "endpoint": endpoint,
        "uint8": args.uint8,
    }
    peers = {name: turns.peer(name, order) for name in args.peers}
    return {"forebay": turns.forebay(ours, args.seconds)} | peers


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
        runs = turns.take_turns(loaders(args, files, endpoint), args.rounds)

    print(f"\n{'loader':<18} images/s     MB  forebay's ratio (range)")
    for name, theirs in runs.items():
        speed, memory = turns.median(theirs), turns.median(theirs, "peak_rss_mb")
        ratio = "" if name == "forebay" else turns.ratio(runs["forebay"], theirs)
        print(f"{name:<18} {speed:8.0f} {memory:6.0f}  {ratio}")


if __name__ == "__main__":
    main()
