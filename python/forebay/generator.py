"""Endless batches with aligned views of each picture, for image-to-image models."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from ._base import Array, Layout, Settings, Span
from ._batches import Batches
from ._dataset import Dataset
from ._files import DecodeOptions
from ._run import Place

__all__ = ["ImageGenerator", "Output"]


@dataclass(frozen=True)
class Output(Settings):
    """One array of each batch. **By default it is BGR and NHWC**, with values from 0 to 1.

    `warp` distorts it, `affine` applies the sample's rotation, scale and translation, and
    `unflipped` ignores its flip. Outputs with equal seed shifts get equal draws. Each of `degrade`
    is applied to a quarter of the samples.
    """

    _group = "source"

    side: int
    _: KW_ONLY
    warp: bool = False
    affine: bool = False
    unflipped: bool = False
    channels: Literal["bgr", "rgb", "gray", "triple_gray"] | None = None
    layout: Layout | None = None
    range: Span | None = None
    seed_shift: int | None = None
    warp_seed_shift: int | None = None
    color_shift: float | None = None
    degrade: Sequence[
        Literal["motion_blur", "gaussian_blur", "shrink", "pixelate", "jpeg", "sharpen"]
    ] = ()


class ImageGenerator:
    """A generator that is modelled on DeepFaceLab's."""

    @staticmethod
    def open(
        source: Place | Dataset[Any],
        outputs: Sequence[Output],
        *,
        batch: int | None = None,
        batch_per_rank: int | None = None,
        seed: int | None = None,
        rotation: Span | None = None,
        scale: Span | None = None,
        translate: tuple[Span, Span] | None = None,
        flip: float | None = None,
        decode_options: DecodeOptions | None = None,
        recursive: bool = False,
        allow_empty: bool = False,
    ) -> Batches[list[Array]]:
        """Batches with an array for each output, from a folder or a dataset of picture files.

        By default a sample turns by ±10°, is scaled and moved by 5%, and is flipped with a
        probability of 0.4.
        """
        batches = Batches._of("source.generator", **locals())
        batches._is_whole_run = True
        return batches
