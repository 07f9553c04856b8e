"""Writes token dictionaries with Python's pickle, and cells with Hugging Face's datasets."""

import json
import pickle
import sys
from pathlib import Path

import datasets
import numpy as np


def pickles(source, out):
    """Each holds the ids that `ids.json` has."""
    ids = {"<pad>": 0, "é\N{GRINNING FACE}": 1, "x" * 300: 127}
    ids |= {f"gene {number}": number % 126 + 2 for number in range(3000)}
    (out / "ids.json").write_text(json.dumps(ids))
    kinds = [int, np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
    for protocol in range(2, 6):
        for key in (str, np.str_):
            mixed = {key(token): kinds[id % 9](id) for token, id in ids.items()}
            data = pickle.dumps(mixed, protocol)
            (out / f"{protocol} {key.__name__}.pkl").write_bytes(data)
    (out / "real.json").write_text(json.dumps(pickle.loads(source.read_bytes()), default=int))


def cells(_, out):
    rng = np.random.default_rng(0)
    rows = [
        {
            "input_ids": rng.integers(2, 25_426, length).tolist(),
            "length": int(length),
            "cell_type": [None, "T", "B", "NK"][rng.integers(4)],
            "stage": int(rng.choice([2, 10, 33])),
        }
        for length in rng.integers(0, 60, 2500)
    ]
    (out / "rows.json").write_text(json.dumps(rows))
    table = datasets.Dataset.from_list(rows)
    table.save_to_disk(out / "int32", num_shards=2)
    table.cast_column("input_ids", datasets.List(datasets.Value("int16"))).save_to_disk(
        out / "int16"
    )
    table.to_parquet(out / "cells.parquet", batch_size=300)


if __name__ == "__main__":
    datasets.disable_progress_bars()
    {"pickles": pickles, "cells": cells}[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
