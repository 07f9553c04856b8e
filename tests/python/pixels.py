"""Reference pixels for the tests on real files.

    pixels.py decode|eval|crop FOLDER OUT   write each picture's pixels to OUT/NAME.ppm
    pixels.py variants PHOTO OUT            save one photo in every form that Pillow writes
    pixels.py formats FOLDER OUT            save some photos in the forms that are decoded in part

`eval` and `crop` make the Pillow calls that torchvision makes. `torchvision-eval` and
`torchvision-crop` go through torchvision itself.
"""

import io
import struct
import sys
import zlib
from pathlib import Path

from PIL import Image, ImageOps

USES_TORCHVISION = sys.argv[1].startswith("torchvision-")
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="8"/></x:xmpmeta>'
LONG_EXIF = b"Exif\0\0MM\0*" + struct.pack(">IHHHIII", 8, 1, 0x0112, 4, 1, 6, 0)


def upright_rgb(path):
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey.
        levels = bytes((value + 128) // 257 for value in image.get_flattened_data())
        image = Image.frombytes("L", image.size, levels)
    return image.convert("RGB")


def evaluation(image):
    if USES_TORCHVISION:
        from torchvision.transforms import v2

        return v2.CenterCrop(224)(v2.Resize(256)(image))
    size = [256 * side // min(image.size) for side in image.size]
    left, top = (round((side - 224) / 2) for side in size)
    return image.resize(size, Image.Resampling.BILINEAR).crop((left, top, left + 224, top + 224))


def crop(image):
    """The box is the one that real_data.rs gives to forebay."""
    left, top, width, height = (
        image.width // 7,
        image.height // 5,
        image.width // 2,
        image.height * 2 // 3,
    )
    if USES_TORCHVISION:
        from torchvision.transforms.v2 import functional

        return functional.hflip(
            functional.resized_crop(image, top, left, height, width, [224, 224])
        )
    part = image.crop((left, top, left + width, top + height))
    return ImageOps.mirror(part.resize((224, 224), Image.Resampling.BILINEAR))


def formats(folder, out):
    forms = [("jpg", {"progressive": True, "quality": 90}), ("png", {}), ("webp", {})]
    forms += [("webp", {"quality": 20, "method": 0})]
    for number, path in enumerate(sorted(folder.iterdir())[::5]):
        extension, options = forms[number % len(forms)]
        upright_rgb(path).save(out / f"{number}.{extension}", **options)


def variants(photo, out):
    image = upright_rgb(photo).resize((203, 149))
    exif = Image.Exif()
    exif[0x0112] = 6
    forms = {
        "jpg": [
            *(
                ("RGB", {"subsampling": s, "progressive": p})
                for s in (0, 1, 2)
                for p in (False, True)
            ),
            *((mode, {"progressive": p}) for mode in ("L", "CMYK") for p in (False, True)),
            ("RGB", {"restart_marker_blocks": 3}),
            ("RGB", {"restart_marker_rows": 1, "progressive": True}),
            ("RGB", {"keep_rgb": True}),
            ("RGB", {"optimize": True, "quality": 100, "exif": exif}),
            ("RGB", {"xmp": XMP}),
            ("RGB", {"exif": LONG_EXIF}),
        ],
        "png": [*((mode, {}) for mode in ("1", "L", "LA", "P", "RGBA")), ("RGB", {"exif": exif})],
        "webp": [
            ("RGB", {}),
            ("RGBA", {}),
            ("RGB", {"lossless": True, "exif": exif}),
            ("RGB", {"lossless": True, "xmp": XMP}),
        ],
        "bmp": [(mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")],
        "tif": [
            *((mode, {}) for mode in ("1", "L", "LA", "P", "F", "RGBA", "CMYK", "YCbCr")),
            ("RGB", {"big_tiff": True}),
            ("P", {"compression": "tiff_lzw"}),
            ("YCbCr", {"compression": "jpeg"}),
            *(
                ("RGB", {"compression": c})
                for c in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg")
            ),
            ("1", {"compression": "group4"}),
            ("RGB", {"exif": exif}),
        ],
    }
    for extension, cases in forms.items():
        for number, (mode, options) in enumerate(cases):
            image.convert(mode).save(out / f"{number:02}-{mode}.{extension}", **options)
    image.save(out / "gif.jpg", "gif")
    by_hand(image, exif.tobytes(), out)


def by_hand(image, exif, out):
    """Forms that Pillow reads but does not write."""
    png = io.BytesIO()
    image.save(png, "png")
    chunk = b"eXIf" + exif[6:]
    chunk = struct.pack(">I", len(exif) - 6) + chunk + struct.pack(">I", zlib.crc32(chunk))
    (out / "late-exif.png").write_bytes(png.getvalue()[:-12] + chunk + png.getvalue()[-12:])

    # Pillow strips one "Exif" prefix as it saves.
    image.save(out / "prefixed.webp", lossless=True, exif=exif[:6] + exif)

    half_clear = image.copy()
    half_clear.putalpha(128)
    premultiplied = Image.frombytes("RGBA", image.size, half_clear.convert("RGBa").tobytes())
    premultiplied.save(tiff := io.BytesIO(), "tiff")
    extra_samples = [struct.pack("<HHII", 338, 3, 1, kind) for kind in (2, 1)]
    (out / "premultiplied.tif").write_bytes(tiff.getvalue().replace(*extra_samples))

    # Each row has a run, four literal pixels and an end of line.
    rows = b"".join(bytes([4, y, 0, 4, 9, 90, 190, y, 0, 0]) for y in range(0, 250, 50)) + b"\0\1"
    palette = b"".join(bytes([n, 255 - n, n // 2, 0]) for n in range(256))
    info = struct.pack("<IiiHHIIiiII", 40, 8, 5, 1, 8, 1, len(rows), 0, 0, 256, 0)
    start = 14 + len(info) + len(palette)
    header = struct.pack("<2sIII", b"BM", start + len(rows), 0, start)
    (out / "rle.bmp").write_bytes(header + info + palette + rows)


def main():
    job, source, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if job == "variants":
        return variants(source, out)
    if job == "formats":
        return formats(source, out)
    transforms = {"decode": lambda image: image, "eval": evaluation, "crop": crop}
    transform = transforms[job.removeprefix("torchvision-")]
    for path in source.iterdir():
        try:
            image = upright_rgb(path)
        except OSError:  # Not a picture, or a bad one: forebay must refuse it too.
            continue
        transform(image).save(out / f"{path.name}.ppm")


if __name__ == "__main__":
    main()
