"""Writes data that grows when it is decoded, and runs benches/memory.rs on it under a cap."""

import argparse
import resource
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

CASES = [
    ("in-order", "tokens/1"),
    ("blocks", "tokens/1"),
    ("blocks", "tokens"),
    ("blocks", "prompts/1"),
    ("blocks", "prompts"),
    ("concatenated", "tokens/1"),
    ("mixed", "tokens/1"),
    ("buckets", "files"),
    ("2", "pictures"),
    ("8", "pictures"),
]


def write(data: Path) -> None:
    """Each table has pyarrow's default encodings. Folders 1 to 10 hold the same data."""
    rng = np.random.default_rng(0)
    for name in ("tokens/1", "prompts/1", "files", "pictures"):
        (data / name).mkdir(parents=True)
    for shard in range(14):
        ids = pa.array(rng.integers(0, 50_000, 10_000 * 2048))
        rows = pa.ListArray.from_arrays(np.arange(10_001, dtype=np.int32) * 2048, ids)
        pq.write_table(pa.table({"input_ids": rows}), data / f"tokens/1/{shard}.parquet")
    prompts = pa.table({"prompt": ["Answer the question. " * 200] * 100_000})
    prompts = prompts.append_column("id", pa.array(rng.integers(0, 2**62, 100_000)))
    pq.write_table(pa.concat_tables([prompts] * 12), data / "prompts/1/0.parquet")
    for path in list(data.glob("*/1/*.parquet")):
        for copy in range(2, 11):
            (path.parent.parent / str(copy)).mkdir(exist_ok=True)
            (path.parent.parent / str(copy) / path.name).hardlink_to(path)
    files = pa.table({"image": [rng.bytes(10_000) for _ in range(5300)]})
    pq.write_table(files, data / "files/0.parquet", row_group_size=100)
    for number in range(16):
        Image.new("1", (12_000, 12_000)).save(data / f"pictures/{number}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="what `cargo bench --bench memory --no-run` has built")
    parser.add_argument("data", type=Path, help="a folder, which is filled if it does not exist")
    parser.add_argument("--cap", type=int, default=2 * 10**9, help="bytes of private memory")
    args = parser.parse_args()
    if not args.data.exists():
        write(args.data)
    for case, source in CASES:
        done = subprocess.run(
            [args.program, case, args.data / source],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (args.cap, args.cap)),
        )
        print(f"{case:<13}{source:<11}{done.stdout.strip() or done.stderr.strip()[-200:]}")


if __name__ == "__main__":
    main()
