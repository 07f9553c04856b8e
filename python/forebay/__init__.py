"""forebay keeps GPUs fed. Step k holds the same data on any threads, ranks and restarts.

batches = (
    forebay.ImageFolder.open("s3://my-bucket/train")
    .shuffle(42).rank(forebay.Rank.from_env()).batch(1024)
    .collate(forebay.ImageBatch.train(224).normalize(forebay.IMAGENET))
    .prefetch_to("cuda")
)
for epoch in range(90):
    for images, labels in batches:
        ...
"""

import atexit

from . import _native, detection, generator, prior, scenes, tokens, transform
from ._arrays import BFloat16Array
from ._base import Rect, Resolution
from ._batch import Batch, Replacement
from ._batches import Batches
from ._collators import Collator, PadBatch, Padded, Ragged, RaggedRows, Stack
from ._dataset import Dataset
from ._errors import (
    ChangedError,
    CheckpointError,
    ConfigError,
    CorruptError,
    DataWarning,
    DeniedError,
    DeviceError,
    Error,
    ForkError,
    IoError,
    LimitError,
    NotFoundError,
    OutOfMemoryError,
    PanicError,
    SavedIndexError,
)
from ._files import DecodeOptions, EncodedImage, LabeledImage
from ._images import (
    Cropping,
    Geometry,
    ImageBatch,
    LabeledImages,
    MaskedImages,
    PixelCache,
    SeekIndex,
    Unnormalized,
    ViewBatch,
)
from ._pipeline import Pipeline
from ._run import Checkpoint, Location, Rank, Row
from ._samplers import AspectBuckets, DynamicBatches, Pool, RepeatedAugmentation, Sampler, Schedule
from ._sources import ImageFolder, Record, RecordOptions, Records
from ._stats import StageTimes, Stats, Summary
from .transform import Normalize

__all__ = [
    "IMAGENET",
    "AspectBuckets",
    "BFloat16Array",
    "Batch",
    "Batches",
    "ChangedError",
    "Checkpoint",
    "CheckpointError",
    "Collator",
    "ConfigError",
    "CorruptError",
    "Cropping",
    "DataWarning",
    "Dataset",
    "DecodeOptions",
    "DeniedError",
    "DeviceError",
    "DynamicBatches",
    "EncodedImage",
    "Error",
    "ForkError",
    "Geometry",
    "ImageBatch",
    "ImageFolder",
    "IoError",
    "LabeledImage",
    "LabeledImages",
    "LimitError",
    "Location",
    "MaskedImages",
    "Normalize",
    "NotFoundError",
    "OutOfMemoryError",
    "PadBatch",
    "Padded",
    "PanicError",
    "Pipeline",
    "PixelCache",
    "Pool",
    "Ragged",
    "RaggedRows",
    "Rank",
    "Record",
    "RecordOptions",
    "Records",
    "Rect",
    "RepeatedAugmentation",
    "Replacement",
    "Resolution",
    "Row",
    "Sampler",
    "SavedIndexError",
    "Schedule",
    "SeekIndex",
    "Stack",
    "StageTimes",
    "Stats",
    "Summary",
    "Unnormalized",
    "ViewBatch",
    "detection",
    "generator",
    "prior",
    "scenes",
    "tokens",
    "transform",
]

__version__ = _native.VERSION

#: The mean and standard deviation of ImageNet's channels.
IMAGENET = Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))

atexit.register(_native.stop_callbacks)
