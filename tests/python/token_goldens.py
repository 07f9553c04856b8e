"""Writes tests/golden/padding.jsonl from real transformers: what it makes of some rows, under
every combination of its options."""

import itertools
import json
from pathlib import Path

from tokenizers import Tokenizer, models
from transformers import DataCollatorForTokenClassification, PreTrainedTokenizerFast

BATCHES = [[[5, 6, 7], [8]], [[4, 5, 6, 7, 8, 9], [], [9, 9, 4, 5]], [[4, 5, 6], [7, 8, 9]]]


def collated(rows, padding, multiple, side, cut):
    model = models.WordLevel({"<unk>": 0, "<pad>": 3}, unk_token="<unk>")
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(model), pad_token="<pad>", padding_side=side
    )
    features = [{"input_ids": row, "labels": [token % 3 for token in row]} for row in rows]
    for feature, name in itertools.product(features if cut else [], ("input_ids", "labels")):
        # Truncation belongs to the tokenizer's call, which takes text.
        tokenizer.truncation_side = cut
        text = "".join(map(str, feature[name]))
        tokenizer.add_tokens([str(token) for token in range(10)])
        kept = tokenizer(text, truncation=True, max_length=2)["input_ids"]
        feature[name] = [int(token) for token in tokenizer.convert_ids_to_tokens(kept)]
    length = 7 if padding == "max_length" else None
    batch = DataCollatorForTokenClassification(tokenizer, padding, length, multiple)(features)
    return [batch[name].long().tolist() for name in ("input_ids", "attention_mask", "labels")]


def main():
    options = [["longest", "max_length", "do_not_pad"], [None, 4], ["right", "left"]]
    lines = []
    for case in itertools.product(BATCHES, *options, [None, "right", "left"]):
        try:
            result = collated(*case)
        except ValueError:  # The rows are ragged.
            result = None
        lines.append(json.dumps([*case, result], separators=(",", ":")) + "\n")
    (Path(__file__).parents[1] / "golden" / "padding.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
