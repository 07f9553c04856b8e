"""Writes tests/golden/transforms.jsonl from real torchvision: small inputs, and what each
functional makes of each. The first line has the inputs."""

import json
from pathlib import Path

import torch
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional as f

SIZE = (7, 10)
FORMATS = ("XYXY", "XYWH", "CXCYWH")
MODES = {mode.value: mode for mode in f.InterpolationMode}


def inputs():
    torch.manual_seed(0)

    def levels(*shape, high=256):
        return torch.randint(high, (*shape, *SIZE), dtype=torch.uint8)

    corners = torch.tensor([[1.25, 0.5, 6.75, 5.5], [0, 0, 10, 7], [4, 2, 9, 3], [-2, 3, 12, 3]])
    values = {
        "array": levels(3),
        "image": tv_tensors.Image(levels(3)),
        "float image": tv_tensors.Image(levels(1) / 256),
        "video": tv_tensors.Video(levels(2, 1)),
        "float rgb": tv_tensors.Image(levels(3) / 256),
        "mask": tv_tensors.Mask(levels(high=5).int()),
    }
    for kind in (torch.float32, torch.int64):
        for name in FORMATS:
            boxes = f.convert_bounding_box_format(corners, "XYXY", name).to(kind)
            values[f"{kind} {name}"] = tv_tensors.BoundingBoxes(
                boxes, format=name, canvas_size=SIZE
            )
        points = corners.reshape(-1, 2).to(kind)
        values[f"{kind} points"] = tv_tensors.KeyPoints(points, canvas_size=SIZE)
    return values


def clamp(value):
    is_boxes = isinstance(value, tv_tensors.BoundingBoxes)
    return f.clamp_bounding_boxes(value) if is_boxes else f.clamp_keypoints(value)


def operations():
    """Each with the name by which tests/main/transforms/parity.rs makes it."""
    yield "horizontal_flip", f.horizontal_flip
    yield "vertical_flip", f.vertical_flip
    yield "crop", lambda x: f.crop(x, 2, 3, 4, 5)
    yield "center_crop", lambda x: f.center_crop(x, [4, 5])
    yield "resized_crop", lambda x: f.resized_crop(x, 2, 3, 4, 5, [5, 3])
    yield "ten_crop", lambda x: f.ten_crop(x, [2, 3])
    yield "clamp", clamp
    yield "pad fill", lambda x: f.pad(x, [1, 0, 2, 3], fill=9)
    for mode in ("edge", "reflect", "symmetric"):
        yield f"pad {mode}", lambda x, mode=mode: f.pad(x, [3, 1, 0, 2], padding_mode=mode)
    for mode in ("nearest", "nearest-exact", "bilinear", "bicubic"):
        for size in ([3, 7], [9, 13]):
            yield f"resize {mode} {size[0]}", lambda x, m=MODES[mode], s=size: f.resize(x, s, m)
    yield "resize short", lambda x: f.resize(x, [5])
    yield "resize longest", lambda x: f.resize(x, [5], max_size=6)
    for name in FORMATS:
        yield (
            f"convert {name}",
            lambda x, name=name: f.convert_bounding_box_format(x, new_format=name),
        )


def large(value):
    """Enough pixels for `equalize` to have an effect."""
    return f.pad(value, [9, 6], padding_mode="reflect")


def pixel_operations():
    for name in ("brightness", "contrast", "saturation", "sharpness"):
        for factor in (0.4, 1.7):
            adjust = getattr(f, f"adjust_{name}")
            yield f"{name} {factor}", lambda x, adjust=adjust, factor=factor: adjust(x, factor)
    for shift in (-0.5, 0.13):
        yield f"hue {shift}", lambda x, shift=shift: f.adjust_hue(x, shift)
    yield "gamma", lambda x: f.adjust_gamma(x, 0.7, 1.1)
    yield "posterize", lambda x: f.posterize(x, 3)
    yield "solarize", lambda x: f.solarize(x, 0.5 if x.is_floating_point() else 100)
    yield "invert", f.invert
    yield "autocontrast", f.autocontrast
    yield "equalize small", f.equalize
    yield "equalize large", lambda x: f.crop(f.equalize(large(x)), 6, 9, *SIZE)
    yield "permute", lambda x: f.permute_channels(x, [2, 0, 1])
    yield "grayscale 1", f.rgb_to_grayscale
    yield "grayscale 3", lambda x: f.rgb_to_grayscale(x, 3)
    yield "to_rgb", f.grayscale_to_rgb
    yield "blur", lambda x: f.gaussian_blur(x, [5, 5], [1.3, 1.3])


def described(value):
    if isinstance(value, tuple):
        return [described(part) for part in value]
    digits = 8 if (value.double() * 256 % 1 == 0).all() else 5  # Exact results stay exact.
    numbers = [round(number, digits) for number in value.flatten().tolist()]
    return {"size": f.get_size(value), "shape": list(value.shape), "values": numbers}


def main():
    values = inputs()
    lines = [{name: described(value) for name, value in values.items()}]
    for name, operation in [*operations(), *pixel_operations()]:
        outputs = {}
        for kind, value in values.items():
            try:
                outputs[kind] = described(operation(value.clone()))
            except (TypeError, ValueError):  # It does not act on this type.
                continue
        lines.append({"operation": name, "outputs": outputs})
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    (Path(__file__).parents[1] / "golden" / "transforms.jsonl").write_text(text)


if __name__ == "__main__":
    main()
