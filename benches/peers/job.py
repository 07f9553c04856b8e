"""The job that every loader is given, and the steps that several peers share."""

import math
import random
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch.utils.data import DataLoader
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms.v2 import functional

SIDE, EVAL_SIDE, BATCH = 224, 256, 64
SCALE, RATIO = (0.08, 1.0), (3 / 4, 4 / 3)
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)

T = TypeVar("T")
Batches = Generator[Any, None, None]


@dataclass(frozen=True)
class Job:
    data: Path
    files: list[Path]
    augment: bool
    threads: int
    endpoint: str
    uint8: bool


def shuffled(items: Sequence[T]) -> Iterator[T]:
    """All the items in a new order, again and again."""
    rng = random.Random(0)
    while True:
        yield from rng.sample(items, len(items))


def random_box(width: int, height: int) -> tuple[int, int, int, int]:
    """RandomResizedCrop's (left, top, width, height), without torch's per-call overhead."""
    for _ in range(10):
        area = width * height * random.uniform(*SCALE)
        ratio = math.exp(random.uniform(math.log(RATIO[0]), math.log(RATIO[1])))
        w, h = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < w <= width and 0 < h <= height:
            return random.randint(0, width - w), random.randint(0, height - h), w, h
    w, h = min(width, round(height * RATIO[1])), min(height, round(width / RATIO[0]))
    return (width - w) // 2, (height - h) // 2, w, h


def decode_and_crop(job: Job, data: bytes) -> Any:
    """A file's bytes to a uint8 CHW tensor, by libjpeg-turbo and torchvision's kernels."""
    image = decode_image(torch.frombuffer(bytearray(data), dtype=torch.uint8), ImageReadMode.RGB)
    if not job.augment:
        return functional.center_crop(functional.resize(image, [EVAL_SIDE]), [SIDE, SIDE])
    left, top, w, h = random_box(image.shape[2], image.shape[1])
    image = functional.resized_crop(image, top, left, h, w, [SIDE, SIDE], antialias=True)
    return image.contiguous().flip(-1) if random.random() < 0.5 else image


def normalised(job: Job, batches: Iterable[Iterable[Any]]) -> Batches:
    """Turns uint8 CHW images into one reused float batch, an image at a time (in cache)."""
    if job.uint8:
        yield from batches
    scale, bias = (1 / (255 * STD))[:, None, None], (-MEAN / STD)[:, None, None]
    out: Any = np.empty((BATCH, 3, SIDE, SIDE), np.float32)
    for batch in batches:
        for slot, image in zip(out, batch, strict=True):
            slot[...] = np.asarray(image)
            slot *= scale
            slot += bias
        yield out


def data_loader(workers: int, keys: Sequence[T], load: Callable[[list[T]], list[Any]]) -> Batches:
    """A torch DataLoader whose workers each load whole batches."""

    class Dataset:
        def __getitems__(self, batch: list[T]) -> list[Any]:
            return load(batch)

    dataset: Any = Dataset()
    yield from DataLoader(
        dataset,
        batch_size=BATCH,
        sampler=shuffled(keys),
        num_workers=workers,
        multiprocessing_context="fork",
        in_order=False,
    )
