"""Batches in the place of a DataLoader."""

import asyncio
import itertools
import pickle
import time

import forebay
import numpy as np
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


def test_each_iteration_of_a_pipeline_has_seeds_of_its_own():
    pipeline = forebay.Pipeline(range(9)).buffer_shuffle(9, 1)
    pipeline = pipeline.par_map(lambda n, row: (n, row.rng().random()), with_row=True)
    first, second = list(pipeline), list(pipeline)
    assert all(
        a != b for a, b in zip(zip(*first, strict=True), zip(*second, strict=True), strict=True)
    )
    pipeline.set_epoch(1)
    assert list(pipeline) == second

    once = forebay.Pipeline(iter(range(3)))
    assert list(once) == [0, 1, 2]
    with pytest.warns(forebay.DataWarning, match="used already"):
        assert list(once) == []


def test_a_copy_keeps_the_chosen_epoch_and_prefetch_to_shares_the_place():
    whole, batches = rows(loader().epochs(3)), loader()
    batches.set_epoch(1)
    assert rows(batches.threads(1)) == rows(batches.threads(2)) == whole[3:6]
    pytest.importorskip("torch")
    assert rows(batches.prefetch_to("cpu")) + rows(batches.prefetch_to("cpu")) == whole[3:]
    assert forebay.Checkpoint(batches.state_dict()["checkpoint"]).step() == 9


def test_an_endless_run_goes_on_through_a_trainers_own_epochs():
    for batches in (loader().repeat(), Dataset.mix([(Dataset(range(5)), 1)]).batch(2)):
        steps = []
        for epoch in range(3):
            batches.set_epoch(epoch)
            steps += [batch.step() for batch in itertools.islice(batches, 4)]
        assert steps == list(range(12))


def test_a_batch_stands_for_its_data():
    batch = next(iter(Dataset([{"x": 1}]).batch(1).collate(forebay.Stack())))
    batch["y"] = 2
    assert (len(batch), list({**batch}), batch.data["y"]) == (2, ["x", "y"], 2)
    batch = next(iter(Dataset([1, 2]).batch(2).collate(forebay.Stack())))
    assert np.asarray(batch).tolist() == [1, 2]
    with pytest.raises(AttributeError):
        batch.images = None
