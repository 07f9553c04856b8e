"""Picture files, and how they become pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ._base import Resolution, Settings, Wrapper, exported
from ._native import call


@dataclass(frozen=True, kw_only=True)
class DecodeOptions(Settings):
    """How files become pixels.

    A picture of more than `max_pixels`, by default 150 million, is corrupt. `upright` says whether
    EXIF orientation is applied. `reduced_scale` decodes large JPEGs at a fraction of their size,
    which changes their pixels a little. `background` is the colour behind transparent pixels.
    """

    _group = "options"

    max_pixels: int | None = None
    upright: bool | None = None
    reduced_scale: bool = False
    background: Sequence[int] | None = None


class Sample(Wrapper):
    """A sample, or a part of one, that stays in Rust. Its attributes are copies."""

    _group = "sample"

    def _get(self, name: str) -> Any:
        return self._call("attribute", name=name)

    def _make(self, /, **arguments: object) -> None:
        self._native = call(f"sample.{self._kind}", arguments)._native


class EncodedImage(Sample):
    """The bytes of a picture file. Plain `bytes` do as well wherever one is taken."""

    def __init__(self, data: bytes) -> None:
        self._make(data=data)

    def __bytes__(self) -> bytes:
        return bytes(self._get("data"))

    def size(self) -> Resolution:
        """The upright picture's size, from its header."""
        return cast(Resolution, self._call("size"))

    def decode(self, options: DecodeOptions | None = None) -> NDArray[np.uint8]:
        """The RGB pixels, of shape [H, W, 3]."""
        return cast(NDArray[np.uint8], self._call("decode", options=options))


@exported
class LabeledImage(NamedTuple):
    """A picture file and its class. `ImageBatch` takes any such pair."""

    image: EncodedImage
    label: int
