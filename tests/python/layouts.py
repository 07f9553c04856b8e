"""Random datasets, written by the real writers and read back by the real readers.

    layouts.py random SEED OUT   write OUT/N/ for each dataset, and OUT/expected.json

Each entry of expected.json has a `source`, a `split`, and either the `rows` or the `pictures`,
which are pairs of a picture's width and its class's name or number.
"""

import io
import json
import os
import random
import sys
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = os.environ["HF_DATASETS_OFFLINE"] = "1"

import datasets
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import webdataset
from PIL import Image

SPLIT_NAMES = {
    "train": ["train", "training"],
    "validation": ["val", "valid", "validation", "dev"],
    "test": ["test", "testing", "eval", "evaluation"],
}
NAME_FORMS = ["{}", "{}/part", "data/{}-00000-of-00001", "my_{}_file", "{}2017/0", "{}_data/0"]
TEXTS = ["plain", "a, b", 'he said "no"', "x; y", "naïve", "two\nlines", "image", "file", "a|b"]
CLASSES = ["cat", "dog", "emu", "fox"]


def frame(rng):
    count = rng.randint(3, 7)
    return pd.DataFrame(
        {
            "text": rng.choices(TEXTS, k=count),
            "count": [rng.randrange(1000) for _ in range(count)],
            "share": [rng.randrange(1, 64, 2) / 64 for _ in range(count)],
        }
    )


def some_splits(rng):
    return rng.sample(list(SPLIT_NAMES), rng.randint(1, 3))


def load(folder, **options):
    return datasets.load_dataset(str(folder), cache_dir=f"{folder}.cache", **options)


def pictures(rng):
    """Pictures that their widths tell apart, each with a class. Every class is there."""
    names = CLASSES + rng.choices(CLASSES, k=rng.randint(1, 4))
    rng.shuffle(names)
    widths = rng.sample(range(8, 99), len(names))
    return [(Image.new("RGB", (width, 8)), name) for width, name in zip(widths, names, strict=True)]


def tables(rng, folder):
    form, ending = rng.choice(NAME_FORMS), rng.choice(["csv", "jsonl", "json", "parquet"])
    compression = rng.choice(["", ".gz", ".bz2", ".xz"]) if ending in ("csv", "jsonl") else ""
    for split in some_splits(rng):
        word = split if "-of-" in form else rng.choice(SPLIT_NAMES[split])
        path = folder / f"{form.format(word)}.{ending}{compression}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if ending == "csv":
            frame(rng).to_csv(path, index=False)
        elif ending == "parquet":
            frame(rng).to_parquet(path)
        else:
            frame(rng).to_json(path, orient="records", lines=ending == "jsonl")
    return [{"split": split, "rows": list(rows)} for split, rows in load(folder).items()]


def partitions(rng, folder):
    rows = frame(rng)
    rows["kind"] = rng.choices(rng.choice([CLASSES, [1, 2, 10], ["a b", "c/d"]]), k=len(rows))
    table = pa.Table.from_pandas(rows)
    pq.write_to_dataset(table, folder, partition_cols=["kind"], basename_template="p{i}.parquet")
    (folder / "_temporary").mkdir()
    pq.write_table(table, folder / "_temporary/0.parquet")
    return [{"rows": pq.read_table(folder).to_pylist()}]


def saved(rng, folder):
    made = {split: datasets.Dataset.from_pandas(frame(rng)) for split in some_splits(rng)}
    datasets.DatasetDict(made).save_to_disk(folder)
    # This leaves a cache file in each split's folder.
    datasets.load_from_disk(folder).map(lambda row: {"count": 0})
    splits = datasets.load_from_disk(folder).items()
    return [{"split": split, "rows": list(rows)} for split, rows in splits]


def image_folder(rng, folder):
    metadata = rng.choice(["", "metadata.csv", "metadata.jsonl"])
    for split in some_splits(rng):
        root, rows = folder / rng.choice(SPLIT_NAMES[split]), []
        for number, (image, name) in enumerate(pictures(rng)):
            path = root / ("" if metadata else name) / f"{number}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            image.save(path)
            rows.append({"file_name": path.name, "label": name})
        if metadata.endswith("csv"):
            pd.DataFrame(rows).to_csv(root / metadata, index=False)
        elif metadata:
            pd.DataFrame(rows).to_json(root / metadata, orient="records", lines=True)
    found = []
    for split, rows in load(folder, drop_labels=bool(metadata)).items():
        name = str if metadata else rows.features["label"].int2str
        pairs = [[row["image"].width, name(row["label"])] for row in rows]
        found.append({"split": split, "pictures": pairs})
    return found


def shards(rng, folder):
    field, as_words = rng.choice(["cls", "output.cls", "json"]), rng.random() < 0.5
    paths = [str(folder / f"{number}.tar{rng.choice(['', '.gz'])}") for number in range(2)]
    for path in paths:
        with webdataset.TarWriter(path, encoder=False) as writer:
            for number, (image, name) in enumerate(pictures(rng)):
                label, png = name if as_words else CLASSES.index(name), io.BytesIO()
                image.save(png, "png")
                text = json.dumps({"id": number, "label": label}) if field == "json" else str(label)
                writer.write({"__key__": f"s{number}", "png": png.getvalue(), field: text.encode()})
    pairs = []
    for sample in webdataset.WebDataset(paths, shardshuffle=False):
        label = json.loads(sample[field])["label"] if field == "json" else sample[field].decode()
        pairs.append([Image.open(io.BytesIO(sample["png"])).width, str(label)])
    return [{"pictures": pairs}]


def main():
    rng, out, expected = random.Random(sys.argv[2]), Path(sys.argv[3]), []
    datasets.disable_progress_bars()
    writers = [tables, tables, tables, partitions, saved, image_folder, shards] * 12
    for number, writer in enumerate(writers):
        (folder := out / str(number)).mkdir()
        expected += [{"source": str(folder), **entry} for entry in writer(rng, folder)]
    (out / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main()
