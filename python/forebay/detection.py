"""COCO, and batches of images with their objects."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from numpy.typing import ArrayLike, NDArray

from ._base import Array, DType, Ids, Layout, Resolution, Settings, Size, exported
from ._collators import Collator
from ._dataset import Dataset
from ._files import DecodeOptions, Sample
from ._native import call
from ._nested import ON_HOST
from ._run import Place
from .transform import BoundingBoxes, Image, KeyPoints, Mask, Normalize

__all__ = ["Coco", "Detection", "Detections", "PadImages", "PaddedImages"]


class Detection(Sample):
    """An image of uint8 with its objects, whose boxes and keypoints are floats."""

    def __init__(
        self,
        id: int,
        image: Image,
        boxes: BoundingBoxes,
        labels: Sequence[int] | Ids,
        *,
        original_size: Size | None = None,
        categories: Sequence[int] | None = None,
        crowd: Sequence[int] | None = None,
        masks: Mask | None = None,
        keypoints: KeyPoints | None = None,
        visibility: ArrayLike | None = None,
    ) -> None:
        self._make(**locals())

    @property
    def id(self) -> int:
        """The image's id."""
        return cast(int, self._get("id"))

    @property
    def image(self) -> Image:
        """The image."""
        return cast(Image, self._get("image"))

    @property
    def boxes(self) -> BoundingBoxes:
        """Each object's box."""
        return cast(BoundingBoxes, self._get("boxes"))

    @property
    def labels(self) -> Ids:
        """Each object's class, numbered from 0."""
        return cast(Ids, self._get("labels"))

    @property
    def original_size(self) -> Resolution:
        """The image's size before any transform."""
        return cast(Resolution, self._get("original_size"))

    @property
    def categories(self) -> list[int]:
        """The category id of each class."""
        return cast(list[int], self._get("categories"))

    @property
    def crowd(self) -> NDArray[Any]:
        """Each object's `iscrowd` flag."""
        return cast(NDArray[Any], self._get("crowd"))

    @property
    def masks(self) -> Mask | None:
        """A mask for each object."""
        return cast(Mask | None, self._get("masks"))

    @property
    def keypoints(self) -> KeyPoints | None:
        """The objects' keypoints."""
        return cast(KeyPoints | None, self._get("keypoints"))

    @property
    def visibility(self) -> NDArray[Any] | None:
        """Each keypoint's visibility."""
        return cast(NDArray[Any] | None, self._get("visibility"))


class Coco:
    """Images with a COCO annotation file."""

    @staticmethod
    def open(
        images: Place,
        annotations: Place,
        *,
        masks: bool = False,
        keypoints: bool = False,
        keypoints_with_flip_pairs: bool = False,
        skip_empty: bool = False,
        decode_options: DecodeOptions | None = None,
    ) -> Dataset[Detection]:
        """Open the folder `images`. `skip_empty` leaves out the images that have no object."""
        return cast(Dataset[Detection], call("source.coco", locals()))


@exported
@dataclass(frozen=True)
class PaddedImages:
    """Images in the top left corners of one array, and each one's own height and width."""

    images: Array
    sizes: Array


@exported
@dataclass(frozen=True)
class Detections:
    """Padded images and their objects. Image i has those from `offsets[i]` to `offsets[i + 1]`."""

    images: Array
    sizes: Array
    ids: list[int] = field(metadata=ON_HOST)
    original_sizes: list[Resolution] = field(metadata=ON_HOST)
    offsets: list[int] = field(metadata=ON_HOST)
    boxes: Array
    labels: Array
    crowd: Array
    masks: Array | None
    keypoints: Array | None
    visibility: Array | None


@dataclass(frozen=True, kw_only=True)
class PadImages(Collator, Settings):
    """Pads `Image`s into `PaddedImages`, or `Detection`s into `Detections`."""

    _group = "images"

    multiple_of: int | None = None
    at_least: Size | None = None
    normalize: Normalize | None = None
    layout: Layout | None = None
    dtype: DType = "float32"
