"""Competing loaders that read a local folder. Each is an endless stream of batches."""

import ctypes
import itertools
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from job import (
    BATCH,
    EVAL_SIDE,
    MEAN,
    RATIO,
    SCALE,
    SIDE,
    STD,
    Batches,
    Job,
    data_loader,
    decode_and_crop,
    normalised,
    random_box,
    shuffled,
)
from PIL import Image
from torchvision.transforms import v2


def torch_pil(job: Job) -> Batches:
    """What nearly everybody runs: Pillow, v2 transforms, float32 out of the workers."""
    geometry = (
        [v2.RandomResizedCrop(SIDE, SCALE, RATIO), v2.RandomHorizontalFlip()]
        if job.augment
        else [v2.Resize(EVAL_SIDE), v2.CenterCrop(SIDE)]
    )
    floats = [v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True)]
    transform = v2.Compose([*geometry, *floats, v2.Normalize(MEAN.tolist(), STD.tolist())])

    def load(paths: list[Path]) -> list[Any]:
        return [transform(Image.open(path).convert("RGB")) for path in paths]

    return data_loader(job.threads, job.files, load)


def torch_tuned(job: Job) -> Batches:
    """Functional kernels, uint8 through shared memory, normalised by the consumer."""

    def load(paths: list[Path]) -> list[Any]:
        return [decode_and_crop(job, path.read_bytes()) for path in paths]

    return normalised(job, data_loader(job.threads, job.files, load))


def forebay_python(job: Job) -> Batches:
    """forebay's own Python package, which must be installed, with PyTorch's tensors."""
    import forebay

    images = forebay.ImageBatch.train(SIDE) if job.augment else forebay.ImageBatch.eval(SIDE)
    images = images.dtype("uint8") if job.uint8 else images.normalize(forebay.IMAGENET)
    photos = forebay.ImageFolder.open(job.data).shuffle(0).repeat().threads(job.threads)
    return (torch.from_dlpack(batch.images) for batch in photos.batch(BATCH).collate(images))


def forebay_python_busy(job: Job) -> Batches:
    """The same, with a consumer that holds the interpreter's lock half the time, using no core."""
    sleep_with_the_lock, released = ctypes.PyDLL(None).usleep, time.perf_counter()
    owed = 0.0
    for batch in forebay_python(job):
        yield batch
        taken = time.perf_counter()
        owed += taken - released
        sleep_with_the_lock(max(0, round(owed * 1e6)))
        released = time.perf_counter()
        owed -= released - taken


def spdl_pipeline(job: Job, load: Callable[[Path], Any], stack: Callable[..., Any]) -> Batches:
    from spdl.pipeline import PipelineBuilder

    builder = PipelineBuilder().add_source(shuffled(job.files))
    builder = builder.pipe(load, concurrency=2 * job.threads).aggregate(BATCH).pipe(stack)
    pipeline = builder.add_sink(2).build(num_threads=job.threads)
    with pipeline.auto_stop():
        yield from normalised(job, pipeline)


def spdl(job: Job) -> Batches:
    """SPDL's threads with its own decoder, which is FFmpeg's and crops before it converts."""
    from spdl import io

    def load(path: Path) -> Any:
        packets = io.demux_image(str(path))
        if job.augment:
            left, top, width, height = random_box(packets.width, packets.height)
            flip = ",hflip" * (random.random() < 0.5)
        else:
            width = height = min(packets.width, packets.height) * SIDE // EVAL_SIDE
            left, top, flip = (packets.width - width) // 2, (packets.height - height) // 2, ""
        steps = f"crop={width}:{height}:{left}:{top},scale={SIDE}:{SIDE}:flags=bilinear{flip}"
        return io.decode_packets(packets, filter_desc=f"{steps},format=rgb24")

    def stack(frames: list[Any]) -> Any:
        return io.to_numpy(io.convert_frames(frames)).transpose(0, 3, 1, 2)

    return spdl_pipeline(job, load, stack)


def spdl_torchvision(job: Job) -> Batches:
    """SPDL's threads with the kernels of `torch-tuned`."""
    return spdl_pipeline(job, lambda path: decode_and_crop(job, path.read_bytes()), torch.stack)


def dali_tuned(job: Job) -> Batches:
    """DALI on the CPU. For `train` its decoder skips what lies outside the crop."""
    from nvidia.dali import fn, pipeline_def, types

    def graph() -> Any:
        files, _ = fn.readers.file(files=[str(p) for p in job.files], shuffle_after_epoch=True)
        if job.augment:
            images = fn.decoders.image_random_crop(
                files, device="cpu", random_area=SCALE, random_aspect_ratio=RATIO
            )
            geometry = {"size": [SIDE, SIDE], "mirror": fn.random.coin_flip()}
        else:
            images, geometry = fn.decoders.image(files, device="cpu"), {"resize_shorter": EVAL_SIDE}
        return fn.resize_crop_mirror(
            images, crop=[SIDE, SIDE], interp_type=types.INTERP_LINEAR, antialias=True, **geometry
        )

    pipeline = pipeline_def(batch_size=BATCH, num_threads=job.threads, device_id=None)(graph)()
    pipeline.build()
    outputs = iter(lambda: pipeline.run()[0].as_tensor(), None)
    return normalised(job, (np.from_dlpack(output).transpose(0, 3, 1, 2) for output in outputs))


def ffcv_jpeg(job: Job) -> Batches:
    """FFCV, which does less: its files are re-encoded smaller, and its filter is cheaper."""
    from ffcv import fields, loader, transforms, writer
    from ffcv.fields import decoders

    if job.augment:
        crop = decoders.RandomResizedCropRGBImageDecoder((SIDE, SIDE), SCALE, RATIO)
        steps = [crop, transforms.RandomHorizontalFlip()]
    else:
        steps = [decoders.CenterCropRGBImageDecoder((SIDE, SIDE), SIDE / EVAL_SIDE)]
    with tempfile.NamedTemporaryFile(suffix=".beton") as converted:
        field = fields.RGBImageField(write_mode="jpg", max_resolution=500, jpeg_quality=90)
        pictures = [(Image.open(path).convert("RGB"),) for path in job.files]
        writer.DatasetWriter(converted.name, {"image": field}).from_indexed_dataset(pictures)
        del pictures
        batches = loader.Loader(
            converted.name,
            BATCH,
            job.threads,
            order=loader.OrderOption.RANDOM,
            pipelines={"image": steps},
            # One long epoch spares it the restarts of its thread.
            indices=list(range(len(job.files))) * 100,
        )
        endless = itertools.chain.from_iterable(itertools.repeat(batches))
        yield from normalised(job, (images.transpose(0, 3, 1, 2) for (images,) in endless))
