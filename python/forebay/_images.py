"""The collators of picture files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

from ._base import (
    Array,
    DType,
    Interpolation,
    Layout,
    Rect,
    Resolution,
    Span,
    Wrapper,
    exported,
    required,
)
from ._collators import Collator
from ._files import DecodeOptions
from ._native import Handle, call
from ._run import Row
from .transform import BatchMix, Normalize, RandomErasing, TransformLike

if TYPE_CHECKING:
    from ._dataset import Dataset


@exported
class LabeledImages(NamedTuple):
    """A batch of images and their classes."""

    images: Array
    labels: Array


@exported
class MaskedImages(NamedTuple):
    """A batch of images and their masks, which are int64 of shape [B, H, W]."""

    images: Array
    masks: Array


@exported
@dataclass(frozen=True)
class Geometry:
    """Where each image comes from.

    `original_sizes` is [B, 2]. `crops` is [B, 4]: top, left, height and width in the picture's own
    pixels. `offsets` is [B, 2], SDXL's crop coordinates. `flips` is [B].
    """

    original_sizes: Array
    crops: Array
    offsets: Array
    flips: Array


@exported
@dataclass(frozen=True)
class Unnormalized:
    """Images that `prefetch_to` turns into `levels * scale + bias`, of type `dtype`."""

    levels: Array
    scale: Array
    bias: Array
    dtype: str


class Cropping(Wrapper):
    """Which part of each picture an `ImageBatch` resizes to its output size."""

    @classmethod
    def random(cls, area: Span = (0.08, 1.0), ratio: Span = (3 / 4, 4 / 3)) -> Self:
        """As torchvision's `RandomResizedCrop`."""
        return cls._wrap(call("images.random", {"area": area, "ratio": ratio}))

    @classmethod
    def center(cls, short_side: int) -> Self:
        """As torchvision's `Resize(short_side)`, and then a `CenterCrop` of the output size."""
        return cls._wrap(call("images.center", {"short_side": short_side}))

    @classmethod
    def cover(cls) -> Self:
        """The largest central box that has the output's proportions."""
        return cls._wrap(call("images.cover", {}))

    @classmethod
    def whole(cls) -> Self:
        """The whole picture, whatever that does to its proportions."""
        return cls._wrap(call("images.whole", {}))

    @classmethod
    def custom(cls, choose: Callable[[Resolution, Row], Rect]) -> Self:
        """The box that `choose` returns, given the upright picture's size."""
        return cls._wrap(call("images.custom", {"choose": choose}))


class PixelCache(Wrapper):
    """Decoded pictures in memory that a host's ranks share. The output is the same with it."""

    @staticmethod
    def of(dataset: "Dataset[Any]", bytes: int) -> "PixelCache":
        """A cache of at most `bytes` for a dataset's source."""
        return cast(PixelCache, call("dataset.pixel_cache", {"self": dataset, "bytes": bytes}))


class SeekIndex(Wrapper):
    """Places within JPEGs at which decoding can begin. The output is the same with it."""

    @staticmethod
    def of(dataset: "Dataset[Any]") -> "SeekIndex":
        """The index of a dataset's source, in the cache folder."""
        return cast(SeekIndex, call("dataset.seek_index", {"self": dataset}))


class _Pictures(Collator):
    """What `ImageBatch` and `ViewBatch` share."""

    _group = "images"
    _settings: dict[str, object]

    def _with(self, **settings: object) -> Self:
        copy = type(self).__new__(type(self))
        copy._settings = {"dtype": "float32", **getattr(self, "_settings", {}), **settings}
        copy._make(**copy._settings)
        return copy

    def dtype(self, dtype: DType) -> Self:
        """Set the output's type: float32, float16, bfloat16, or uint8 for levels from 0 to 255."""
        return self._with(dtype=dtype)

    def with_masks(self) -> Self:
        """Take pairs of a picture's file and its mask's, and give `MaskedImages`."""
        return self._with(masks=True)

    def with_geometry(self) -> Self:
        """Give the images as a pair with their `Geometry`."""
        return self._with(geometry=True)


