"""Make Geneformer's multi-task batches: padded genes, and a label for each task."""

import argparse

import forebay
from forebay.tokens import LengthGrouped, Lengths, Tasks, TokenBatch, Vocabulary

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cells", help="a dataset folder or a table, with the field input_ids")
parser.add_argument("dictionary", help="the tokens' ids, as a pickle or as JSON")
parser.add_argument("tasks", nargs="+", help="the fields that hold classes")
parser.add_argument("--batch", type=int, default=32)
args = parser.parse_args()

cells = forebay.Records.open(args.cells).sequences("input_ids")
tasks = Tasks()
for name in args.tasks:
    tasks = tasks.class_(name)
# A real run would `save` the fitted tasks, and `load` them for its validation split.
tasks = tasks.fit(cells)
print({name: tasks.classes(name) for name in tasks.names()})

sampler = LengthGrouped(Lengths.of(cells), args.batch, tail="short")
collator = TokenBatch(Vocabulary.load(args.dictionary), tasks=tasks)
for batch in cells.shuffle(42).sample(sampler).collate(collator):
    labels = {name: own[:4].tolist() for name, own in batch.labels.items()}
    print(f"ids {batch.input_ids.shape}, {1 - batch.attention_mask.mean():.0%} padding, {labels}")
