"""The jobs of benches/recipes.rs in a DataLoader with two workers.

Each job is written in two ways, and the quicker counts. Workers send uint8, and the consumer makes
the same float32 and int64 arrays that forebay delivers. The data folder has JPEGs; `prepare` adds a
mask and a caption to each. FOREBAY_TOKENIZER names a tokenizer.json, and FOREBAY_FASHION_MNIST a
folder of idx files if Debian's is not installed.
"""

import gzip
import math
import os
import random
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from job import MEAN, STD, shuffled
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from tokenizers import Tokenizer
from torch.utils.data import DataLoader
from torchvision.datasets import FashionMNIST
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional

SECONDS = 10
# Each view's side, area, and probabilities of blurring and of solarising.
GLOBAL_VIEWS = [(224, (0.4, 1.0), 1.0, 0.0), (224, (0.4, 1.0), 0.1, 0.2)]
VIEWS = GLOBAL_VIEWS + [(96, (0.05, 0.4), 0.5, 0.0)] * 8
BICUBIC, NEAREST = v2.InterpolationMode.BICUBIC, v2.InterpolationMode.NEAREST
SCALE = torch.from_numpy(1 / (255 * STD))[:, None, None]
BIAS = torch.from_numpy(-MEAN / STD)[:, None, None]


