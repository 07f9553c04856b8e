"""The parts of a sample that transforms know, like torchvision's `tv_tensors`."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base import DType, Resolution, Size
from .._files import DecodeOptions, EncodedImage, Sample
from .._native import call

BoxFormat: TypeAlias = Literal["xyxy", "xywh", "cxcywh"]


class _Values(Sample):
    @property
    def values(self) -> NDArray[Any]:
        """A copy of the numbers."""
        return np.asarray(self._call("values"))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.values, dtype)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.values})"


class _Plain(_Values):
    def __init__(self, values: ArrayLike) -> None:
        self._make(values=values)


class Image(_Plain):
    """Pixels of shape […, C, H, W]: uint8, int32, or float32 from 0 to 1."""

    @staticmethod
    def decode(file: EncodedImage | bytes, options: DecodeOptions | None = None) -> "Image":
        """Decode a picture file as RGB."""
        return cast(Image, call("sample.decode_image", {"file": file, "options": options}))


class Video(_Plain):
    """Frames of shape […, T, C, H, W]."""


class Mask(_Plain):
    """A semantic mask [H, W] or instance masks [N, H, W], resampled by nearest neighbour."""

    @staticmethod
    def decode(file: EncodedImage | bytes, dtype: DType = "uint8") -> "Mask":
        """Decode a mask's file as uint8 or int32, keeping its values or its palette's indices."""
        return cast(Mask, call("sample.decode_mask", {"file": file, "dtype": dtype}))


class Labels(_Plain):
    """A row for each of a sample's objects, which is dropped when its object is."""


class _OnCanvas(_Values):
    @property
    def canvas(self) -> Resolution:
        """The size of the image that they lie on."""
        return cast(Resolution, self._get("canvas"))


class BoundingBoxes(_OnCanvas):
    """Axis-aligned boxes [N, 4]. Moves clamp them to the canvas, unless `clamping` is off."""

    def __init__(
        self, boxes: ArrayLike, format: BoxFormat, canvas: Size, *, clamping: bool = True
    ) -> None:
        self._make(boxes=boxes, format=format, canvas=canvas, clamping=clamping)

    @property
    def format(self) -> BoxFormat:
        """What the four numbers mean."""
        return cast(BoxFormat, self._get("format"))


class KeyPoints(_OnCanvas):
    """Points [N, 2] as x and y, of which each `per_object` belong to one object.

    `flip_pairs` says which of an object's points trade places when it is mirrored.
    """

    def __init__(
        self,
        points: ArrayLike,
        canvas: Size,
        *,
        per_object: int = 1,
        flip_pairs: Sequence[tuple[int, int]] | None = None,
    ) -> None:
        self._make(points=points, canvas=canvas, per_object=per_object, flip_pairs=flip_pairs)
