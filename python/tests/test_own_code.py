"""Python's objects and functions as sources, maps, collators, priors and kernels."""

import asyncio
import dataclasses
import traceback
from typing import NamedTuple

import forebay
import numpy as np
import pytest
from forebay import Dataset, Rank, Stack, prior
from forebay import transform as tf


class Noisy:
    def __len__(self):
        return 24

    def __getitem__(self, index, row):
        return index, row.rng().random(), row.rng().random(), row.params(str)


def test_order_and_draws_hold_on_any_threads_and_ranks():
    def run(threads, rank):
        data = Dataset(Noisy(), with_row=True).shuffle(5).epochs(2).threads(threads).rank(rank)
        data = data.par_map(lambda sample, row: (*sample, row.rng().random()), with_row=True)
        return list(data.sample(forebay.DynamicBatches([["a", "b"]], size=6)))

    alone, halves = run(1, Rank()), [run(4, Rank(index, 2)) for index in range(2)]
    assert [a.data + b.data for a, b in zip(*halves, strict=True)] == [b.data for b in alone]
    samples = [sample for batch in alone for sample in batch]
    assert sorted(sample[0] for sample in samples[:24]) == list(range(24))
    assert len({sample[place] for sample in samples for place in (1, 2, 4)}) == 3 * 48
    assert all({sample[3] for sample in batch} == {batch.params(str)} for batch in alone)
    assert {batch.params(str) for batch in alone} == {"a", "b"}


@pytest.mark.parametrize("start", ["source", "map", "pipeline"])
def test_coroutines_overlap_up_to_the_limit_and_keep_their_order(start):
    barrier, under_way, peaks = asyncio.Barrier(4), set(), []

    async def negate(number):
        under_way.add(number)
        peaks.append(len(under_way))
        await asyncio.wait_for(barrier.wait(), 60)
        await asyncio.sleep(0.01 * (-number % 4))
        under_way.remove(number)
        return -number

    if start == "pipeline":
        batches = forebay.Pipeline(range(16)).par_map_async(negate).collate(8, list)
    elif start == "map":
        batches = Dataset(range(16)).par_map_async(negate).batch(8)
    else:
        batches = Dataset.from_async_fn(16, negate).batch(8)
    assert [n for batch in batches.concurrency(4) for n in batch] == list(range(0, -16, -1))
    assert max(peaks) == 4


def test_a_coroutine_draws_what_a_function_would():
    async def draw(_, row):
        return row.rng().random()

    data = Dataset(range(9)).shuffle(3)
    expected = list(data.par_map(lambda _, row: row.rng().random(), with_row=True))
    assert list(data.par_map_async(draw, with_row=True)) == expected
    assert len(set(expected)) == 9


@pytest.mark.parametrize("kind", [SystemExit, asyncio.CancelledError])
def test_a_coroutine_that_gives_up_leaves_the_event_loop_running(kind):
    async def give_up(_):
        raise kind

    with pytest.raises(kind):
        list(Dataset.from_async_fn(2, give_up))
    assert list(Dataset.from_async_fn(2, lambda n: asyncio.sleep(0, n))) == [0, 1]


def test_any_object_passes_through_untouched():
    things = [object(), None, {1: 2}, np.float32(1)]
    found = next(iter(Dataset(things).par_map(lambda thing: thing).batch(4))).data
    assert all(a is b for a, b in zip(found, things, strict=True))
    assert list(Dataset([None, 0])) == [None, 0]


def test_a_function_collates_and_maps_batches():
    batches = Dataset(range(6)).batch(3).collate(sum).map_batches(lambda total: -total)
    assert [batch.data for batch in batches] == [-3, -12]


class Point(NamedTuple):
    x: float
    name: str


def test_stack_keeps_the_samples_structure():
    samples = [{"at": Point(n / 2, f"p{n}"), "ids": np.full(2, n, np.uint16)} for n in range(3)]
    batch = next(iter(Dataset(samples).batch(3).collate(Stack())))
    assert (batch["at"].x.tolist(), batch["at"].name) == ([0, 0.5, 1], ["p0", "p1", "p2"])
    assert (batch["ids"].tolist(), batch["ids"].dtype) == ([[0, 0], [1, 1], [2, 2]], np.int32)


def test_booleans_and_lists_of_arrays_keep_their_types():
    view, flags = np.ones(2, np.float32), np.array([True, False])
    samples = Dataset([([view, 2 * view], flags, True, [False], [np.int8(1)])] * 3)
    (first, second), *others = next(iter(samples.batch(3).collate(Stack())))
    assert (first.dtype, second.tolist()) == (np.float32, [[2, 2]] * 3)
    assert [own.dtype for own in others] == [bool, bool, bool, np.int8]
    (padded,) = Dataset([flags, flags[:1]]).batch(2).collate(forebay.PadBatch(mask=True))
    assert (~padded.values).tolist() == [[False, True]] * 2
    assert (~padded.mask).tolist() == [[False, False], [False, True]]


