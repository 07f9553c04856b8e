"""jpegs.py baseline PHOTO OUT: save a photo and noise in every form that cjpeg writes."""

import io
import itertools
import random
import subprocess
import sys
from pathlib import Path

from PIL import Image

SAMPLINGS = ["1x1", "2x1", "1x2", "2x2", "4x1", "1x4", "4x2", "2x4", "3x1", "1x3", "3x2"]
SAMPLINGS += ["2x2,2x1,1x2", "1x1,2x2,1x1", "2x1,2x1,2x1", "4x1,2x1,1x1", "grey", "grey 2x2"]
SIZES = [(1, 1), (2, 3), (3, 2), (4, 17), (5, 5), (7, 9), (8, 8), (16, 16), (17, 33), (31, 15)]
SIZES += [(65, 1), (1, 50), (67, 49), (203, 149)]
RESTARTS = [[], [], ["-restart", "1"], ["-restart", "1B"], ["-restart", "7B"]]
# Below quality 24, without -baseline, the quantiser's steps take 16 bits.
TABLES = [["-quality", "5"], ["-quality", "30", "-optimize"], [], ["-quality", "96,60"]]
TABLES += [["-quality", "100"], ["-quality", "100", "-optimize"], ["-quality", "2", "-baseline"]]


def main():
    photo, out, rng = Image.open(sys.argv[2]).convert("RGB"), Path(sys.argv[3]), random.Random(0)
    for number, (sampling, size) in enumerate(itertools.product(SAMPLINGS, SIZES * 2)):
        if rng.random() < 0.3:  # The longest codes, and samples beyond black and white.
            noise = bytes(rng.choice([0, 255]) for _ in range(3 * size[0] * size[1]))
            image = Image.frombytes("RGB", size, noise)
        else:
            image = photo.resize((3 * size[0], 3 * size[1])).crop((0, 0, *size))
        image.save(ppm := io.BytesIO(), "PPM")
        flags = ["-sample", sampling.removeprefix("grey").strip() or "1x1"]
        flags += ["-grayscale"] * sampling.startswith("grey")
        flags += rng.choice(RESTARTS) + rng.choice(TABLES)
        done = subprocess.run(["cjpeg", *flags], input=ppm.getvalue(), capture_output=True)
        done.check_returncode()
        (out / f"{number} {size} {' '.join(flags)}.jpg").write_bytes(done.stdout)


if __name__ == "__main__":
    main()
