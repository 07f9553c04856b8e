"""Writes tests/golden/transforms.jsonl and warps.jsonl from real torchvision: small inputs, and
what each functional makes of each. The first line has the inputs."""

import json
from pathlib import Path

import torch
from torchvision import tv_tensors
from torchvision.transforms import v2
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


def displacement():
    """In pixels. torchvision wants halves of a side, with the axes last."""
    places = torch.arange(2 * SIZE[0] * SIZE[1]).reshape(2, *SIZE)
    pixels = places * 37 % 23 / 7 - 1.6
    return (pixels / torch.tensor(SIZE[::-1])[:, None, None] * 2).permute(1, 2, 0)[None]


def warps():
    nearest, bilinear = MODES["nearest"], MODES["bilinear"]
    # Whole numbers would give exact ties, which rounding errors decide.
    corners = [[0.2, 0], [9, 0], [9, 6], [0, 6]], [[1.1, 1.3], [8, 0.2], [9.3, 5], [2, 7.1]]
    for mode in (nearest, bilinear):
        name = mode.value
        yield f"affine {name}", lambda x, m=mode: f.affine(x, 21, [1.3, -0.6], 1.2, [9, -14], m)
        yield f"rotate {name}", lambda x, m=mode: f.rotate(x, 33, m, center=[2.5, 4])
        yield f"perspective {name}", lambda x, m=mode: f.perspective(x, *corners, m, fill=9)
        yield f"elastic {name}", lambda x, m=mode: f.elastic(x, displacement(), m)
    yield "elastic bicubic", bicubic_elastic
    yield "affine fill", lambda x: f.affine(x, -50, [0, 0], 0.7, [0, 0], bilinear, 9, [3, 1])
    yield "rotate expand", lambda x: f.rotate(x, -117, bilinear, expand=True)
    yield "rotate half", lambda x: f.rotate(x, 180)
    for name in ("bilinear", "bicubic"):
        for size in ([3, 4], [9, 13]):
            yield (
                f"plain {name} {size[0]}",
                lambda x, m=MODES[name], s=size: f.resize(x, s, m, antialias=False),
            )
    yield "erase", lambda x: f.erase(x, 2, 3, 4, 5, torch.tensor(9))
    for quality in (15, 90):
        yield f"jpeg {quality}", lambda x, q=quality: f.crop(f.jpeg(large(x), q), 12, 18, *SIZE)
    yield "jpeg small", lambda x: f.jpeg(x, 50)
    yield "normalize", lambda x: f.normalize(x, [0.4], [0.3])
    yield "subsample", subsample
    yield "linear", linear
    yield "dtype", dtype


def bicubic_elastic(value):
    if value.dtype == torch.uint8:  # torchvision lets the overshoot wrap around.
        exact = f.elastic(value.float(), displacement(), MODES["bicubic"])
        return exact.round().clamp(0, 255)
    return f.elastic(value, displacement(), MODES["bicubic"])


def subsample(value):
    if not isinstance(value, tv_tensors.Video):
        raise TypeError
    return f.uniform_temporal_subsample(value, 3)


def linear(value):
    if not (isinstance(value, tv_tensors.Image) and value.is_floating_point()):
        raise TypeError
    places = torch.arange(value.numel() ** 2).reshape(value.numel(), -1)
    return v2.LinearTransformation(places % 11 / 50 - 0.1, places[0] % 3 / 4)(value)


def dtype(value):
    """Through each of the other two types, and back."""
    if type(value) not in (tv_tensors.Image, tv_tensors.Video):
        raise TypeError
    others = (torch.uint8, torch.int32) if value.is_floating_point() else (torch.int32, torch.float)
    for kind in (*others, value.dtype):
        value = f.to_dtype(value, kind, scale=True)
    return value


def described(value):
    if isinstance(value, tuple):
        return [described(part) for part in value]
    digits = 8 if (value.double() * 256 % 1 == 0).all() else 5  # Exact results stay exact.
    numbers = [round(number, digits) for number in value.flatten().tolist()]
    return {"size": f.get_size(value), "shape": list(value.shape), "values": numbers}


def write(file, all_operations):
    values = inputs()
    lines = [{name: described(value) for name, value in values.items()}]
    for name, operation in all_operations:
        outputs = {}
        for kind, value in values.items():
            try:
                outputs[kind] = described(operation(value.clone()))
            except (TypeError, ValueError, RuntimeError):  # It does not act on this type.
                continue
        assert outputs, name
        lines.append({"operation": name, "outputs": outputs})
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    (Path(__file__).parents[1] / "golden" / file).write_text(text)


if __name__ == "__main__":
    write("transforms.jsonl", [*operations(), *pixel_operations()])
    write("warps.jsonl", warps())
