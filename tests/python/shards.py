"""Shards from their real writers, and rows as their real readers give them.

shards.py photos DATA OUT   the photos of DATA/photos.csv in every format
shards.py rows FOLDER OUT   each Parquet or tar file's rows, as OUT/NAME.json
"""

import csv
import decimal
import io
import json
import math
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

os.environ["HF_HUB_OFFLINE"] = "1"


def photos(data, out):
    import datasets

    datasets.disable_progress_bars()
    with (data / "photos.csv").open() as file:
        rows = sorted((data / row["path"], int(row["label"])) for row in csv.DictReader(file))

    # Names too long for a plain header, and not ASCII.
    members = {}
    for number, (path, label) in enumerate(rows):
        stem = f"{'long é ' * 9}/{number:04}{'_' * 60}"
        members |= {f"{stem}.cls": str(label).encode(), f"{stem}.JPEG": path.read_bytes()}
    for name, form in [("ustar", tarfile.USTAR_FORMAT), ("pax", tarfile.PAX_FORMAT)]:
        (out / name).mkdir()
        for start in range(0, len(members), 400):
            with tarfile.open(out / name / f"{start:04}.tar", "w", format=form) as tar:
                for member, content in list(members.items())[start : start + 400]:
                    info = tarfile.TarInfo(member)
                    info.size = len(content)
                    tar.addfile(info, io.BytesIO(content))
    for member, content in members.items():
        (out / "tree" / member).parent.mkdir(parents=True, exist_ok=True)
        (out / "tree" / member).write_bytes(content)
    for name in ("gnu.tar", "gnu.tar.gz"):
        subprocess.run(
            ["tar", "--sort=name", "-caf", out / name, "-C", out / "tree", "."], check=True
        )
    shutil.rmtree(out / "tree")

    names = [f"class {label}" for label in range(1000)]
    features = datasets.Features(
        {"image": datasets.Image(), "label": datasets.ClassLabel(names=names)}
    )
    images = [{"bytes": path.read_bytes(), "path": path.name} for path, _ in rows]
    dataset = datasets.Dataset.from_dict(
        {"image": images, "label": [row[1] for row in rows]}, features
    )
    dataset.to_parquet(out / "hub" / "train-00000-of-00001.parquet", batch_size=100)
    splits = datasets.DatasetDict({"train": dataset, "test": dataset.select([0])})
    splits.save_to_disk(out / "saved", num_shards={"train": 3, "test": 1})


def plain(value):
    """As `Record::to_json` writes it."""
    match value:
        case bytes():
            return {"bytes": len(value)}
        case decimal.Decimal():
            return f"{value:f}"
        case float() if not math.isfinite(value):
            return str(value).replace("nan", "NaN")
        case dict():
            return {name: plain(item) for name, item in value.items()}
        case list():
            return [plain(item) for item in value]
        case (key, item):
            return {"key": plain(key), "value": plain(item)}
    return value


def with_ticks(field):
    """forebay gives a timestamp as its stored number."""
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(with_ticks, field.type)))
    return field.with_type(pa.int64()) if pa.types.is_timestamp(field.type) else field


def parquet_rows(path):
    table = pq.read_table(path, coerce_int96_timestamp_unit="us")
    schema = pa.schema(map(with_ticks, table.schema))
    return plain((table if schema.equals(table.schema) else table.cast(schema)).to_pylist())


def tar_rows(path):
    samples = {}
    with tarfile.open(path) as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            key, _, field = member.name.partition(".")
            samples.setdefault(key, {})[field] = {"bytes": member.size}
    return list(samples.values())


def main():
    job, source, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if job == "photos":
        (out / "hub").mkdir()
        return photos(source, out)
    readers = {".parquet": parquet_rows, ".tar": tar_rows, ".tgz": tar_rows}
    for path in filter(lambda path: path.suffix in readers, source.iterdir()):
        try:
            rows = readers[path.suffix](path)
        except (pa.ArrowException, OSError):
            rows = None
        (out / f"{path.name}.json").write_text(json.dumps(rows))


if __name__ == "__main__":
    main()
