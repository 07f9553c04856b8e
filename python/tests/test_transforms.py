"""Rust's tests check the kernels. These check that each class and each setting reaches its own."""

import dataclasses

import forebay
import numpy as np
import pytest
from forebay import Dataset, Rect, prior
from forebay import transform as tf

PIXELS = np.random.default_rng(0).integers(20, 200, (3, 10, 12), np.uint8)
CORNERS = [(0, 0), (12, 0), (12, 10), (0, 10)]
WARP = {"interpolation": "bilinear", "fill": 9, "mask_fill": 3}
RESIZE = {"interpolation": "bicubic"}
BOTH = [tf.Invert(), tf.Brightness(0.5)]

#: Each class's arguments, and another value for each of its optional settings.
CASES = {
    tf.Affine: (
        {"angle": 20},
        WARP | {"translate": (1, 0), "scale": 2, "shear": (9, 0), "center": (1, 1)},
    ),
    tf.AugMix: (
        {},
        {
            "severity": 9,
            "width": 1,
            "depth": 1,
            "alpha": 9,
            "all_steps": False,
            "fill": 99,
            "interpolation": "nearest",
        },
    ),
    tf.AutoAugment: ({}, {"policy": "svhn", "fill": 9, "interpolation": "bilinear"}),
    tf.Autocontrast: ({}, {}),
    tf.ColorJitter: ({"hue": 0.1}, {"brightness": 0.5, "contrast": 0.5, "saturation": 0.5}),
    tf.Compose: ({"transforms": BOTH}, {}),
    tf.Contrast: ({"factor": 2}, {}),
    tf.ConvertBoxFormat: ({"format": "xywh"}, {}),
    tf.Elastic: ({"displacement": np.full((2, 10, 12), 1.3)}, WARP | {"interpolation": "nearest"}),
    tf.ElasticTransform: ({"sigma": 1}, WARP | {"interpolation": "nearest", "alpha": 5}),
    tf.Erase: ({"rect": Rect(1, 1, 3, 3)}, {"fill": 9, "mask_fill": 3, "keep_masks": True}),
    tf.Gamma: ({"gamma": 2}, {"gain": 2}),
    tf.GaussianBlur: ({"taps": 3, "sigma": 1}, {}),
    tf.GaussianNoise: ({"sigma": 0.1}, {"mean": 0.1}),
    tf.Grayscale: ({}, {"channels": 3}),
    tf.Hue: ({"shift": 0.2}, {}),
    tf.Jpeg: ({"quality": 20}, {}),
    tf.Keep: ({"flags": [False, True]}, {}),
    tf.Pad: ({"margins": (1, 2, 3, 4)}, {"fill": 9, "mask_fill": 3}),
    tf.Perspective: (
        {"start": CORNERS, "end": [(3, 3), *CORNERS[1:]]},
        WARP | {"interpolation": "nearest"},
    ),
    tf.RandAugment: (
        {},
        {"steps": 1, "magnitude": 20, "bins": 11, "fill": 9, "interpolation": "bilinear"},
    ),
    tf.RandomAffine: (
        {"degrees": (10, 30)},
        WARP
        | {"translate": (0.3, 0), "scale": (2, 3), "shear": ((5, 9), (0, 0)), "center": (1, 1)},
    ),
    tf.RandomApply: ({"probability": 0.5, "transform": BOTH}, {}),
    tf.RandomChannelPermutation: ({}, {}),
    tf.RandomChoice: ({"transforms": BOTH}, {"weights": [1, 0]}),
    tf.RandomCrop: ({"size": 11, "pad_if_needed": "constant"}, {"fill": 9, "mask_fill": 3}),
    tf.RandomErasing: (
        {},
        {
            "probability": 1,
            "area": (0.3, 0.4),
            "ratio": (1, 1),
            "fill": 9,
            "mask_fill": 3,
            "noise": True,
            "keep_masks": True,
        },
    ),
    tf.RandomGaussianBlur: ({"taps": 3, "sigma": (0.5, 2)}, {}),
    tf.RandomGrayscale: ({"probability": 0.5}, {}),
    tf.RandomHorizontalFlip: ({}, {"probability": 1}),
    tf.RandomIoUCrop: ({}, {"scale": (0.8, 1), "ratio": (1, 1.1), "overlaps": [0], "trials": 1}),
    tf.RandomJpeg: ({"quality": (10, 50)}, {}),
    tf.RandomOrder: ({"transforms": BOTH}, {}),
    tf.RandomPerspective: (
        {},
        WARP | {"interpolation": "nearest", "distortion": 0.9, "probability": 1},
    ),
    tf.RandomPhotometricDistort: (
        {},
        {
            "brightness": (2, 3),
            "contrast": (2, 3),
            "saturation": (2, 3),
            "hue": (0.3, 0.4),
            "probability": 1,
        },
    ),
    tf.RandomResize: ({"sides": (4, 8)}, RESIZE),
    tf.RandomResizedCrop: (
        {"size": 4},
        RESIZE | {"area": (0.9, 1), "ratio": (2, 3), "antialias": False},
    ),
    tf.RandomRotation: ({"degrees": (10, 30)}, WARP | {"expand": True, "center": (1, 1)}),
    tf.RandomShortestSize: ({"sides": [5, 8]}, RESIZE | {"longest": 9}),
    tf.RandomVerticalFlip: ({}, {"probability": 1}),
    tf.RandomZoomOut: ({}, {"probability": 1, "scale": (1.5, 1.5), "fill": 9, "mask_fill": 3}),
    tf.Resize: ({"size": 5}, RESIZE | {"antialias": False}),
    tf.Rotate: ({"angle": 20}, WARP | {"expand": True, "center": (1, 1)}),
    tf.SanitizeBoxes: ({}, {"min_side": 0, "min_area": 99}),
    tf.SanitizeKeyPoints: ({}, {}),
    tf.Saturation: ({"factor": 2}, {}),
    tf.ScaleJitter: ({"size": 12}, RESIZE | {"scale": (1.5, 2)}),
    tf.Sharpness: ({"factor": 2}, {}),
    tf.TrivialAugmentWide: ({}, {"bins": 3, "fill": 9, "interpolation": "bilinear"}),
}