def prepare(out: Path, photos: Path) -> None:
    """A mask has six classes in smooth regions, and a caption is 12 words of the manual."""
    words = (Path(__file__).parents[2] / "docs/concepts.md").read_text().split()
    for name in ("images", "masks", "FashionMNIST/raw"):
        (out / name).mkdir(parents=True)
    files = [path for path in sorted(photos.rglob("*")) if path.suffix.lower() in (".jpg", ".jpeg")]
    for number, path in enumerate(files):
        shutil.copy(path, out / f"images/{number}.jpg")
        photo = ImageOps.exif_transpose(Image.open(path)).convert("L")
        smooth = photo.resize((12, 12), Image.Resampling.BOX).resize(photo.size)
        mask = smooth.point(lambda level: level // 43)
        mask.putpalette(range(256))
        mask.save(out / f"masks/{number}.png", bits=8)
        (out / f"images/{number}.txt").write_text(" ".join(random.Random(number).sample(words, 12)))
    shutil.copy(os.environ["FOREBAY_TOKENIZER"], out / "tokenizer.json")
    fashion = os.environ.get("FOREBAY_FASHION_MNIST", "/usr/share/datasets/fashion-mnist")
    for path in Path(fashion).glob("*-ubyte.gz"):
        (out / "FashionMNIST/raw" / path.stem).write_bytes(gzip.decompress(path.read_bytes()))


def random_box(width: int, height: int, area: tuple[float, float]) -> tuple[int, int, int, int]:
    """RandomResizedCrop's top, left, height and width, without torch's per-call overhead."""
    for _ in range(10):
        pixels = width * height * random.uniform(*area)
        ratio = math.exp(random.uniform(math.log(3 / 4), math.log(4 / 3)))
        w, h = round(math.sqrt(pixels * ratio)), round(math.sqrt(pixels / ratio))
        if 0 < w <= width and 0 < h <= height:
            return random.randint(0, height - h), random.randint(0, width - w), h, w
    w, h = min(width, round(height * 4 / 3)), min(height, round(width * 4 / 3))
    return (height - h) // 2, (width - w) // 2, h, w


def read(path: Path, uses_pillow: bool) -> Any:
    if uses_pillow:
        return Image.open(path).convert("RGB")
    return decode_image(str(path), ImageReadMode.RGB, apply_exif_orientation=True)


def box_of(image: Any, area: tuple[float, float]) -> tuple[int, int, int, int]:
    height, width = functional.get_size(image)
    return random_box(width, height, area)


def as_tensor(image: Any) -> Any:
    return image if isinstance(image, torch.Tensor) else functional.pil_to_tensor(image)


def flipped(image: Any) -> Any:
    is_tensor = isinstance(image, torch.Tensor)
    return image.contiguous().flip(-1) if is_tensor else ImageOps.mirror(image)


def coloured(image: Any, blur: float, solarize: float) -> Any:
    is_tensor = isinstance(image, torch.Tensor)
    image = image.contiguous() if is_tensor else image
    if random.random() < 0.8:
        steps = [
            (functional.adjust_brightness, ImageEnhance.Brightness, 0.4),
            (functional.adjust_contrast, ImageEnhance.Contrast, 0.4),
            (functional.adjust_saturation, ImageEnhance.Color, 0.2),
        ]
        for adjust, enhancer, spread in random.sample(steps, 3):
            factor = random.uniform(1 - spread, 1 + spread)
            image = adjust(image, factor) if is_tensor else enhancer(image).enhance(factor)
        image = functional.adjust_hue(image, random.uniform(-0.1, 0.1))
    if random.random() < 0.2:
        image = functional.rgb_to_grayscale(image, 3)
    if random.random() < blur:
        sigma = random.uniform(0.1, 2.0)
        if is_tensor:
            image = functional.gaussian_blur(image, [9, 9], [sigma, sigma])
        else:
            image = image.filter(ImageFilter.GaussianBlur(sigma))
    return functional.solarize(image, 128) if random.random() < solarize else image


def multi_crop(path: Path, uses_pillow: bool, has_colour: bool) -> list[Any]:
    image, views = read(path, uses_pillow), []
    for side, area, blur, solarize in VIEWS:
        view = functional.resized_crop(image, *box_of(image, area), [side, side], BICUBIC)
        view = flipped(view) if random.random() < 0.5 else view
        views.append(as_tensor(coloured(view, blur, solarize) if has_colour else view))
    return views


def segmentation(path: Path, uses_pillow: bool) -> list[Any]:
    image = read(path, uses_pillow)
    mask, box = Image.open(path.parents[1] / f"masks/{path.stem}.png"), box_of(image, (0.25, 1.0))
    pair = [
        functional.resized_crop(image, *box, [512, 512]),
        functional.resized_crop(mask, *box, [512, 512], NEAREST),
    ]
    image, mask = map(flipped, pair) if random.random() < 0.5 else pair
    return [as_tensor(image), as_tensor(mask)[0]]


def image_text(path: Path, uses_pillow: bool, tokenizer: Any) -> list[Any]:
    image = read(path, uses_pillow)
    image = functional.resized_crop(image, *box_of(image, (0.9, 1.0)), [224, 224], BICUBIC)
    ids = tokenizer.encode(path.with_suffix(".txt").read_text()).ids
    return [as_tensor(image), torch.tensor(ids)]


def fashion_by_torchvision(data: Any, index: int) -> list[Any]:
    image = functional.pad(data.data[index][None], [4])
    image = functional.crop(image, random.randint(0, 8), random.randint(0, 8), 28, 28)
    return [flipped(image) if random.random() < 0.5 else image, data.targets[index]]


def pace(keys: Sequence[Any], size: int, load: Callable[[Any], Any]) -> float:
    """The seconds for each sample."""

    class Dataset:
        def __getitem__(self, key: Any) -> Any:
            return load(key)

    dataset: Any = Dataset()
    options = {"num_workers": 2, "multiprocessing_context": "fork", "in_order": False}
    outs: dict[int, Any] = {}
    began = time.perf_counter()
    for step, batch in enumerate(DataLoader(dataset, size, sampler=shuffled(keys), **options)):
        for place, field in enumerate(batch):
            kind = torch.float32 if field.dim() == 4 else torch.int64
            out = outs.setdefault(place, torch.empty(field.shape, dtype=kind))
            if field.dim() == 4 and field.shape[1] == 3:
                for slot, image in zip(out, field, strict=True):  # It stays in the cache.
                    slot.copy_(image).mul_(SCALE).add_(BIAS)
            else:
                out.copy_(field).mul_(1 / 255) if field.dim() == 4 else out.copy_(field)
        if step == 7:
            began = time.perf_counter()
        elif step > 7 and time.perf_counter() - began > SECONDS:
            return (time.perf_counter() - began) / (step - 7) / size
    raise AssertionError("the sampler is endless")


def run(data: Path) -> dict[str, float]:
    torch.set_num_threads(1)
    paths = sorted((data / "images").glob("*.jpg"))
    tokenizer = Tokenizer.from_file(str(data / "tokenizer.json"))
    tokenizer.enable_padding(length=77)
    tokenizer.enable_truncation(77)
    jobs: dict[str, tuple[int, Callable[..., Any]]] = {
        "multi-crop": (32, partial(multi_crop, has_colour=True)),
        "multi-crop, no colour": (32, partial(multi_crop, has_colour=False)),
        "segmentation": (16, segmentation),
        "image with text": (64, partial(image_text, tokenizer=tokenizer)),
    }
    times = {
        name: [pace(paths, size, partial(job, uses_pillow=way)) for way in (False, True)]
        for name, (size, job) in jobs.items()
    }
    steps = [v2.RandomCrop(28, padding=4), v2.RandomHorizontalFlip(), v2.PILToTensor()]
    fashion = FashionMNIST(data, transform=v2.Compose(steps))
    ways = [partial(fashion_by_torchvision, fashion), fashion.__getitem__]
    times["Fashion-MNIST"] = [pace(range(len(fashion)), 256, way) for way in ways]
    print("seconds with tensors and with Pillow:", times, file=sys.stderr)
    return {name: min(both) for name, both in times.items()}