def test_labels_that_are_arrays_are_balanced_by_their_values():
    def order(labels):
        return list(Dataset(range(6)).balanced(labels, 1).epochs(9))

    labels = [0, 0, 0, 0, 0, 1]
    assert order([np.array(label) for label in labels]) == order(labels)


def test_an_exception_keeps_its_type_and_its_traceback():
    def planted(index):
        return {0: 0}[index]

    async def awaited(index):
        return planted(index)

    numbers = Dataset(range(2))
    for stream in [
        Dataset.from_async_fn(2, awaited),
        numbers.par_map_async(awaited).batch(1),
        Dataset.from_fn(2, planted),
        numbers.par_map(planted).batch(1),
        numbers.batch(1).collate(lambda rows: planted(rows[0])),
        numbers.batch(1).map_batches(lambda rows: planted(rows[0])),
        forebay.Pipeline(planted(n) for n in range(2)),
    ]:
        with pytest.raises(KeyError) as caught:
            list(stream)
        assert "in planted" in "".join(traceback.format_exception(caught.value))


def test_an_exception_in_a_crop_is_not_lost(photos):
    def choose(size, row):
        return forebay.Rect(0, 0, size.width, size.height // (3 - row.index()))

    collator = forebay.ImageBatch(4, 4, forebay.Cropping.custom(choose))
    with pytest.raises(ZeroDivisionError):
        list(forebay.ImageFolder.open(photos).batch(4).on_corrupt(5).collate(collator))


def test_a_corrupt_sample_is_replaced_with_a_warning():
    def load(index):
        if index == 2:
            raise forebay.CorruptError("torn")
        return index

    with pytest.raises(forebay.CorruptError, match="torn"):
        list(Dataset.from_fn(4, load).batch(4))
    with pytest.warns(forebay.DataWarning, match="torn"):
        (batch,) = Dataset.from_fn(4, load).on_corrupt(1).batch(4)
    assert 2 not in batch.data
    assert [(own.row, own.index) for own in batch.replaced()] == [(2, 2)]


def test_a_function_is_a_prior():
    def line(request):
        x = request.rng().normal(size=(request.rows(), request.features()))
        return prior.Table(x, x[:, 1] * request.group_rng().uniform(1, 2))

    def negated(request):
        table = request.ask(line, request.features())
        return dataclasses.replace(table, y=-table.y)

    def first(threads):
        bag = prior.Bag([line, negated], probabilities=[0.5, 0.5], group_size=2)
        batches = prior.PriorLoader.build(bag, rows=5, features=3, batch=16, seed=1)
        return next(iter(batches.threads(threads)))

    batch = first(1)
    assert batch.x.shape == (5, 16, 3)
    assert np.array_equal(batch.y, first(3).y)
    slopes = batch.y / batch.x[:, :, 1]
    assert np.allclose(slopes, slopes[:1, ::2].repeat(2, 1), atol=1e-5)
    assert [own.name == "negated" for own in batch.origins] == (slopes[0] < 0).tolist()
    assert len({own.name for own in batch.origins}) == 2
    assert not np.array_equal(batch.x[:, 0], batch.x[:, 1])


@dataclasses.dataclass
class Dot:
    x: int
    y: int
    side: int


def test_a_type_of_the_users_follows_the_image_by_its_kernels():
    registry = tf.Registry()
    registry.register(
        tf.HorizontalFlip, Dot, lambda dot, _: Dot(dot.side - 1 - dot.x, dot.y, dot.side)
    )
    registry.register(
        tf.Crop,
        Dot,
        lambda dot, crop: Dot(dot.x - crop.rect.left, dot.y - crop.rect.top, crop.rect.width),
    )
    pixels = np.zeros((1, 9, 9), np.uint8)
    pixels[0, 4, 3] = 255
    data = Dataset([{"image": tf.Image(pixels), "dot": Dot(3, 4, 9), "name": "a"}] * 20)
    places = set()
    for sample in data.transform([tf.RandomCrop(6), tf.RandomHorizontalFlip()], registry):
        assert sample["image"].values[0, sample["dot"].y, sample["dot"].x] == 255
        assert sample["name"] == "a"
        places.add((sample["dot"].x, sample["dot"].y))
    assert len(places) > 5


def test_the_summary_names_the_interpreters_lock():
    batches = Dataset.from_fn(64, lambda _: sum(n * n for n in range(100_000))).threads(4).batch(4)
    list(batches)
    summary = batches.stats().summary()
    assert (summary.bottleneck, summary.samples) == ("interpreter", 64)
    assert "interpreter lock" in str(summary)


def test_the_summary_does_not_blame_the_lock_without_callbacks(photos):
    batches = forebay.ImageFolder.open(photos).batch(4).collate(forebay.ImageBatch.eval(64))
    list(batches)
    assert batches.stats().summary().bottleneck != "interpreter"
