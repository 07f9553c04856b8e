"""Pictures with masks, and each one's reference pixels for every filter and number of channels.

    views.py pillow|torchvision PHOTOS OUT

`torchvision` goes through its kernels for tensors. `pillow` resizes pictures in the same order, the
width first, and follows its arithmetic for masks. Left to itself, Pillow 13 takes the height first
where that shrinks much more, and so clips a filter's overshoot elsewhere.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

USES_TORCHVISION = sys.argv[1] == "torchvision"
FILTERS = ["bilinear", "bicubic", "lanczos"]


def placements(width, height):
    """Each one's box, the size that this is resized to, the centre that is kept, and its flip."""
    box, short = (height // 5, width // 7, height * 2 // 3, width // 2), min(width, height)
    yield (
        "eval",
        (0, 0, height, width),
        (256 * height // short, 256 * width // short),
        (224, 224),
        False,
    )
    yield "small", box, (96, 80), (96, 80), True
    yield "large", box, (400, 512), (400, 512), False


def by_torchvision(image, name, box, size, kept, flips):
    import torch
    from torchvision import tv_tensors
    from torchvision.transforms.v2 import InterpolationMode, functional

    if isinstance(image, np.ndarray):
        image = tv_tensors.Mask(torch.from_numpy(image.astype("i4")))
    else:
        image = functional.pil_to_tensor(image)
    image = functional.resized_crop(image, *box, list(size), InterpolationMode(name))
    image = functional.center_crop(image, list(kept))
    values = np.asarray(functional.horizontal_flip(image) if flips else image)
    return values.transpose(1, 2, 0) if values.ndim == 3 else values


def by_pillow(image, name, box, size, kept, flips):
    top, left, height, width = box
    if isinstance(image, np.ndarray):
        axes = zip((top, left), (height, width), size, strict=True)
        places = [
            a + (np.arange(n, dtype="f4") * (np.float32(o) / n)).astype(int) for a, o, n in axes
        ]
        values = image[np.ix_(*places)]
    else:
        part = image.crop((left, top, left + width, top + height))
        resample = Image.Resampling[name.upper()]
        values = np.asarray(part.resize((size[1], height), resample).resize(size[::-1], resample))
    top, left = (round((side - own) / 2) for side, own in zip(size, kept, strict=True))
    return values[top : top + kept[0], left : left + kept[1]][:, :: -1 if flips else 1]


def main():
    out, view = Path(sys.argv[3]), by_torchvision if USES_TORCHVISION else by_pillow
    for name in ("images", "rgba", "masks", "expected"):
        (out / name).mkdir()
    paths = sorted(path for path in Path(sys.argv[2]).rglob("*") if path.is_file())[::10]
    for number, path in enumerate(paths):
        shutil.copy(path, out / f"images/{number}.jpg")
        photo = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
        grey = photo.convert("L")
        alpha = ImageOps.mirror(grey)
        Image.merge("RGBA", [*photo.split(), alpha]).save(
            out / f"rgba/{number}.png", compress_level=1
        )
        mask = photo.quantize(
            [4, 16, 200][number % 3], dither=Image.Dither.NONE, method=Image.Quantize.FASTOCTREE
        )
        if number % 4 == 0:
            mask = Image.fromarray(np.asarray(grey).astype("u2") * 257)
        mask.save(out / f"masks/{number}.png", compress_level=1)
        for geometry, *place in placements(*photo.size):
            prefix = f"{out}/expected/{number}-{geometry}"
            view(np.asarray(mask), "nearest", *place).astype("<u2").tofile(f"{prefix}-mask")
            for name in FILTERS:
                rgb = view(photo, name, *place)
                rgb.tofile(f"{prefix}-{name}-3")
                view(grey, name, *place).tofile(f"{prefix}-{name}-1")
                np.dstack([rgb, view(alpha, name, *place)]).tofile(f"{prefix}-{name}-4")


if __name__ == "__main__":
    main()
