"""Make endless batches for an image-to-image model: warped, degraded inputs and their targets."""

import argparse
import itertools

import numpy as np
from forebay.generator import ImageGenerator, Output

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("pictures", help="a folder, on a disk or in a bucket")
args = parser.parse_args()

# Both outputs are turned, shifted and mirrored alike, so they stay aligned.
outputs = [
    Output(128, affine=True, warp=True, color_shift=0.1, degrade=["pixelate", "jpeg"]),
    Output(128, affine=True),
]
batches = ImageGenerator.open(args.pictures, outputs, batch=8, seed=42, recursive=True)
for inputs, targets in itertools.islice(batches, 3):
    print(
        f"inputs {inputs.shape} differ from their targets by {np.abs(inputs - targets).mean():.3f}"
    )
