"""What datasets, batches and pipelines share: iteration, and the settings of speed and memory."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Any, Generic, Self, TypeAlias, TypeVar

from . import _native
from ._base import Wrapper, required
from ._errors import ConfigError
from ._run import Rank
from ._stats import Stats

T = TypeVar("T")
#: A call of the native module: its name and its arguments.
Step: TypeAlias = tuple[str, dict[str, object]]


def uploader(device: object, depth: int) -> object:
    """What makes the copies of `prefetch_to`. Only this needs PyTorch."""
    from ._torch import Uploader

    return Uploader(device, depth)


class Stream(Wrapper, Generic[T]):
    """A recipe that runs each time it is iterated. Its methods return a changed copy."""

    _stats: Stats | None = None

    def _apply(self, name: str, /, **arguments: object) -> Self:
        raise NotImplementedError

    def _set(self, **settings: object) -> Self:
        return self._apply("set", **{name: required(name, own) for name, own in settings.items()})

    def _start(self) -> tuple[_native.Stream, Stats]:
        raise NotImplementedError

    def _deliver(self, item: Any) -> T:
        delivered: T = item
        return delivered

    def threads(self, threads: int) -> Self:
        """Set the number of worker threads. The default is this rank's share of the cores."""
        return self._set(threads=threads)

    def prefetch(self, depth: int) -> Self:
        """Set how many batches are made ahead of the consumer."""
        return self._set(depth=depth)

    def concurrency(self, calls: int) -> Self:
        """Set how many calls of each async function may be under way. The default is 256."""
        return self._set(calls=calls)

    def memory_budget(self, bytes: int) -> Self:
        """Bound the memory of fetched samples and batch arrays. The default is 1 GiB."""
        return self._set(memory_budget=bytes)

    def sample_bytes(self, bytes: int) -> Self:
        """Charge the budget this much for each sample, for memory that forebay cannot see."""
        return self._set(sample_bytes=bytes)

    def stall_warning(self, seconds: float) -> Self:
        """Set how long the consumer may wait before a warning names the cause: by default 30 s."""
        return self._set(stall_warning=seconds)

    def stats(self) -> Stats:
        """The statistics of the latest iteration."""
        if self._stats is None:
            raise ConfigError("there are no statistics before the first iteration has begun")
        return self._stats

    # These are generators so that nothing starts before the first item is asked for. Lightning
    # makes an iterator, and only then sets the epoch.
    def __iter__(self) -> Iterator[T]:
        stream, self._stats = self._start()
        try:
            while item := list(stream.next()):
                yield self._deliver(item.pop())
        finally:
            stream.close()

    async def __aiter__(self) -> AsyncIterator[T]:
        stream, self._stats = self._start()
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        try:
            while (item := stream.poll(lambda: loop.call_soon_threadsafe(woken.set))) != ():
                if item is None:
                    await woken.wait()
                    woken.clear()
                else:
                    yield self._deliver(item[0])
        finally:
            stream.close()


class Planned(Stream[T]):
    """A stream whose samples are known beforehand, so that it has epochs and ranks."""

    def epochs(self, epochs: int) -> Self:
        """Make one iteration this many passes over the data, each with an order of its own."""
        return self._set(epochs=epochs)

    def repeat(self) -> Self:
        """Go on with new epochs for ever."""
        return self._set(repeat=True)

    def rank(self, rank: Rank) -> Self:
        """Keep this rank's share: its rows of each batch."""
        return self._set(rank=rank)

    def on_corrupt(self, replace_up_to: int | None) -> Self:
        """Put stand-ins in the place of this many corrupt samples an epoch. `None` fails at one."""
        return self._apply("on_corrupt", replace_up_to=replace_up_to)

    def tag(self, tag: str) -> Self:
        """Name what a checkpoint cannot see, such as your code's version. It must then match."""
        return self._set(tag=tag)

    def samples(self) -> int:
        """The number of samples in an epoch, over all ranks; 2**64 - 1 if it has no end."""
        return int(self._call("samples"))

    def classes(self) -> list[str]:
        """The names of the source's classes, in the order of their labels."""
        return list(self._call("classes"))

    def is_unlabeled(self) -> bool:
        """Whether these are pictures that have no labels, so that each has been given 0."""
        return bool(self._call("is_unlabeled"))
