"""Augment an image and its boxes, with a type of your own that follows them by its kernels."""

from typing import NamedTuple

import forebay
import numpy as np
from forebay import transform as tf


class Gaze(NamedTuple):
    """The pixel that somebody looks at, in an image of this width."""

    x: int
    y: int
    width: int


def cropped(gaze: Gaze, crop: tf.Crop) -> Gaze:
    return Gaze(gaze.x - crop.rect.left, gaze.y - crop.rect.top, crop.rect.width)


registry = tf.Registry()
registry.register(tf.Crop, Gaze, cropped)
registry.register(tf.HorizontalFlip, Gaze, lambda own, _: own._replace(x=own.width - 1 - own.x))


def sample(index: int) -> tuple[tf.Image, tf.BoundingBoxes, Gaze]:
    pixels, x, y = np.zeros((3, 64, 64), np.uint8), 24 + index, 30
    pixels[:, y, x] = 255
    box = tf.BoundingBoxes([[x - 2, y - 2, x + 3, y + 3]], "xyxy", (64, 64))
    return tf.Image(pixels), box, Gaze(x, y, 64)


recipe = [tf.RandomCrop(48), tf.RandomHorizontalFlip(), tf.ColorJitter(brightness=0.2)]
samples = forebay.Dataset.from_fn(8, sample).seed(42).transform(recipe, registry)
for images, boxes, gazes in samples.batch(4).collate(forebay.Stack()):
    seen = images[np.arange(4), 0, gazes.y, gazes.x]
    print(f"images {images.shape}, first box {boxes[0, 0]}, gazes on target: {(seen > 0).all()}")
