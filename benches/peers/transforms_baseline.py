"""torchvision's v2 transforms on uint8 tensors and one thread, as benches/ours/transforms.rs has
them. Each operation counts with the faster of the two memory layouts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from timing import mean_seconds
from torchvision import io, tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as f

PHOTOS, SIZE = 8, [375, 500]
Operation = Callable[[Any], object]


def operations() -> dict[str, Operation]:
    mode = f.InterpolationMode
    affine = partial(f.affine, angle=15, translate=[9, 4], scale=1.1, shear=[5, 0])
    corners = [[0, 0], [499, 0], [499, 374], [0, 374]], [[30, 20], [450, 5], [490, 330], [10, 360]]
    pixels = (torch.arange(375_000) % 7 - 3.3).reshape(2, *SIZE).permute(1, 2, 0)
    displacement, zero = (2 * pixels / torch.tensor(SIZE[::-1]))[None].contiguous(), torch.tensor(0)
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    return {
        "horizontal_flip": f.horizontal_flip,
        "vertical_flip": f.vertical_flip,
        # torchvision's crop is a view, which the next operation has to copy.
        "crop": lambda x: f.crop(x, 40, 50, 250, 300).clone(),
        "pad constant": lambda x: f.pad(x, [32]),
        "pad reflect": lambda x: f.pad(x, [32], padding_mode="reflect"),
        "resize nearest": lambda x: f.resize(x, [224, 224], mode.NEAREST),
        "resize bilinear": lambda x: f.resize(x, [224, 224]),
        "resize bicubic": lambda x: f.resize(x, [224, 224], mode.BICUBIC),
        "resize up": lambda x: f.resize(x, [800, 1066]),
        "resize plain": lambda x: f.resize(x, [224, 224], antialias=False),
        "affine nearest": affine,
        "affine bilinear": partial(affine, interpolation=mode.BILINEAR),
        "rotate": lambda x: f.rotate(x, 30, expand=True),
        "perspective": lambda x: f.perspective(x, *corners),
        "elastic": lambda x: f.elastic(x, displacement),
        "brightness": lambda x: f.adjust_brightness(x, 1.3),
        "contrast": lambda x: f.adjust_contrast(x, 1.3),
        "saturation": lambda x: f.adjust_saturation(x, 1.3),
        "hue": lambda x: f.adjust_hue(x, 0.1),
        "sharpness": lambda x: f.adjust_sharpness(x, 1.7),
        "gamma": lambda x: f.adjust_gamma(x, 0.7),
        "posterize": lambda x: f.posterize(x, 3),
        "solarize": lambda x: f.solarize(x, 128),
        "autocontrast": f.autocontrast,
        "equalize": f.equalize,
        "invert": f.invert,
        "permute_channels": lambda x: f.permute_channels(x, [2, 0, 1]),
        "grayscale": f.rgb_to_grayscale,
        "gaussian_blur": lambda x: f.gaussian_blur(x, [9, 9], [1.5, 1.5]),
        "gaussian_noise": f.gaussian_noise,
        "jpeg": lambda x: f.jpeg(x, 75),
        "to_dtype, normalize": lambda x: f.normalize(f.to_dtype(x, scale=True), mean, std, True),
        "RandAugment": v2.RandAugment(),
        "AugMix": v2.AugMix(),
        "erase": lambda x: f.erase(x, 40, 50, 250, 300, zero),
    }


def detection() -> Operation:
    corners = [[50.0, 40, 300, 290], [260, 100, 480, 360], [10, 200, 120, 330]]
    boxes = tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=SIZE)
    steps = [
        v2.RandomPhotometricDistort(),
        v2.RandomZoomOut({tv_tensors.Image: (123, 117, 104), "others": 0}),
        v2.RandomIoUCrop(),
        v2.RandomHorizontalFlip(),
        v2.Resize((640, 640)),
        v2.SanitizeBoundingBoxes(),
    ]
    recipe, target = v2.Compose(steps), {"boxes": boxes, "labels": torch.arange(3)}
    return lambda image: recipe(tv_tensors.Image(image), target)


def run(photos: Path) -> dict[str, float]:
    torch.set_num_threads(1)
    files = sorted(photos.iterdir())[:PHOTOS]
    planar = [f.resize(io.decode_image(str(file), "RGB"), SIZE).contiguous() for file in files]
    interleaved = [image.permute(1, 2, 0).contiguous().permute(2, 0, 1) for image in planar]

    def each(operation: Operation, images: list[Any]) -> None:
        for image in images:
            operation(image)

    def best(operation: Operation, seconds: float) -> float:
        works = [partial(each, operation, images) for images in (planar, interleaved)]
        return min(mean_seconds(work, seconds) for work in works) / PHOTOS

    times = {"detection recipe": best(detection(), 2.0)}
    batch, labels = torch.stack(planar) / 255, torch.zeros(PHOTOS, dtype=torch.int64)
    for mix in (v2.MixUp, v2.CutMix):
        work = partial(mix(num_classes=10), batch, labels)
        times[mix.__name__] = mean_seconds(work, 0.1) / PHOTOS
    for name, operation in operations().items():
        times[name] = best(operation, 0.5 if "Aug" in name else 0.05)
    return times
