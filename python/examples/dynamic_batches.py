"""Draw a number of views and a resolution for each step, and fit the batch size to them."""

import argparse

import forebay
from forebay.scenes import SceneBatch, Scenes, Views

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scenes", help="a folder or a pattern of scenes' JSON files")
parser.add_argument("--views", type=int, nargs="+", default=[6, 12, 24], help="input views")
args = parser.parse_args()

sampler = forebay.DynamicBatches(
    [
        [Views(inputs, targets=1) for inputs in args.views],
        [forebay.Resolution(224, 224), forebay.Resolution(168, 224)],
    ],
    # Each rank gets about as many pictures in every step.
    size=lambda views: max(args.views) // views.inputs,
    per_rank=True,
)
scenes = Scenes.open(args.scenes).shuffle(42).rank(forebay.Rank.from_env())
batches = scenes.sample(sampler).collate(SceneBatch(224, 224))

for _ in range(2):
    for batch in batches:
        print(f"epoch {batch.epoch()}: {batch.params(Views)}, inputs {batch.inputs.images.shape}")
