"""The transforms that draw their parameters, or are made of others."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base import Interpolation, Settings, Size, Span, generator
from ._operations import Fill, PadMode
from ._registry import Transform, TransformLike


@dataclass(frozen=True, kw_only=True)
class AugMix(Transform, Settings):
    """Blends the image with `width` chains of random operations. The defaults are torchvision's."""

    severity: int | None = None
    width: int | None = None
    depth: int | None = None
    alpha: float | None = None
    all_steps: bool | None = None
    interpolation: Interpolation | None = None
    fill: Fill | None = None


@dataclass(frozen=True)
class AutoAugment(Transform, Settings):
    """Applies one of a learnt policy's sub-policies."""

    policy: Literal["imagenet", "cifar10", "svhn"] = "imagenet"
    _: KW_ONLY
    interpolation: Interpolation | None = None
    fill: Fill | None = None


@dataclass(frozen=True)
class ColorJitter(Transform, Settings):
    """Changes these by random amounts, in a random order. A factor is within 1 ± its amount."""

    brightness: float | None = None
    contrast: float | None = None
    saturation: float | None = None
    hue: float | None = None


@dataclass(frozen=True)
class Compose(Transform, Settings):
    """Applies transforms in order. A plain list of them does too."""

    transforms: Sequence[Transform]


@dataclass(frozen=True)
class ElasticTransform(Transform, Settings):
    """Displaces by smoothed noise. By default `alpha` is 50, and `sigma` is 5."""

    alpha: float | None = None
    sigma: float | None = None
    _: KW_ONLY
    interpolation: Interpolation | None = None
    fill: Fill | None = None
    mask_fill: float | None = None


@dataclass(frozen=True)
class GaussianNoise(Transform, Settings):
    """Adds normal noise to each value. Floats are clipped to 0 to 1, unless `clip` is off."""

    sigma: float
    _: KW_ONLY
    mean: float | None = None
    clip: bool | None = None


@dataclass(frozen=True)
class RandAugment(Transform, Settings):
    """Applies `steps` random operations of one magnitude: by default two, at 9 of 31 bins."""

    steps: int | None = None
    magnitude: int | None = None
    _: KW_ONLY
    bins: int | None = None
    interpolation: Interpolation | None = None
    fill: Fill | None = None


@dataclass(frozen=True)
class RandomAffine(Transform, Settings):
    """A random `Affine`. `translate` is fractions of the width and height; `shear` is two spans."""

    degrees: Span
    _: KW_ONLY
    translate: tuple[float, float] | None = None
    scale: Span | None = None
    shear: tuple[Span, Span] | None = None
    center: tuple[float, float] | None = None
    interpolation: Interpolation | None = None
    fill: Fill | None = None
    mask_fill: float | None = None


@dataclass(frozen=True)
class RandomApply(Transform, Settings):
    """Applies a transform with a probability."""

    probability: float
    transform: TransformLike


@dataclass(frozen=True)
class RandomChannelPermutation(Transform, Settings):
    """Puts the channels in a random order."""


@dataclass(frozen=True)
class RandomChoice(Transform, Settings):
    """Applies one of several transforms, by their weights."""

    transforms: Sequence[Transform]
    weights: Sequence[float] | None = None


@dataclass(frozen=True)
class RandomCrop(Transform, Settings):
    """Crops at a random position. A smaller image is an error, unless it may be padded."""

    size: Size
    _: KW_ONLY
    pad_if_needed: PadMode | None = None
    fill: Fill | None = None
    mask_fill: float | None = None


@dataclass(frozen=True)
class RandomErasing(Transform, Settings):
    """Erases a random rectangle, by default half the time, with `fill` or with `noise`."""

    probability: float | None = None
    _: KW_ONLY
    area: Span | None = None
    ratio: Span | None = None
    fill: Fill | None = None
    mask_fill: float | None = None
    noise: bool = False
    keep_masks: bool = False


@dataclass(frozen=True)
class RandomGaussianBlur(Transform, Settings):
    """A `GaussianBlur` with a random standard deviation."""

    taps: int
    sigma: Span


@dataclass(frozen=True)
class RandomGrayscale(Transform, Settings):
    """Turns images grey with this probability. They keep their number of channels."""

    probability: float = 0.1


@dataclass(frozen=True)
class RandomHorizontalFlip(Transform, Settings):
    """Mirrors left and right with this probability."""

    probability: float = 0.5


