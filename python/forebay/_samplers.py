"""The samplers that vary a batch's shape, and the schedules of mixtures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from ._base import CLASSES, Settings, Size, Tail, Wrapper


class Sampler(Wrapper):
    """Decides which samples each step holds, over all ranks. Give it to `Dataset.sample`."""

    _group = "sampler"


@dataclass(frozen=True)
class Pool:
    """Values of one type, of which `DynamicBatches` draws one for each step, by these `weights`."""

    values: Sequence[Any]
    weights: Sequence[float] | None = None


class DynamicBatches(Sampler):
    """Draws a value from each of its pools for every step, such as a `Resolution` or `Views`.

    Each pool holds a type of its own, by which `Row.params` and `Batch.params` find its value.
    `size` is a constant batch size. Or else it gives one for each value of pool number `size_pool`,
    as a list or as a function. It counts the rows of all ranks, unless `per_rank` is set.
    """

    def __init__(
        self,
        pools: Iterable[Pool | Sequence[Any]],
        *,
        size: int | Sequence[int] | Callable[[Any], int],
        size_pool: int = 0,
        per_rank: bool = False,
        tail: Tail | None = None,
    ) -> None:
        each = [pool if isinstance(pool, Pool) else Pool(pool) for pool in pools]
        kinds = [{type(value) for value in pool.values} for pool in each]
        if any(len(own) != 1 for own in kinds) or len(set().union(*kinds)) != len(kinds):
            raise ValueError("argument `pools`: each needs values of one type, which no other has")
        if callable(size):
            if not 0 <= size_pool < len(each):
                raise ValueError(f"argument `size_pool`: there is no pool {size_pool}")
            size = [size(value) for value in each[size_pool].values]
        names = {cls: name for name, cls in CLASSES.items()}
        named = [((names.get(type(p.values[0]), ""), p.values), p.weights) for p in each]
        self._make(pools=named, size=size, size_pool=size_pool, per_rank=per_rank, tail=tail)


@dataclass(frozen=True, repr=False)
class AspectBuckets(Sampler, Settings):
    """Batches pictures with those whose aspect ratio is nearest to the same one of the `buckets`.

    `pictures` has each sample's height and width. Use `ImageBatch.sized_by_step` with it.
    """

    buckets: Sequence[Size]
    pictures: Sequence[Size]
    size: int
    _: KW_ONLY
    per_rank: bool = False


@dataclass(frozen=True)
class RepeatedAugmentation(Sampler, Settings):
    """Batches of `size` rows, in which each sample has `repeats` rows that are augmented apart."""

    size: int
    repeats: int


class Schedule(Wrapper):
    """The weights of a mixture's sources, step by step. They begin as `weights`."""

    _group = "options"

    def __init__(self, weights: Sequence[float]) -> None:
        self._make(weights=weights)

    def switch(self, step: int, weights: Sequence[float]) -> Self:
        """Change to these weights at `step`."""
        return self._wrap(self._call("switch", step=step, weights=weights))

    def ramp(self, steps: tuple[int, int], weights: Sequence[float]) -> Self:
        """Move evenly to these weights, from the first of `steps` up to the second."""
        return self._wrap(self._call("ramp", steps=steps, weights=weights))
