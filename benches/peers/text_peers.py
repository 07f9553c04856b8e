"""Python's loaders, from `.jsonl.zst` to batches of token rows. Each gives only the ids."""

import functools
import io
import itertools
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

BATCH, LENGTH, END_TOKEN = 64, 2048, 50256
Batches = Iterator[Any]


@functools.cache
def engine(path: str) -> Any:
    tokenizers.set_max_threads(1)
    tokenizer: Any = tokenizers.Tokenizer.from_file(path)
    return tokenizer.compile()


def encode(path: str, texts: list[str]) -> list[Any]:
    encodings = engine(path).encode_batch(texts, add_special_tokens=False)
    return [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]


def packed(groups: Iterator[list[Any]]) -> Batches:
    """Cuts groups of documents into batches, with no copy but the joining."""
    end = np.array([END_TOKEN])
    rest: Any = np.zeros(0, np.int64)
    for documents in groups:
        tokens = np.concatenate([rest, *(part for ids in documents for part in (ids, end))])
        whole = len(tokens) // (BATCH * LENGTH) * BATCH * LENGTH
        yield from tokens[:whole].reshape(-1, BATCH, LENGTH)
        rest = tokens[whole:]


def loader(batches: Callable[[int, int], Batches], workers: int) -> Batches:
    """`batches` takes a worker's number, and the number of workers."""
    import torch

    def iterate(_: object) -> Batches:
        worker = torch.utils.data.get_worker_info()
        return batches(worker.id, workers) if worker else batches(0, 1)

    torch.set_num_threads(1)
    dataset = type("Rows", (torch.utils.data.IterableDataset,), {"__iter__": iterate})()
    yield from torch.utils.data.DataLoader(dataset, None, num_workers=workers)


def hand_tuned(shards: list[Path], tokenizer: str, group: int) -> Batches:
    import orjson
    import zstandard

    def groups(worker: int, workers: int) -> Iterator[list[Any]]:
        for shard in itertools.cycle(shards[worker::workers]):
            with shard.open("rb") as file:
                content = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                lines = io.BufferedReader(content, 1 << 20)
                while texts := [orjson.loads(x)["text"] for x in itertools.islice(lines, group)]:
                    random.shuffle(texts)
                    yield encode(tokenizer, texts)

    return loader(lambda worker, workers: packed(groups(worker, workers)), 2)


def streamed(shards: list[Path]) -> Any:
    import datasets

    files = [str(shard) for shard in shards]
    return datasets.load_dataset("json", data_files=files, split="train", streaming=True)


def datasets_streaming(shards: list[Path], tokenizer: str, group: int) -> Batches:
    def groups(worker: int, workers: int) -> Iterator[list[Any]]:
        # It deals the shards to the workers itself.
        stream = streamed(shards)
        while True:
            for table in stream.with_format("arrow").iter(group):
                yield encode(tokenizer, table["text"].to_pylist())

    return loader(lambda worker, workers: packed(groups(worker, workers)), 2)


def datasets_map(shards: list[Path], tokenizer: str, group: int) -> Batches:
    """The usual form, in which the dataset's own `map` tokenises and cuts."""
    import torch

    def rows(batch: dict[str, list[str]]) -> dict[str, Any]:
        end = np.array([END_TOKEN])
        tokens = np.concatenate([x for ids in encode(tokenizer, batch["text"]) for x in (ids, end)])
        return {"input_ids": tokens[: len(tokens) // LENGTH * LENGTH].reshape(-1, LENGTH)}

    stream = streamed(shards).map(
        rows, batched=True, batch_size=group, remove_columns=["id", "text"]
    )
    torch.set_num_threads(1)
    while True:
        for batch in torch.utils.data.DataLoader(stream, BATCH, num_workers=2, drop_last=True):
            yield batch["input_ids"]


class ForZephon:
    """The 1.0 engine, in the shape of a tokenizer of `transformers`."""

    eos_token_id = END_TOKEN

    def __init__(self, path: str) -> None:
        self.path = path

    def __call__(self, texts: list[str], **_: Any) -> dict[str, list[Any]]:
        return {"input_ids": encode(self.path, texts)}


def zephon(
    shards: list[Path], tokenizer: str, runner: str, parallelism: int, workers: int
) -> Batches:
    from zephon import Pipeline
    from zephon.io import Dataset
    from zephon.work import StaticMixtureWorkSource

    dataset = Dataset.from_path("text", str(shards[0].parent))
    work = StaticMixtureWorkSource(
        [dataset], {"text": 1.0}, exhausted_policy="repeat", stop_after_passes=None
    )
    pipeline = (
        Pipeline(work)
        .tokenize(
            ForZephon(tokenizer),
            field="text",
            add_attention_mask=False,
            special_tokens="eos",
            parallelism=parallelism,
        )
        .pack_flat(LENGTH, algorithm="wrap", emit_positions=False)
        .batch(BATCH)
        .options(runner=runner, auto_validation="off")
    )

    def batches(*_: int) -> Batches:
        for batch in pipeline:
            yield np.stack([record.payload["input_ids"] for record in batch.records])

    return loader(batches, workers) if workers else batches()


# Each peer's settings, of which the best counts.
PEERS: dict[str, tuple[Callable[..., Batches], list[tuple[Any, ...]]]] = {
    "hand-tuned": (hand_tuned, [(16,), (128,)]),
    "datasets": (datasets_streaming, [(16,), (128,)]),
    "datasets-map": (datasets_map, [(256,)]),
    "zephon": (zephon, [("inline", 1, 0), ("inline", 1, 2), ("threads", 2, 0), ("process", 2, 0)]),
}
