"""Writes small files with each format's real writer, and what its real reader makes of them.

    arrays.py write - OUT      fill OUT; expected.jsonl has each source, its split and its rows
    arrays.py mnist FOLDER OUT write torchvision's reading of the idx files in FOLDER to OUT

It needs torchvision, safetensors and mosaicml-streaming. tests/frozen/data/arrays is from `write`.
"""

import gzip
import json
import pickle
import shutil
import struct
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import safetensors.torch
import streaming
import torch
from PIL import Image
from torchvision import datasets

RNG = np.random.default_rng(0)
ROWS = 9


def plain(value):
    """As `forebay head` prints it."""
    if isinstance(value, bytes):
        return {"bytes": len(value)}
    if isinstance(value, Image.Image):
        value = np.asarray(value)
    if isinstance(value, torch.Tensor):
        value = (value.double() if value.is_floating_point() else value).numpy()
    if isinstance(value, np.ndarray | np.generic):
        return (value.astype("i8") if value.dtype.kind == "M" else value).tolist()
    return value


def rows_of(arrays):
    count = len(next(iter(arrays.values())))
    return [{name: plain(array[row]) for name, array in arrays.items()} for row in range(count)]


def numbers(dtype, *shape):
    if np.dtype(dtype).kind == "f":
        return RNG.normal(size=(ROWS, *shape)).astype(dtype)
    count = ROWS * int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(RNG.bytes(count), dtype).reshape(ROWS, *shape)


def numpy_files(out):
    kinds = [order + code for code in ("u2", "i2", "u4", "i4", "u8", "i8") for order in "<>"]
    kinds += ["u1", "i1", "<f2", ">f2", "<f4", ">f4", "<f8", ">f8"]
    arrays = {kind.replace("<", "little_").replace(">", "big_"): numbers(kind, 2) for kind in kinds}
    arrays |= {
        "truth": numbers("u1", 3) > 127,
        "name": np.array(["", "é", "猫", "a b"] * 3)[:ROWS],
        "big_name": np.array(["x", "yz", "é"] * 3, ">U2"),
        "day": numbers("<i2").astype("M8[D]"),
        "fortran": np.asfortranarray(numbers(">f4", 2, 3)),
        "nothing": np.zeros((ROWS, 0)),
        "label": numbers("i1"),
    }
    for name, save in [("plain.npz", np.savez), ("packed.npz", np.savez_compressed)]:
        save(out / name, **arrays)
        yield name, None, rows_of(dict(np.load(out / name)))

    np.save(out / "fortran.npy", np.asfortranarray(numbers(">i2", 3, 2, 2)))
    yield "fortran.npy", None, rows_of({"fortran": np.load(out / "fortran.npy")})
    for version in (2, 3):
        with open(out / f"v{version}.npy", "wb") as file:
            np.lib.format.write_array(file, numbers("<f4", 2), (version, 0))
        yield f"v{version}.npy", None, rows_of({"v": np.load(out / f"v{version}.npy")})

    fields = [("id", "u1"), ("it's (x)", ">f8", (2,)), ("größe", "<i4"), ("word", "U3")]
    table = np.zeros(ROWS, np.dtype(fields, align=True))
    table["id"], table["it's (x)"], table["größe"] = range(ROWS), numbers("f8", 2), numbers("i4")
    table["word"] = "ab"
    np.save(out / "structured.npy", table)
    table = np.load(out / "structured.npy")
    yield "structured.npy", None, rows_of({name: table[name] for name in table.dtype.names})

    (out / "columns").mkdir()
    for part in ("train_0", "train_1", "test_0"):
        np.save(out / f"columns/x_{part}.npy", numbers("<f4", 2))
        np.save(out / f"columns/y_{part}.npy", numbers("<i8"))
    parts = {name: [f"{name}_train_0.npy", f"{name}_train_1.npy"] for name in "xy"}
    joined = {n: np.concatenate([np.load(out / "columns" / p) for p in parts[n]]) for n in parts}
    yield "columns", "train", rows_of(joined)


def tensor_file(out):
    kinds = [torch.bfloat16, torch.float16, torch.float32, torch.float64, torch.int16, torch.int64]
    tensors = {str(k)[6:]: torch.from_numpy(numbers("f8", 2, 2) * 50).to(k) for k in kinds}
    tensors |= {"truth": tensors["int16"] > 0, "label": torch.arange(ROWS, dtype=torch.uint8)}
    safetensors.torch.save_file(tensors, out / "tensors.safetensors", {"note": "a test"})
    yield (
        "tensors.safetensors",
        None,
        rows_of(safetensors.torch.load_file(out / "tensors.safetensors")),
    )