class ImageBatch(_Pictures):
    """Decodes, crops, resizes, flips and normalises picture files, straight into a batch.

    Pairs of a file and a label give `LabeledImages`, and files alone give one array. By default it
    is float32 from 0 to 1, in NCHW order. Each method returns a changed copy.
    """

    def __init__(self, height: int, width: int, cropping: Cropping) -> None:
        recipe = call("images.new", {"height": height, "width": width, "cropping": cropping})
        vars(self).update(vars(self._with(recipe=recipe)))

    @classmethod
    def train(cls, side: int) -> Self:
        """ImageNet's training recipe: a random resized crop, flipped half the time."""
        return cls.__new__(cls)._with(recipe=call("images.train", {"side": side}))

    @classmethod
    def eval(cls, side: int) -> Self:
        """ImageNet's evaluation recipe: the shorter side to 8/7 of `side`, and then the centre."""
        return cls.__new__(cls)._with(recipe=call("images.eval", {"side": side}))

    @property
    def _recipe(self) -> Handle:
        return cast(Handle, self._settings["recipe"])

    def _set(self, name: str, value: object) -> Self:
        return self._with(
            recipe=call("images.set", {"recipe": self._recipe, name: required(name, value)})
        )

    def sized_by_step(self) -> Self:
        """Give each batch the `Resolution` that its sampler has drawn."""
        return self._set("sized_by_step", True)

    def interpolation(self, interpolation: Interpolation) -> Self:
        """Resize with "bilinear", which is the default, "bicubic" or "lanczos"."""
        return self._set("interpolation", interpolation)

    def mask_interpolation(self, interpolation: Interpolation) -> Self:
        """Resize masks with "nearest", which is the default, or with Pillow's "nearest_exact"."""
        return self._set("mask_interpolation", interpolation)

    def channels(self, channels: int) -> Self:
        """Give 1 channel of grey, 3 of RGB, which is the default, or 4 of RGBA."""
        return self._set("channels", channels)

    def flip(self, probability: float) -> Self:
        """Mirror each image left to right with this probability."""
        return self._set("flip", probability)

    def transform(self, transform: TransformLike) -> Self:
        """Apply a transform that keeps the size to each resized picture. Each call adds one."""
        return self._set("transform", transform)

    def erase(self, erasing: RandomErasing) -> Self:
        """Erase after normalising, so that the fill is on the output's scale."""
        return self._set("erase", erasing)

    def normalize(self, normalize: Normalize) -> Self:
        """Subtract each channel's mean, and divide by its deviation."""
        return self._set("normalize", normalize)

    def normalize_on_device(self, normalize: Normalize) -> Self:
        """As `normalize`, but the batch stays uint8 until `prefetch_to` has copied it."""
        return self._with(normalize_on_device=required("normalize", normalize))

    def layout(self, layout: Layout) -> Self:
        """Set the order of the axes."""
        return self._set("layout", layout)

    def decode_options(self, options: DecodeOptions) -> Self:
        """Set the pixel limit, and what is done with orientation and transparency."""
        return self._set("decode_options", options)

    def seek_index(self, index: SeekIndex) -> Self:
        """Jump to each JPEG's crop through `index`, and add the files that it lacks."""
        return self._set("seek_index", index)

    def pixel_cache(self, cache: PixelCache) -> Self:
        """Take each picture's pixels from `cache`, and add those that it lacks."""
        return self._set("pixel_cache", cache)

    def mix(self, mix: BatchMix) -> Self:
        """Apply MixUp or CutMix. The labels become shares of shape [batch, classes]."""
        return self._with(mix=required("mix", mix))


class ViewBatch(_Pictures):
    """Makes a list of views of each picture, which is decoded only once.

    `views` has pairs of a count and the `ImageBatch` for that many views. Call `dtype`,
    `with_masks` and `with_geometry` on the `ViewBatch` itself.
    """

    def __init__(self, views: Sequence[tuple[int, ImageBatch]]) -> None:
        for _, view in views:
            is_plain = isinstance(view, ImageBatch) and len(view._settings) == 2
            if not is_plain or view._settings["dtype"] != "float32":
                raise ValueError(
                    "argument `views`: each needs an `ImageBatch` without `dtype`, `mix`, "
                    "`normalize_on_device`, `with_masks` or `with_geometry`"
                )
        vars(self).update(vars(self._with(views=[(count, view._recipe) for count, view in views])))
