"""Writes COCO files, and the masks that pycocotools draws for them."""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO


def random_file(out):
    """Polygons that cross themselves and the edges, and both kinds of run lengths."""
    rng = np.random.default_rng(0)
    images, objects = [], []
    for number in range(60):
        height, width = (int(side) for side in rng.integers(1, 90, 2))
        Image.new("RGB", (width, height)).save(out / f"{number}.png")
        images.append(
            {"id": number, "file_name": f"{number}.png", "height": height, "width": width}
        )

        def polygon(digits, sides=(width, height)):
            corners = (rng.uniform(-0.3, 1.3, (rng.integers(3, 12), 2)) * sides).round(digits)
            return corners.repeat(rng.integers(1, 3, len(corners)), axis=0).flatten().tolist()

        blobs = rng.random((height, width)).cumsum(0) % 9 < 4
        turns = np.flatnonzero(np.diff(blobs.flatten("F"), prepend=False))
        compressed = rle.encode(np.asfortranarray(blobs, dtype=np.uint8))
        for segmentation in [
            *([polygon(digits) for _ in range(rng.integers(1, 4))] for digits in (0, 1, 2, 2, 6)),
            {"size": [height, width], "counts": np.diff([0, *turns, blobs.size]).tolist()},
            {"size": [height, width], "counts": compressed["counts"].decode()},
        ]:
            common = {"id": len(objects), "image_id": number, "category_id": 1, "bbox": [0] * 4}
            objects.append(common | {"segmentation": segmentation})
    content = {"images": images, "annotations": objects, "categories": [{"id": 1, "name": "a"}]}
    (out / "coco.json").write_text(json.dumps(content))
    return out / "coco.json"


def main():
    job, source, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    coco = COCO(random_file(out) if job == "random" else source)
    for image in coco.imgs:
        masks = [coco.annToMask(annotation) for annotation in coco.imgToAnns[image]]
        (out / f"{image}.masks").write_bytes(np.stack(masks).tobytes())


if __name__ == "__main__":
    main()