def read_mnist(folder, train):
    with tempfile.TemporaryDirectory() as root:
        (raw := Path(root, "MNIST/raw")).mkdir(parents=True)
        for path in folder.glob("*-ubyte.gz"):
            (raw / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
        return datasets.MNIST(root, train=train)


def mnist(out):
    (out / "mnist").mkdir()
    for prefix in ("train", "t10k"):
        for name, array in [
            ("images-idx3", numbers("u1", 4, 5)),
            ("labels-idx1", numbers("u1") % 10),
        ]:
            header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
            path = out / f"mnist/{prefix}-{name}-ubyte.gz"
            path.write_bytes(gzip.compress(header + array.tobytes(), mtime=0))
    for split in ("train", "test"):
        data = read_mnist(out / "mnist", split == "train")
        yield "mnist", split, rows_of({"image": data.data, "label": data.targets})


def cifar(out):
    """torchvision reads only the pickled form, so both forms are written from the same rows."""
    for kind, names in [
        (datasets.CIFAR10, ["labels"]),
        (datasets.CIFAR100, ["coarse_labels", "fine_labels"]),
    ]:
        (folder := out / kind.__name__.lower()).mkdir()
        (folder / ("batches.meta.txt" if len(names) == 1 else "fine_label_names.txt")).write_text(
            "cat\ndog\n"
        )
        with tempfile.TemporaryDirectory() as root:
            (pickles := Path(root, kind.base_folder)).mkdir()
            for number, (name, _) in enumerate(kind.train_list[:2] + kind.test_list):
                pixels = (np.arange(3072) // 97 + np.arange(3072) % 3 + number).astype("u1")[None]
                labels = {key: [number + 3 * place] for place, key in enumerate(names)}
                (pickles / name).write_bytes(pickle.dumps({"data": pixels, **labels}))
                row = bytes(label for (label,) in labels.values()) + pixels.tobytes()
                (folder / f"{name}.bin").write_bytes(row)
            trusting = {"_check_integrity": lambda _: True, "_load_meta": lambda _: None}
            data = type("Small", (kind,), {**trusting, "train_list": kind.train_list[:2]})(root)
        rows = rows_of({"image": data.data.transpose(0, 3, 1, 2), "label": data.targets})
        if len(names) == 2:
            rows[0]["coarse_label"] = 0
        yield folder.name, "train", rows


def archives(out):
    class Unseekable:
        """Makes zipfile put each member's sizes after its data."""

        def __init__(self, file):
            self.write, self.flush = file.write, file.flush

    methods = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2]
    for name, wrap in [("files.zip", lambda file: file), ("streamed.zip", Unseekable)]:
        with open(out / name, "wb") as file, zipfile.ZipFile(wrap(file), "w") as archive:
            archive.writestr("é/", "")
            archive.writestr("__MACOSX/é/._0.txt", "a fork")
            for extension in ("txt", "json"):
                for row in range(ROWS):
                    member = zipfile.ZipInfo(f"é/{row}.{extension}")
                    member.compress_type = methods[row % (2 if wrap is Unseekable else 3)]
                    with archive.open(member, "w", force_zip64=row == 4) as content:
                        content.write(json.dumps([extension] * row * 3).encode())
        with zipfile.ZipFile(out / name) as archive:
            texts = {
                e: [archive.read(f"é/{r}.{e}").decode() for r in range(ROWS)]
                for e in ("json", "txt")
            }
        yield name, None, rows_of(texts)


def mds(out):
    columns = {"raw": "bytes", "text": "str", "label": "int", "small": "int8", "half": "float16"}
    columns |= {"meta": "json", "any": "ndarray", "ids": "ndarray:uint16", "image": "pil"}
    columns |= {"fixed": "ndarray:float32:2,3", "wide": "uint64"}
    for name, compression in [("mds", None), ("mds-gz", "gz"), ("mds-zstd", "zstd")]:
        settings = {"columns": columns, "compression": compression, "size_limit": 1300}
        with streaming.MDSWriter(out=str(out / name), **settings) as writer:
            for row in range(ROWS):
                sample = {"raw": b"\xff" * row, "text": "é" * row, "label": row - 2}
                sample |= {"small": np.int8(-row), "half": np.float16(row / 3)}
                sample |= {"wide": np.uint64(2**63 + row), "meta": {"a": [row, None]}}
                sample |= {"any": numbers(["f8", "i2"][row % 2], 1)[: row + 1]}
                sample |= {"ids": np.arange(1 + row * (row != 8) + 255 * (row == 8), dtype="u2")}
                sample |= {"fixed": numbers("f4", 2, 3)[0]}
                sample |= {
                    "image": Image.fromarray(numbers("u1", 2, 3)[:2]).convert(["RGB", "L"][row % 2])
                }
                writer.write(sample)
        with tempfile.TemporaryDirectory() as copy:  # The reader unpacks the shards beside them.
            shutil.copytree(out / name, copy, dirs_exist_ok=True)
            data = streaming.StreamingDataset(local=copy, batch_size=1)
            yield (
                name,
                None,
                [{k: plain(v) for k, v in data[row].items()} for row in range(len(data))],
            )


def main():
    job, source, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if job == "mnist":
        for split in ("train", "test"):
            data = read_mnist(source, split == "train")
            (out / f"{split}-image").write_bytes(data.data.numpy().tobytes())
            (out / f"{split}-label").write_bytes(data.targets.byte().numpy().tobytes())
        return
    cases = [
        c for write in (numpy_files, tensor_file, mnist, cifar, archives, mds) for c in write(out)
    ]
    lines = [json.dumps(case, separators=(",", ":"), ensure_ascii=False) for case in cases]
    (out / "expected.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
