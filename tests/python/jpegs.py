"""Saves a photo and noise in every form that cjpeg writes.

jpegs.py baseline|progressive PHOTO OUT
"""

import io
import itertools
import random
import subprocess
import sys
import tempfile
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


def scan_script(components, rng):
    """A random progression: any bands, any number of refinements, and DC alone or interleaved."""
    groups = rng.choice([[range(components)], [[number] for number in range(components)]])
    parts = [(" ".join(map(str, group)), 0, 0) for group in groups]
    for number in range(components):
        starts = [1, *sorted(rng.sample(range(2, 64), rng.randrange(3))), 64]
        parts += [(number, start, end - 1) for start, end in itertools.pairwise(starts)]
    firsts, later = [], []
    for who, first, last in parts:
        top = rng.randrange(4)
        firsts.append(f"{who}: {first} {last} 0 {top};")
        later += [(bit, f"{who}: {first} {last} {bit + 1} {bit};") for bit in range(top)]
    return "\n".join(firsts + [scan for _, scan in sorted(later, reverse=True)])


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
        with tempfile.NamedTemporaryFile("w") as script:
            scans = ["-progressive"] * (sys.argv[1] == "progressive")
            if scans and number % 2:
                print(scan_script(1 if "grey" in sampling else 3, rng), file=script, flush=True)
                scans = ["-scans", script.name]
            command = ["cjpeg", *flags, *scans]
            done = subprocess.run(command, input=ppm.getvalue(), capture_output=True)
        done.check_returncode()
        (out / f"{number} {size} {' '.join(flags)}.jpg").write_bytes(done.stdout)


if __name__ == "__main__":
    main()
