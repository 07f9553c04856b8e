"""Data that can only be read in order."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any, Self, TypeVar, cast

from . import _native
from ._collators import CollatorLike
from ._coroutines import waited_for
from ._errors import warn
from ._stats import Stats
from ._stream import Step, Stream, uploader

B = TypeVar("B")
U = TypeVar("U")


class Pipeline(Stream[B]):
    """Any iterable on forebay's workers, for data that can only be read in order.

    Its output does not depend on the threads, but it has no ranks and no checkpoints. Each
    iteration is the next epoch, with seeds of its own. Items are taken ahead of time, so the
    iterable must not change one that it has given.
    """

    def __init__(self, iterable: Iterable[B]) -> None:
        if not isinstance(iterable, Iterable):
            raise TypeError(f"argument `iterable`: a `{type(iterable).__name__}` is not iterable")
        self._iterable, self._epoch, self._has_run = iterable, 0, False
        self._steps: tuple[Step, ...] = (("set", {"seed": 0}),)

    def _apply(self, name: str, /, **arguments: object) -> Any:
        copy = Pipeline(self._iterable)
        copy._steps, copy._epoch = (*self._steps, (name, arguments)), self._epoch
        # It checks the arguments, and starts nothing.
        _native.call("pipeline.start", {"iterable": (), "steps": copy._steps[-1:], "epoch": 0})
        return copy

    def seed(self, seed: int) -> Self:
        """Set the seed of the rows' generators. The default is 0."""
        return self._set(seed=seed)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next iteration."""
        _native.call("pipeline.start", {"iterable": (), "steps": (), "epoch": epoch})
        self._epoch = epoch

    def buffer_shuffle(self, size: int, seed: int) -> Self:
        """Hold `size` items, and give out a random one of them at a time."""
        return cast(Self, self._apply("buffer_shuffle", size=size, seed=seed))

    def par_map(self, function: Callable[..., U], *, with_row: bool = False) -> "Pipeline[U]":
        """As `Dataset.par_map`."""
        return cast(Pipeline[U], self._apply("par_map", function=function, with_row=with_row))

    def par_map_async(
        self, function: Callable[..., Awaitable[U]], *, with_row: bool = False
    ) -> "Pipeline[U]":
        """As `Dataset.par_map_async`."""
        mapped = self._apply("par_map_async", function=waited_for(function), with_row=with_row)
        return cast(Pipeline[U], mapped)

    def collate(self, size: int, collator: CollatorLike) -> "Pipeline[Any]":
        """Have `collator` make a batch of each `size` items, and of those left at the end."""
        return cast(Pipeline[Any], self._apply("collate", size=size, collator=collator))

    def prefetch_to(self, device: object, depth: int = 2) -> Self:
        """Deliver PyTorch's tensors on `device`, as `Batches.prefetch_to` does."""
        return cast(Self, self._apply("prefetch_to", upload=uploader(device, depth), depth=depth))

    def _start(self) -> tuple[_native.Stream, Stats]:
        if self._has_run and isinstance(self._iterable, Iterator):
            warn("the pipeline's iterator has been used already, and cannot begin again")
        arguments = {"iterable": self._iterable, "steps": self._steps, "epoch": self._epoch}
        self._epoch, self._has_run = self._epoch + 1, True
        return cast(tuple[_native.Stream, Stats], _native.call("pipeline.start", arguments))
