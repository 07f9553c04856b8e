"""The same pipeline gives the same batches and checkpoints as in Rust."""

import json
import subprocess
import sys

import forebay
import numpy as np
import pytest
from forebay import Checkpoint, Dataset, Rank, Records, tokens
from forebay.detection import Coco
from forebay.generator import ImageGenerator, Output


def command(*words):
    done = subprocess.run([sys.executable, "-m", "forebay", *map(str, words)], capture_output=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def training(photos, rank):
    return (
        forebay.ImageFolder.open(photos)
        .shuffle(42)
        .epochs(2)
        .threads(3)
        .rank(rank)
        .batch(4)
        .collate(forebay.ImageBatch.train(224).normalize(forebay.IMAGENET))
    )


@pytest.mark.parametrize(("index", "world"), [(0, 1), (1, 2)])
def test_batches_equal_the_commands_bit_for_bit(photos, tmp_path, index, world):
    flags = f"--batch=4 --seed=42 --epochs=2 --rank={index} --world={world} --save={tmp_path}"
    lines = command("trace", photos, *flags.split())
    assert len(lines) == 6
    for batch, line in zip(training(photos, Rank(index, world)), lines, strict=True):
        assert (batch.epoch(), batch.step()) == (line["epoch"], line["step"])
        assert (batch.sample_keys(), batch.labels.tolist()) == (line["keys"], line["labels"])
        assert batch.images.tobytes() == np.load(tmp_path / f"{batch.step()}.npy").tobytes()


def test_checkpoints_pass_both_ways(photos, tmp_path):
    file, batches = tmp_path / "data.ckpt", training(photos, Rank())
    trace = ["trace", photos, "--batch=4", "--seed=42", "--epochs=2", f"--checkpoint={file}"]
    keys = [line["keys"] for line in command(*trace, "--steps=2")]
    third = next(iter(batches.resume(Checkpoint.load(file))))
    third.checkpoint().save(file)
    keys += [third.sample_keys(), *(line["keys"] for line in command(*trace))]
    assert keys == [batch.sample_keys() for batch in batches]


def frozen_runs(data):
    """The runs of tests/main/support/fixtures.rs, by their names there."""

    def numbers(count):
        return Dataset(range(count))

    def packs(length, packing):
        sequences = Records.open(data / "table.parquet").sequences("ids")
        return sequences.pack(tokens.Lengths.of(sequences), length, packing).shuffle(7).batch(2)

    shuffled, blocks = numbers(20).shuffle(7), {"lanes": 2, "window_bytes": 4096}
    tall, wide = forebay.Resolution(8, 4), forebay.Resolution(4, 8)
    dynamic = forebay.DynamicBatches([forebay.Pool([tall, wide], [3, 1]), [1, 2, 3]], size=[2, 5])
    buckets = forebay.AspectBuckets([tall, wide], [(10 + n, 30 - n) for n in range(20)], 3)
    lengths = tokens.Lengths(1 + n * 7 % 11 for n in range(20))
    mixture = Dataset.mix([(numbers(5).shuffle(1), 0.7), (Records.open(data / "shard.tar"), 0.3)])
    joined = numbers(4).repeat_each(2).append(numbers(9).resize(5)).subset(range(1, 12))
    scenes = forebay.scenes.Scenes.open(data / "scene-*.json", views=forebay.scenes.Views(2, 1))
    tars = Records.open(data / "shard.{tar,tar.gz}")
    return {
        "in order": numbers(10).batch(3),
        "padded": numbers(10).shuffle(7).tag("v1").batch(4).tail("pad"),
        "per rank": numbers(2000).shuffle(7).rank(Rank(1, 2)).batch_per_rank(2),
        "dynamic": shuffled.sample(dynamic),
        "aspect buckets": shuffled.sample(buckets),
        "length grouped": shuffled.sample(tokens.LengthGrouped(lengths, 3)),
        "token budget": shuffled.sample(tokens.TokenBudget(lengths, 24)),
        "split packs": packs(8, "split"),
        "best-fit packs": packs(12, "best_fit"),
        "mixture": mixture.resize(10).batch(3),
        "weighted": numbers(10).weighted(range(10), 7).batch(3),
        "balanced": numbers(9).balanced([5, 5, 5, 5, 5, 1, 1, 2, 5], 7).batch(3),
        "holdout": numbers(20).holdout(0.4, 7)[0].shuffle(7).batch(3),
        "joined": joined.shuffle(7).batch(3),
        "pairs": numbers(9).shuffle(1).pair(numbers(9).shuffle(2)).batch(3),
        "folder": forebay.ImageFolder.open(data / "photos").shuffle(7).batch(2),
        "tar blocks": tars.shuffle_blocks(7, **blocks).batch(4),
        "parquet blocks": Records.open(data / "table.parquet").shuffle_blocks(7, **blocks).batch(2),
        "arrow blocks": Records.open(data / "table.arrow").shuffle_blocks(7).batch(3),
        "csv": Records.open(data / "list.csv").shuffle(7).batch(2),
        "json lines": Records.open(data / "list.jsonl").shuffle(7).batch(2),
        "coco": Coco.open(data / "photos", data / "coco.json").shuffle(7).batch(1),
        "scenes": scenes.repeat_each(2).shuffle(7).batch(1),
        "generator": ImageGenerator.open(
            data / "photos", [Output(4)], batch=4, seed=7, recursive=True
        ),
    }


def frozen_lines(data):
    lines = (data.parent / "checkpoints-v1.jsonl").read_text().splitlines()
    return {line["run"]: line for line in map(json.loads, lines)}


def resumed(batches, line):
    return batches.epochs(3).resume(Checkpoint(json.dumps(line["checkpoint"])))


def test_checkpoints_that_rust_has_frozen_go_on_with_the_same_samples(data):
    lines = frozen_lines(data)
    for name, batches in frozen_runs(data).items():
        for batch, step in zip(resumed(batches, lines[name]), lines[name]["following"]):  # noqa: B905
            keys = zip(batch.sample_keys(), batch.padding(), strict=True)
            assert " ".join(key + "*" * int(flag) for key, flag in keys) == step.split(" | ")[0], (
                name
            )
        assert batch.step() >= 7, name


def test_priors_go_on_from_a_checkpoint_of_rusts(data):
    prior, line = forebay.prior, frozen_lines(data)["priors"]
    batches = prior.PriorLoader.build(
        prior.Bag([prior.Bag.tabpfn(), prior.Mlp()], probabilities=[0.7, 0.3], group_size=1),
        rows_between=(8, 16),
        features=2,
        batch=2,
        dynamic_batch=1.0,
        split=prior.Split((1, 8)),
        steps_per_epoch=4,
        seed=7,
    )
    found = [
        f"{list(batch.x.shape)} Some({batch.split}) {[own.choices for own in batch.origins]}"
        for batch in resumed(batches, line)
    ]
    assert found[:6] == [step.split(" | ")[1] for step in line["following"]]
