"""Python's `csv` on rows of 784 numbers and a label, each read by its name. The time is a row's."""

import csv
import random
from pathlib import Path

from timing import mean_seconds

ROWS, NAMES = 5000, [f"pixel{number}" for number in range(784)]


def prepare(folder: Path) -> None:
    rng = random.Random(0)
    with (folder / "wide.csv").open("w", newline="") as file:
        rows = ([rng.randrange(10), *rng.randbytes(len(NAMES))] for _ in range(ROWS))
        csv.writer(file).writerows([["label", *NAMES], *rows])


def run(folder: Path) -> dict[str, float]:
    def read() -> None:
        with (folder / "wide.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                _ = [float(row[name]) for name in NAMES], int(row["label"])

    # Python has one thread in both cases.
    return dict.fromkeys(["one thread", "two threads"], mean_seconds(read, 2.0) / ROWS)