ALONE = (tf.AugMix, tf.AutoAugment, tf.RandAugment, tf.TrivialAugmentWide)


def outcomes(transform, parts):
    sample = (
        tf.Image(PIXELS),
        tf.Mask(np.ones((2, 10, 12), np.uint8)),
        tf.BoundingBoxes([[2, 2, 9.0, 8], [1, 1, 1.5, 9]], "xyxy", (10, 12)),
        tf.KeyPoints([[3.0, 3], [40, 3]], (10, 12)),
    )
    samples = Dataset([sample[:parts]] * 24).transform(transform)
    return [[part.values.tolist() for part in own] for own in samples]


@pytest.mark.parametrize("kind", CASES, ids=lambda kind: kind.__name__)
def test_each_setting_has_an_effect(kind):
    (arguments, settings), parts = CASES[kind], 1 if kind in ALONE else 4
    usual = outcomes(kind(**arguments), parts)
    assert usual == outcomes(kind(**arguments), parts) != outcomes([], parts)
    for name, value in settings.items():
        assert outcomes(kind(**arguments, **{name: value}), parts) != usual, name


TWO_LEVELS = np.repeat(np.uint8([7, 8]), 512).reshape(1, 32, 32)
FLOATS = PIXELS.astype(np.float32) / 255


@pytest.mark.parametrize(
    ("transform", "given", "expected"),
    [
        (tf.HorizontalFlip(), PIXELS, PIXELS[..., ::-1]),
        (tf.VerticalFlip(), PIXELS, PIXELS[:, ::-1]),
        (tf.Crop(Rect(left=1, top=2, width=3, height=4)), PIXELS, PIXELS[:, 2:6, 1:4]),
        (tf.CenterCrop((2, 4)), PIXELS, PIXELS[:, 4:6, 4:8]),
        (tf.Pad((1, 2, 3, 4)), PIXELS, np.pad(PIXELS, ((0, 0), (2, 4), (1, 3)))),
        (tf.Rotate(90, expand=True), PIXELS, np.rot90(PIXELS, axes=(1, 2))),
        (tf.Pad((1, 0, 0, 0), mode="edge"), PIXELS, PIXELS[..., [0, *range(12)]]),
        (tf.Resize(9, longest=10), np.ones((1, 4, 8)), np.ones((1, 5, 10))),
        (tf.Equalize(), TWO_LEVELS, (TWO_LEVELS - 7) * 255),
        (tf.Invert(), PIXELS, 255 - PIXELS),
        (tf.Brightness(0.5), FLOATS, FLOATS / 2),
        (tf.Posterize(2), PIXELS, PIXELS & 0xC0),
        (tf.Solarize(0.5), PIXELS, np.where(PIXELS < 128, PIXELS, 255 - PIXELS)),
        (tf.PermuteChannels([2, 0, 1]), PIXELS, PIXELS[[2, 0, 1]]),
        (tf.ToRgb(), PIXELS[:1], PIXELS[[0, 0, 0]]),
        (tf.Normalize([0.5] * 3, [2] * 3), FLOATS, (FLOATS - 0.5) / 2),
        (tf.LinearTransformation(2 * np.eye(360), [0] * 360), FLOATS, 2 * FLOATS),
        (tf.Lambda(lambda pixels, _: pixels // 2), PIXELS, PIXELS // 2),
    ],
)
def test_operations_equal_numpys(transform, given, expected):
    (found,) = Dataset([tf.Image(given)]).transform(transform)
    np.testing.assert_allclose(found.values, expected, atol=1e-6)


def test_videos_and_unclamped_boxes():
    frames = np.arange(5, dtype=np.uint8).reshape(5, 1, 1, 1)
    (video,) = Dataset([tf.Video(frames)]).transform(tf.UniformTemporalSubsample(3))
    assert video.values.ravel().tolist() == [0, 2, 4]
    boxes, crop = Dataset([tf.BoundingBoxes([[0, 0, 9, 9]], "xyxy", 9)]), tf.Crop(Rect(2, 2, 4, 4))
    for last, expected in [
        ([], [-2, -2, 7, 7]),
        ([tf.SetClamping(True), tf.Clamp()], [0, 0, 4, 4]),
    ]:
        (found,) = boxes.transform([tf.SetClamping(False), crop, *last])
        assert found.values.tolist() == [expected]


def test_five_and_ten_crops_move_a_mask_with_its_image():
    sample = {"image": PIXELS, "mask": tf.Mask(PIXELS[0])}
    corners = [(0, 0), (0, 6), (6, 0), (6, 6), (3, 3)]
    sides = (PIXELS, PIXELS[..., ::-1])
    expected = [own[:, y : y + 4, x : x + 6].tolist() for own in sides for y, x in corners]
    for crop, count in [(tf.Registry().five_crop, 5), (tf.Registry().ten_crop, 10)]:
        crops = crop(sample, (4, 6))
        assert [own["image"].tolist() for own in crops] == expected[:count]
        assert all(np.array_equal(own["mask"], own["image"][0]) for own in crops)


def test_each_application_within_a_map_draws_anew():
    def views(pixels, row):
        return [tf.RandomCrop(2).apply(pixels, row).tolist() for _ in range(4)]

    data = Dataset([PIXELS]).par_map(views, with_row=True)
    (found,) = data
    assert [found] == list(data) and found[0] != found[1]


@pytest.mark.parametrize("dtype", ["float64", "float16", "int64", "int16", "uint16", "bool"])
def test_a_plain_array_of_any_type_moves_with_its_mask(dtype):
    image = (PIXELS % 2).astype(dtype)
    sample = (np.float32(1), image, tf.Mask(image[0]), image)
    ((_, found, mask, other),) = Dataset([sample]).transform(tf.HorizontalFlip())
    assert np.array_equal(found, image[..., ::-1]) and np.array_equal(found[0], mask)
    assert np.array_equal(other, image)


def test_what_would_be_transformed_wrongly_is_refused():
    channels_last = PIXELS.transpose(1, 2, 0)
    with pytest.raises(ValueError, match="channels last"):
        tf.Image(channels_last)
    with pytest.raises(ValueError, match="channels last"):
        list(
            Dataset([{"label": np.int64(1), "image": channels_last}]).transform(tf.HorizontalFlip())
        )
    ((_, other),) = Dataset([(tf.Image(PIXELS), channels_last)]).transform(tf.HorizontalFlip())
    assert np.array_equal(other, channels_last)

    mask = type("Mask", (np.ndarray,), {"__module__": "torchvision.tv_tensors._mask"})
    with pytest.raises(TypeError, match="torchvision's `Mask`"):
        list(Dataset([(PIXELS, PIXELS.view(mask))]).transform(tf.HorizontalFlip()))


def test_an_undecoded_picture_is_not_passed_over(photos):
    with pytest.raises(TypeError, match="decoded"):
        forebay.ImageFolder.open(photos).transform(tf.Invert())
    with pytest.raises(forebay.ConfigError, match="decode it first"):
        list(forebay.ImageFolder.open(photos).par_map(tuple).transform(tf.Invert()))


@pytest.mark.parametrize("kind", [prior.Gp, prior.Mlp, prior.Scm])
def test_each_setting_of_a_prior_has_an_effect(kind):
    def tables(**settings):
        base = {"layers": 3} if kind is prior.Mlp else {}
        batches = prior.PriorLoader.build(kind(**base | settings), rows=6, features=3, batch=1)
        return [
            (b.x.tolist(), b.target_y.tolist()) for b, _ in zip(batches, range(24), strict=False)
        ]

    special = {"layers": 4, "width": 9, "causes": 9, "activation": "relu", "activations": ["relu"]}
    for field in dataclasses.fields(kind):
        value = True if field.default is False else special.get(field.name, 0.01)
        assert tables(**{field.name: value}) != tables(), field.name