@dataclass(frozen=True, kw_only=True)
class RandomIoUCrop(Transform, Settings):
    """SSD's crop, which overlaps some box enough. Follow it with `SanitizeBoxes`."""

    scale: Span | None = None
    ratio: Span | None = None
    overlaps: Sequence[float] | None = None
    trials: int | None = None


@dataclass(frozen=True)
class RandomJpeg(Transform, Settings):
    """`Jpeg` with a quality from this span."""

    quality: tuple[int, int]


@dataclass(frozen=True)
class RandomOrder(Transform, Settings):
    """Applies all of several transforms, in a random order."""

    transforms: Sequence[Transform]


@dataclass(frozen=True)
class RandomPerspective(Transform, Settings):
    """Moves each corner inwards by a random amount. Both numbers are 0.5 by default."""

    distortion: float | None = None
    probability: float | None = None
    _: KW_ONLY
    interpolation: Interpolation | None = None
    fill: Fill | None = None
    mask_fill: float | None = None


@dataclass(frozen=True, kw_only=True)
class RandomPhotometricDistort(Transform, Settings):
    """SSD's colour changes, each with a `probability`. The defaults are torchvision's."""

    brightness: Span | None = None
    contrast: Span | None = None
    saturation: Span | None = None
    hue: Span | None = None
    probability: float | None = None


@dataclass(frozen=True)
class RandomResize(Transform, Settings):
    """Resizes so that the shorter side is any length in a span, its end included."""

    sides: tuple[int, int]
    _: KW_ONLY
    interpolation: Interpolation | None = None


@dataclass(frozen=True)
class RandomResizedCrop(Transform, Settings):
    """Crops a box of random `area` and aspect `ratio`, and resizes it to `size`."""

    size: Size
    _: KW_ONLY
    area: Span | None = None
    ratio: Span | None = None
    interpolation: Interpolation | None = None
    antialias: bool | None = None


@dataclass(frozen=True)
class RandomRotation(Transform, Settings):
    """A `Rotate` by a random angle."""

    degrees: Span
    _: KW_ONLY
    expand: bool = False
    center: tuple[float, float] | None = None
    interpolation: Interpolation | None = None
    fill: Fill | None = None
    mask_fill: float | None = None


@dataclass(frozen=True)
class RandomShortestSize(Transform, Settings):
    """Resizes so that the shorter side is one of `sides`, and the longer within `longest`."""

    sides: int | Sequence[int]
    longest: int | None = None
    _: KW_ONLY
    interpolation: Interpolation | None = None


@dataclass(frozen=True)
class RandomVerticalFlip(Transform, Settings):
    """Mirrors top and bottom with this probability."""

    probability: float = 0.5


@dataclass(frozen=True, kw_only=True)
class RandomZoomOut(Transform, Settings):
    """Places the image on a larger canvas: by default half the time, 1 to 4 times as large."""

    probability: float | None = None
    scale: Span | None = None
    fill: Fill | None = None
    mask_fill: float | None = None


@dataclass(frozen=True, kw_only=True)
class SanitizeBoxes(Transform, Settings):
    """Drops each object whose box is too small or leaves the canvas. Both limits default to 1."""

    min_side: float | None = None
    min_area: float | None = None


@dataclass(frozen=True)
class SanitizeKeyPoints(Transform, Settings):
    """Drops each object that has a keypoint off the canvas."""


@dataclass(frozen=True)
class ScaleJitter(Transform, Settings):
    """Resizes to fit within `size`, times a random factor: by default 0.1 to 2."""

    size: Size
    _: KW_ONLY
    scale: Span | None = None
    interpolation: Interpolation | None = None


@dataclass(frozen=True, kw_only=True)
class TrivialAugmentWide(Transform, Settings):
    """Applies one random operation, of a random magnitude from a wide range."""

    bins: int | None = None
    interpolation: Interpolation | None = None
    fill: Fill | None = None


class Lambda(Transform):
    """Applies a function to each uint8 `Image`. It gets the pixels [C, H, W] and a generator."""

    def __init__(
        self, function: Callable[[NDArray[np.uint8], np.random.Generator], ArrayLike]
    ) -> None:
        if not callable(function):
            raise TypeError("argument `function`: it must be callable")
        self._make(function=lambda pixels, seed: function(pixels, generator(seed)))


@dataclass(frozen=True)
class BatchMix(Settings):
    """MixUp or CutMix for `ImageBatch.mix`. Each is turned on by the alpha of its distribution."""

    _group = "transform"

    classes: int
    _: KW_ONLY
    mixup: float | None = None
    cutmix: float | None = None
    probability: float | None = None
