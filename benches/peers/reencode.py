"""Saves a folder's JPEGs again with Pillow, in other formats and at other sizes."""

import argparse
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

# Each kind's extension, the length of its shorter side unless that stays, and how it is saved.
KINDS: dict[str, tuple[str, int | None, dict[str, Any]]] = {
    "q75": ("jpg", None, {"quality": 75, "subsampling": 2}),
    "small": ("jpg", 256, {"quality": 95}),
    "progressive": ("jpg", None, {"quality": 90, "progressive": True}),
    "png": ("png", None, {}),
    "webp": ("webp", None, {}),
}


def photos_in(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.suffix.lower() in {".jpg", ".jpeg"})


def save_as(kind: str, files: list[Path], out: Path) -> list[Path]:
    """Keeps the files that `out` has already."""
    extension, side, options = KINDS[kind]
    (out / kind).mkdir(parents=True, exist_ok=True)
    paths = [out / kind / f"{file.stem}.{extension}" for file in files]
    for file, path in zip(files, paths, strict=True):
        if not path.exists():
            photo = Image.open(file).convert("RGB")
            photo.info.clear()
            (ImageOps.cover(photo, (side, side)) if side else photo).save(path, **options)
    return paths


def save_large(files: list[Path], out: Path) -> None:
    (out / "large").mkdir(parents=True, exist_ok=True)
    tiles = [Image.open(file).convert("RGB").resize((500, 375)) for file in files]
    for number in range(128):
        # A mosaic has a camera's detail, which an enlargement would lack.
        mosaic = Image.new("RGB", (4000, 3000))
        for place in range(64):
            tile = tiles[(number * 7 + place) % len(tiles)]
            mosaic.paste(tile, (place % 8 * 500, place // 8 * 375))
        mosaic.save(out / f"large/{number}.jpg", quality=90, subsampling=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path, help="gets a folder for each kind, and `large`")
    args = parser.parse_args()
    for kind in KINDS:
        save_as(kind, photos_in(args.photos), args.out)
    save_large(photos_in(args.photos), args.out)


if __name__ == "__main__":
    main()
