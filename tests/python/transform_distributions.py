"""Writes tests/golden/distributions.jsonl from real torchvision: for each random transform, the
quantiles of some features of what it makes of one sample."""

import json
from pathlib import Path

import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

HEIGHT, WIDTH, DRAWS = 24, 34, 6000
SHARES = torch.arange(1, 20, dtype=torch.float64) / 20


def sample():
    c, y, x = torch.meshgrid(*map(torch.arange, (3, HEIGHT, WIDTH)), indexing="ij")
    levels = 20 + 25 * c + (3 - c) * x + 2 * y + (x * x + 3 * y * (y + c)) % 23
    corners = [[4.0, 3, 20, 15], [22, 10, 31, 21]]
    boxes = tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=(HEIGHT, WIDTH))
    return tv_tensors.Image(levels.to(torch.uint8)), boxes


def features(image, boxes=None):
    """As tests/main/transforms/distributions.rs has them."""
    levels, (_, height, width) = image.double(), image.shape
    means = [
        levels[0].mean(),
        levels[2].mean(),
        levels[1, : (height + 1) // 2].mean(),
        levels[1, :, : (width + 1) // 2].mean(),
        levels.diff().abs().sum() / levels.numel(),
    ]
    return [height, width, *means, *([] if boxes is None else boxes[0])]


def transforms():
    """Each with whether it takes boxes."""
    yield "crop", True, v2.RandomCrop((20, 40), pad_if_needed=True, fill=50)
    yield "resized crop", True, v2.RandomResizedCrop((12, 12))
    yield "rotation", True, v2.RandomRotation((-20, 50), expand=True)
    yield "affine", True, v2.RandomAffine(15, (0.2, 0.1), (0.7, 1.2), (-10, 20, 0, 15))
    yield "perspective", True, v2.RandomPerspective()
    yield "elastic", True, v2.ElasticTransform(30.0, 2.0)
    yield "zoom out", True, v2.RandomZoomOut(side_range=(1.0, 2.5))
    yield "iou crop", True, v2.RandomIoUCrop()
    yield "scale jitter", True, v2.ScaleJitter((30, 30))
    yield "shortest size", True, v2.RandomShortestSize([10, 19, 30], 36)
    yield "resize", True, v2.RandomResize(8, 21)
    yield "jitter", False, v2.ColorJitter(0.4, 0.5, 0.6, 0.1)
    yield "photometric", False, v2.RandomPhotometricDistort()
    yield "grayscale", False, v2.RandomGrayscale(0.3)
    yield "permutation", False, v2.RandomChannelPermutation()
    yield "blur", False, v2.GaussianBlur(5)
    yield "noise", False, v2.GaussianNoise(0.05, 0.2)
    yield "jpeg", False, v2.JPEG((5, 95))
    yield "erasing", False, v2.RandomErasing(0.8)
    for policy in v2.AutoAugmentPolicy:
        yield policy.value, False, v2.AutoAugment(policy)
    yield "rand augment", False, v2.RandAugment(2, 15)
    yield "trivial augment", False, v2.TrivialAugmentWide()
    yield "augmix", False, v2.AugMix(severity=8)


def mixes():
    """Of a black and a white picture: the first one's label, and its pixels."""
    images = torch.arange(2.0).reshape(2, 1, 1, 1).expand(2, 1, HEIGHT, WIDTH)

    def draw(mix):
        mixed, labels = mix(images, torch.arange(2))
        return [100 * labels[0, 0], 100 * mixed[0].mean(), 100 * mixed[0, 0, :6].mean()]

    yield "mixup", lambda: draw(v2.MixUp(alpha=0.4, num_classes=2))
    yield "cutmix", lambda: draw(v2.CutMix(alpha=1.0, num_classes=2))


def line(name, draw):
    drawn = torch.tensor([[float(x) for x in draw()] for _ in range(DRAWS)], dtype=torch.float64)
    quantiles = drawn.quantile(SHARES, dim=0, interpolation="nearest").T.round(decimals=2)
    return json.dumps([name, quantiles.tolist()], separators=(",", ":")) + "\n"


def main():
    torch.manual_seed(0)
    image, boxes = sample()
    draws = [
        (name, lambda t=transform, b=boxed: features(*t(image, boxes) if b else [t(image)]))
        for name, boxed, transform in transforms()
    ]
    text = "".join(line(*pair) for pair in [*draws, *mixes()])
    (Path(__file__).parents[1] / "golden" / "distributions.jsonl").write_text(text)


if __name__ == "__main__":
    main()
