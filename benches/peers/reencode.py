"""Saves a folder's JPEGs again as 4:2:0 at quality 75, as progressive, and at 12 megapixels."""

import argparse
from pathlib import Path

from PIL import Image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path, help="gets the folders q75, progressive and large")
    args = parser.parse_args()
    for name in ("q75", "progressive", "large"):
        (args.out / name).mkdir(parents=True, exist_ok=True)
    files = sorted(p for p in args.photos.iterdir() if p.suffix.lower() in {".jpg", ".jpeg"})
    photos = [Image.open(file).convert("RGB") for file in files]
    for number, photo in enumerate(photos):
        photo.save(args.out / f"q75/{number}.jpg", quality=75, subsampling=2)
        photo.save(args.out / f"progressive/{number}.jpg", quality=90, progressive=True)
    tiles = [photo.resize((500, 375)) for photo in photos]
    for number in range(128):
        # A mosaic has a camera's detail, which an enlargement would lack.
        mosaic = Image.new("RGB", (4000, 3000))
        for place in range(64):
            tile = tiles[(number * 7 + place) % len(tiles)]
            mosaic.paste(tile, (place % 8 * 500, place // 8 * 375))
        mosaic.save(args.out / f"large/{number}.jpg", quality=90, subsampling=2)


if __name__ == "__main__":
    main()
