"""Multi-view scenes, with intrinsics and poses."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple, TypeAlias, cast

from ._base import Array, Settings, exported
from ._collators import Collator
from ._dataset import Dataset
from ._files import DecodeOptions, EncodedImage, Sample
from ._images import SeekIndex
from ._native import call
from ._run import Place

__all__ = [
    "Frame",
    "Scene",
    "SceneBatch",
    "SceneViews",
    "Scenes",
    "ViewArrays",
    "ViewSelection",
    "Views",
]

#: A number takes every frame that is so far from the last.
Spacing: TypeAlias = Literal["random", "even"] | int


@exported
class Views(NamedTuple):
    """How many input views and target views a sample has."""

    inputs: int
    targets: int


@dataclass(frozen=True, kw_only=True)
class ViewSelection(Settings):
    """How frames are chosen from a window whose length is drawn from `span`.

    By default the inputs are evenly spaced, the targets are random and may `overlap` them, and the
    inputs are reversed with a probability of 0.5 and never shuffled.
    """

    _group = "options"

    span: tuple[int, int] | None = None
    inputs: Spacing | None = None
    targets: Spacing | None = None
    overlap: bool | None = None
    reverse: float | None = None
    shuffle: float | None = None


@exported
@dataclass(frozen=True)
class Frame:
    """A picture with its fx, fy, cx and cy, and its matrix from camera to scene."""

    index: int
    path: str
    image: EncodedImage
    intrinsics: tuple[float, ...]
    pose: tuple[tuple[float, ...], ...]


class Scene(Sample):
    """The frames that have been chosen of one scene."""

    @property
    def name(self) -> str:
        """The scene's name."""
        return str(self._get("name"))

    @property
    def inputs(self) -> list[Frame]:
        """The input views."""
        return list(self._get("inputs"))

    @property
    def targets(self) -> list[Frame]:
        """The target views."""
        return list(self._get("targets"))


class Scenes:
    """Scenes that are each described by a JSON file."""

    @staticmethod
    def open(
        location: Place,
        *,
        views: Views | None = None,
        selection: ViewSelection | None = None,
        scene_scale: float | None = 1.0,
    ) -> Dataset[Scene]:
        """Open a folder or a pattern. Unless a sampler draws them, `views` are 6 and 6 by default.

        Poses are normalised to the mean input camera, unless `scene_scale` is `None`.
        """
        return cast(Dataset[Scene], call("source.scenes", locals()))


@exported
@dataclass(frozen=True)
class ViewArrays:
    """`images` [B, V, 3, H, W], `intrinsics` [B, V, 4], `poses` [B, V, 4, 4] and `indices`.

    The last has each frame's number within its scene, and the shape [B, V, 1].
    """

    images: Array
    intrinsics: Array
    poses: Array
    indices: Array


@exported
@dataclass(frozen=True)
class SceneViews:
    """A batch of scenes."""

    names: list[str]
    inputs: ViewArrays
    targets: ViewArrays


@dataclass(frozen=True)
class SceneBatch(Collator, Settings):
    """Resizes and crops scenes' frames, and adjusts their intrinsics, into `SceneViews`.

    `pixel_centers` says where the intrinsics put a pixel's centre: "half" as in COLMAP, which is
    the default, or "integer" as in OpenCV.
    """

    _group = "images"

    height: int
    width: int
    _: KW_ONLY
    pixel_centers: Literal["half", "integer"] | None = None
    square_crop: bool = False
    around_principal_point: bool = False
    decode_options: DecodeOptions | None = None
    seek_index: SeekIndex | None = None
