"""Batches in the place of a DataLoader."""

import asyncio
import itertools
import pickle
import time

import forebay
import pytest
from forebay import Dataset, Rank


def loader(rank=None):
    return Dataset(range(22)).shuffle(3).rank(rank or Rank()).batch(6)


def rows(batches):
    return [batch.data for batch in batches]


def test_each_iteration_is_the_next_epoch():
    whole, batches = rows(loader().epochs(3)), loader()
    assert (len(batches), len(loader().epochs(3))) == (3, 9)
    assert rows(batches) + rows(batches) + rows(batches) == whole
    assert whole[:3] != whole[3:6]
    batches.sampler.set_epoch(1)
    assert rows(batches) == whole[3:6]


def test_a_whole_run_and_a_validation_set_repeat():
    run, validation = loader().epochs(2), Dataset(range(5)).batch(2)
    assert rows(run) == rows(run)
    assert rows(validation) == rows(validation) == [[0, 1], [2, 3], [4]]
    with pytest.raises(TypeError, match="no end"):
        len(loader().repeat())


@pytest.mark.parametrize("taken", range(7))
def test_the_state_is_that_of_the_last_batch_delivered(taken):
    whole, batches = rows(loader().epochs(3)), loader().prefetch(4)
    epochs = itertools.chain.from_iterable(itertools.repeat(batches))
    assert rows(itertools.islice(epochs, taken)) == whole[:taken]
    state = pickle.loads(pickle.dumps(batches.state_dict()))

    ranks = [loader(Rank(index, 3)) for index in range(3)]
    for own in ranks:
        own.load_state_dict(state)
        assert own.state_dict() == state
    found = []
    for _ in range(ranks[0].next_epoch(), 3):
        found += [a + b + c for a, b, c in zip(*map(rows, ranks), strict=True)]
    assert found == whole[taken:]


def test_set_epoch_after_a_resume_repeats_nothing():
    whole, batches = list(loader().epochs(3)), loader()
    batches.load_state_dict({"checkpoint": str(whole[3].checkpoint())})
    found = []
    for epoch in range(3):
        batches.set_epoch(epoch)
        found += rows(batches)
    assert found == rows(whole[4:])


def test_a_state_of_other_data_is_refused():
    batches = Dataset(range(23)).shuffle(3).batch(6)
    batches.load_state_dict({"checkpoint": str(next(iter(loader())).checkpoint())})
    with pytest.raises(forebay.CheckpointError, match="22"):
        rows(batches)
    with pytest.raises(forebay.CheckpointError):
        batches.load_state_dict({"_num_yielded": 3})


def test_an_epoch_that_is_longer_than_its_reported_length_warns():
    sampler = forebay.DynamicBatches([[0, 1]], size=[1, 9])
    batches = Dataset(range(65)).shuffle(1).sample(sampler)
    lengths = [len(rows(batches)) for _ in range(10)]
    batches.set_epoch(lengths.index(min(lengths)))
    assert len(batches) == min(lengths)
    batches.set_epoch(lengths.index(max(lengths)))
    with pytest.warns(forebay.DataWarning, match="leaves samples out"):
        rows(batches)


def test_async_iteration_leaves_the_event_loop_free():
    ticks = []

    def after_a_tick(index):
        seen, deadline = len(ticks), time.monotonic() + 60
        while len(ticks) == seen:
            assert time.monotonic() < deadline
            time.sleep(0.001)
        return index

    async def tick():
        while True:
            ticks.append(await asyncio.sleep(0.001))

    async def main():
        ticker = asyncio.create_task(tick())
        found = [batch.data async for batch in Dataset.from_fn(6, after_a_tick).batch(2)]
        ticker.cancel()
        return found

    assert asyncio.run(main()) == [[0, 1], [2, 3], [4, 5]]


def test_a_pipeline_takes_any_iterable():
    def run(threads):
        shuffled = forebay.Pipeline(n for n in range(10)).threads(threads).buffer_shuffle(4, 1)
        return [b.tolist() for b in shuffled.par_map(lambda n: n * n).collate(4, forebay.Stack())]

    flat = list(itertools.chain(*run(1)))
    assert run(3) == run(1)
    assert sorted(flat) == [n * n for n in range(10)] != flat
