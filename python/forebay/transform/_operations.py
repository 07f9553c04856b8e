"""The operations, whose parameters are fixed."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias, cast

from numpy.typing import ArrayLike

from .._base import Interpolation, Rect, Resolution, Settings, Size
from ._registry import Operation
from ._types import BoxFormat

#: One pixel value, or one for each channel.
Fill: TypeAlias = float | Sequence[float]
PadMode: TypeAlias = Literal["constant", "edge", "reflect", "symmetric"]


@dataclass(frozen=True, kw_only=True)
class Affine(Operation, Settings):
    """Shears, rotates clockwise and scales about `center`, in degrees, and then translates."""

    angle: float | None = None
    translate: tuple[float, float] | None = None
    scale: float | None = None
    shear: tuple[float, float] | None = None
    center: tuple[float, float] | None = None
    interpolation: Interpolation | None = None
    fill: Fill | None = None
    mask_fill: float | None = None


@dataclass(frozen=True)
class Autocontrast(Operation, Settings):
    """Stretches each channel from black to white."""


@dataclass(frozen=True)
class Brightness(Operation, Settings):
    """Multiplies by a factor: 0 gives black, and 1 changes nothing."""

    factor: float


@dataclass(frozen=True)
class CenterCrop(Operation, Settings):
    """Keeps the centre."""

    size: Size


@dataclass(frozen=True)
class Clamp(Operation, Settings):
    """Clamps boxes to their canvas, and keypoints to its last pixels."""


@dataclass(frozen=True)
class Contrast(Operation, Settings):
    """Blends with the mean grey: 0 gives that grey, and 1 changes nothing."""

    factor: float


@dataclass(frozen=True)
class ConvertBoxFormat(Operation, Settings):
    """Gives boxes this format."""

    format: BoxFormat


@dataclass(frozen=True)
class Crop(Operation, Settings):
    """Keeps a rectangle. One that leaves the image is an error."""

    rect: Rect


@dataclass(frozen=True)
class Elastic(Operation, Settings):
    """Warps by a `displacement` [2, H, W]: how far right, and down, each pixel is taken from."""

    displacement: ArrayLike
    _: KW_ONLY
    interpolation: Interpolation | None = None
    fill: Fill | None = None
    mask_fill: float | None = None


@dataclass(frozen=True)
class Equalize(Operation, Settings):
    """Flattens each channel's histogram, as Pillow does."""


@dataclass(frozen=True)
class Erase(Operation, Settings):
    """Fills a rectangle, in masks too unless `keep_masks` is set."""

    rect: Rect
    _: KW_ONLY
    fill: Fill | None = None
    mask_fill: float | None = None
    keep_masks: bool = False


@dataclass(frozen=True)
class Gamma(Operation, Settings):
    """Gives `gain * value ** gamma`, with values scaled from 0 to 1."""

    gamma: float
    gain: float | None = None


@dataclass(frozen=True)
class GaussianBlur(Operation, Settings):
    """Blurs with a kernel of `taps` by `taps`, an odd number."""

    taps: int
    sigma: float


@dataclass(frozen=True)
class Grayscale(Operation, Settings):
    """Gives grey, in 1 or 3 channels."""

    channels: int = 1


@dataclass(frozen=True)
class HorizontalFlip(Operation, Settings):
    """Mirrors left and right."""


@dataclass(frozen=True)
class Hue(Operation, Settings):
    """Shifts the hue by this fraction of a full turn, from -0.5 to 0.5."""

    shift: float


@dataclass(frozen=True)
class Invert(Operation, Settings):
    """Gives the negative."""


@dataclass(frozen=True)
class Jpeg(Operation, Settings):
    """Gives the artefacts of JPEG compression at this quality, from 1 to 100."""

    quality: int


@dataclass(frozen=True)
class Keep(Operation, Settings):
    """Keeps the objects whose flag is set: their boxes, keypoints, labels and masks."""

    flags: Sequence[bool]


@dataclass(frozen=True)
class LinearTransformation(Operation, Settings):
    """Flattens each image, subtracts `mean` and multiplies by `matrix`, as whitening does."""

    matrix: ArrayLike
    mean: Sequence[float]


@dataclass(frozen=True)
class Normalize(Operation, Settings):
    """Subtracts each channel's mean, and divides by its standard deviation."""

    _group = "options"

    mean: float | Sequence[float]
    std: float | Sequence[float]


@dataclass(frozen=True)
class Pad(Operation, Settings):
    """Adds margins: left, top, right and bottom."""

    margins: tuple[int, int, int, int]
    _: KW_ONLY
    mode: PadMode | None = None
    fill: Fill | None = None
    mask_fill: float | None = None


@dataclass(frozen=True)
class PermuteChannels(Operation, Settings):
    """Makes channel `order[i]` channel i."""

    order: Sequence[int]


@dataclass(frozen=True)
class Perspective(Operation, Settings):
    """Maps the four points `start`, each an x and a y, to the points `end`."""

    start: Sequence[tuple[float, float]]
    end: Sequence[tuple[float, float]]
    _: KW_ONLY
    interpolation: Interpolation | None = None
    fill: Fill | None = None
    mask_fill: float | None = None


@dataclass(frozen=True)
class Posterize(Operation, Settings):
    """Keeps this many of each value's 8 bits."""

    bits: int


@dataclass(frozen=True)
class Resize(Operation, Settings):
    """Resizes to a height and a width. One number is the shorter side, within `longest`."""

    size: Size
    _: KW_ONLY
    longest: int | None = None
    interpolation: Interpolation | None = None
    antialias: bool | None = None

    def __post_init__(self) -> None:
        if self.longest is not None and not isinstance(self.size, int):
            raise ValueError("argument `longest`: it needs a `size` that is one number")
        super().__post_init__()

    def on(self, size: Size) -> Resolution:
        """The size that an image of `size` gets. A kernel learns the new size by this."""
        return cast(Resolution, self._call("resized", size=size))


@dataclass(frozen=True)
class Rotate(Operation, Settings):
    """Rotates counter-clockwise, in degrees. `expand` grows the canvas to hold the whole image."""

    angle: float
    _: KW_ONLY
    expand: bool = False
    center: tuple[float, float] | None = None
    interpolation: Interpolation | None = None
    fill: Fill | None = None
    mask_fill: float | None = None


@dataclass(frozen=True)
class Saturation(Operation, Settings):
    """Blends with each pixel's grey: 0 gives a grey image, and 1 changes nothing."""

    factor: float


@dataclass(frozen=True)
class SetClamping(Operation, Settings):
    """Sets whether operations that move boxes also clamp them to their canvas."""

    clamping: bool


@dataclass(frozen=True)
class Sharpness(Operation, Settings):
    """Blends with a smoothed copy: 0 gives that, 1 changes nothing, and 2 sharpens."""

    factor: float


@dataclass(frozen=True)
class Solarize(Operation, Settings):
    """Inverts the values at or above this fraction of white."""

    threshold: float


@dataclass(frozen=True)
class ToRgb(Operation, Settings):
    """Gives a grey image three equal channels."""


@dataclass(frozen=True)
class UniformTemporalSubsample(Operation, Settings):
    """Keeps this many of a video's frames, evenly spaced."""

    frames: int


@dataclass(frozen=True)
class VerticalFlip(Operation, Settings):
    """Mirrors top and bottom."""
