"""Times `train` on each kind of picture, and writes the manual's table and the README's chart."""

import argparse
from pathlib import Path

import chart
import reencode
import turns

TITLES = {
    "photos": "the photos",
    "q75": "4:2:0 at quality 75",
    "small": "256 pixels at quality 95",
    "progressive": "progressive JPEG",
    "png": "PNG",
    "webp": "lossy WebP",
}


def row(args: argparse.Namespace, kind: str) -> list[str]:
    files = reencode.photos_in(args.photos)
    files = files if kind == "photos" else reencode.save_as(kind, files, args.scratch)
    bench = ["bench", str(files[0].parent), "--threads=2"]
    ours = [*([args.forebay] if args.forebay else turns.FOREBAY), *bench]
    order = {"data": "", "files": [str(file) for file in files], "augment": True, "threads": 2}
    order |= {"seconds": args.seconds, "endpoint": "", "uint8": False}
    loaders = {
        "release": turns.forebay([args.release, *bench], args.seconds),
        "forebay": turns.forebay(ours, args.seconds),
        "torch-tuned": turns.peer("torch-tuned", order),
        "cached": turns.forebay([*ours, "--pixel-cache=4GiB"], args.seconds),
    }
    runs = turns.take_turns(loaders, args.rounds)
    return [
        TITLES[kind],
        f"{turns.median(runs['forebay']):,.0f}",
        turns.ratio(runs["forebay"], runs["torch-tuned"]),
        turns.ratio(runs["cached"], runs["torch-tuned"]),
        turns.ratio(runs["forebay"], runs["release"]),
        f"{turns.median(runs['forebay'], 'peak_rss_mb'):.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a flat folder of JPEGs")
    parser.add_argument("scratch", type=Path, help="keeps them in the other formats")
    parser.add_argument("release", help="the command's program, as of the last release")
    parser.add_argument("--forebay", help="the command's program, instead of building it")
    parser.add_argument("--seconds", type=float, default=10, help="the least time of each run")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    rows = [f"| {' | '.join(row(args, kind))} |" for kind in TITLES]
    print(*rows, sep="\n")
    before, _, after = chart.split_manual()
    chart.MANUAL.write_text("\n".join([*before, *rows, *after]))
    chart.main()


if __name__ == "__main__":
    main()
