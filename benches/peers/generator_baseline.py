"""The image generator's maths in OpenCV and NumPy, on one thread. Pixels stay uint8 until the
end, and the warp, the affine map and the flip are one resampling."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from timing import mean_seconds

SIDE, BATCH = 256, 8
SIZE = (SIDE, SIDE)
BACKWARDS = {"flags": cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_REPLICATE}


def pose(rng: Any, flips: bool) -> Any:
    """From the output's pixels to the picture's."""
    angle, scale = rng.uniform(-10, 10), rng.uniform(1 / 1.05, 1.05)
    matrix = cv2.getRotationMatrix2D((SIDE // 2, SIDE // 2), angle, scale)
    matrix[:, 2] += rng.uniform(-0.05, 0.05, 2) * SIDE
    if flips:
        matrix[0] = [0, 0, SIDE - 1] - matrix[0]
    return cv2.invertAffineTransform(matrix)


def warped_places(rng: Any, back: Any) -> Any:
    cells = 2 << rng.integers(3)
    cell, count = SIDE / cells, 2 * (cells - 1) ** 2
    draws = rng.standard_normal(2 * count + 16)
    nodes = np.stack(np.meshgrid(*[np.arange(cells + 1) * cell - 0.5] * 2), axis=-1)
    inner = draws[np.abs(draws) <= 2.5][:count].reshape(cells - 1, cells - 1, 2)
    nodes[1:-1, 1:-1] += inner * (0.24 * cell / 2.5)
    # Sampling the nodes' places through the pose composes the two maps.
    to_nodes = (back + np.array([0, 0, 0.5])) / cell
    linear = BACKWARDS | {"flags": cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP}
    return cv2.warpAffine(nodes.astype(np.float32), to_nodes, SIZE, **linear)


def batches(files: list[Path], is_target_affine: bool) -> Iterator[Any]:
    rng = np.random.default_rng(0)
    order = itertools.chain.from_iterable(rng.permutation(len(files)) for _ in itertools.count())
    arrays: Any = np.empty((2, BATCH, SIDE, SIDE, 3), np.float32)
    while True:
        for row in range(BATCH):
            picture = cv2.resize(
                cv2.imread(files[next(order)]), SIZE, interpolation=cv2.INTER_CUBIC
            )
            flips = rng.random() < 0.4
            back = pose(rng, flips)
            places = warped_places(rng, back)
            warped = cv2.remap(picture, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
            if is_target_affine:
                target = cv2.warpAffine(picture, back, SIZE, **BACKWARDS)
            else:
                target = cv2.flip(picture, 1) if flips else picture
            for view, out in zip((warped, target), arrays, strict=True):
                np.multiply(view, np.float32(1 / 255), out=out[row])
        yield arrays


def run(photos: Path) -> dict[str, float]:
    cv2.setNumThreads(1)
    files, cases = sorted(photos.iterdir()), {"warped and plain": False, "warped and affine": True}
    return {
        name: mean_seconds(batches(files, is_affine).__next__, 2.0, 8) / BATCH
        for name, is_affine in cases.items()
    }
