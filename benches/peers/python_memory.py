"""Prints the resident memory of forebay's Python package over 10,000 steps of three pipelines."""

import argparse
import itertools
from collections.abc import Iterator
from typing import Any

import forebay
import numpy as np
import psutil

STEPS = 10_000


def megabytes(batches: forebay.Batches[Any]) -> Iterator[str]:
    steps = itertools.chain.from_iterable(itertools.repeat(batches))
    for step, _ in enumerate(itertools.islice(steps, STEPS), 1):
        batches.state_dict()
        if step % 2000 == 1000 or step == STEPS:
            yield f"{psutil.Process().memory_info().rss / 1e6:.0f} MB at step {step}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos")
    photos = forebay.ImageFolder.open(parser.parse_args().photos).shuffle(0).batch(8)
    images = photos.collate(forebay.ImageBatch.train(224).normalize(forebay.IMAGENET))
    print("arrays:", *megabytes(images.repeat()), sep="\n  ")
    print("tensors, epoch by epoch:", *megabytes(images.prefetch_to("cpu")), sep="\n  ")

    def sample(index: int, row: forebay.Row) -> dict[str, Any]:
        return {"x": row.rng().random(10_000, np.float32), "name": str(index)}

    own = forebay.Dataset.from_fn(1000, sample, with_row=True).par_map(lambda fields: fields)
    stacked = own.shuffle(0).batch(8).collate(forebay.Stack())
    print("a source in Python:", *megabytes(stacked), sep="\n  ")


if __name__ == "__main__":
    main()
