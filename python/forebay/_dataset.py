"""Datasets, and their combinators."""

from collections.abc import Awaitable, Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeVar, cast

from . import _native
from ._base import Ids
from ._batches import ENDLESS, Batches
from ._coroutines import waited_for
from ._native import call
from ._samplers import Sampler, Schedule
from ._stats import Stats
from ._stream import Planned
from .transform import Registry, TransformLike

if TYPE_CHECKING:
    from . import tokens

T = TypeVar("T")
U = TypeVar("U")
T_co = TypeVar("T_co", covariant=True)


class Indexable(Protocol[T_co]):
    """Anything with a length whose items have indices, such as a list or a PyTorch dataset."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> T_co: ...


class Dataset(Planned[T]):
    """Numbered samples, and the recipe that makes batches of them.

    `Dataset(source)` takes any object with `__len__` and `__getitem__`, which is called on several
    threads. With `with_row`, that method gets the `Row` as a second argument. Take randomness from
    its `rng()`: global generators are shared by the threads, so their draws do not repeat.
    Iterating the dataset itself always begins with its first epoch.
    """

    _group = "dataset"

    #: What the batches that are made of it need to know.
    _is_whole_run = False
    _has_rank = False

    def __init__(self, source: Indexable[T], *, with_row: bool = False) -> None:
        if not (hasattr(source, "__len__") and hasattr(source, "__getitem__")):
            raise TypeError(
                f"argument `source`: a `{type(source).__name__}` lacks `__len__` or `__getitem__`; "
                "`Pipeline` takes any iterable"
            )
        self._native = Dataset.from_fn(len(source), source.__getitem__, with_row=with_row)._native

    @staticmethod
    def from_fn(length: int, function: Callable[..., U], *, with_row: bool = False) -> "Dataset[U]":
        """The samples that `function` makes of the indices below `length`."""
        arguments = {"length": length, "function": function, "with_row": with_row}
        return cast(Dataset[U], call("source.indexed", arguments))

    @staticmethod
    def from_async_fn(length: int, function: Callable[[int], Awaitable[U]]) -> "Dataset[U]":
        """As `from_fn`, for an `async def`. Many calls run at once, on forebay's own event loop."""
        arguments = {"length": length, "function": waited_for(function)}
        return cast(Dataset[U], call("source.awaited", arguments))

    @staticmethod
    def concatenate(datasets: Iterable["Dataset[U]"]) -> "Dataset[U]":
        """One dataset after another, each in its own order."""
        return cast(Dataset[U], call("dataset.concatenate", {"datasets": datasets}))

    @staticmethod
    def mix(weighted: Iterable[tuple["Dataset[U]", float]]) -> "Dataset[U]":
        """Datasets interleaved in these proportions. The epoch has no end until you `resize` it."""
        parts = list(weighted)
        if not all(isinstance(part, tuple | list) and len(part) == 2 for part in parts):
            raise TypeError("argument `weighted`: it must hold pairs of a dataset and its weight")
        datasets, weights = [part[0] for part in parts], [part[1] for part in parts]
        return cast(Dataset[U], call("dataset.mix", {"datasets": datasets, "weights": weights}))

    @staticmethod
    def mix_batches(
        datasets: Iterable["Dataset[U]"], schedule: Schedule, size: int
    ) -> Batches[list[U]]:
        """Endless batches of `size` rows over all ranks, whose proportions follow `schedule`."""
        return Batches._of(
            "dataset.schedule", datasets=list(datasets), schedule=schedule, size=size
        )

    def _inherit(self, made: Any) -> Any:
        made._is_whole_run |= self._is_whole_run
        made._has_rank |= self._has_rank
        return made

    def _then(self, name: str, /, **arguments: object) -> Any:
        return self._inherit(call(name, {"self": self, **arguments}))

    def _apply(self, name: str, /, **arguments: object) -> Self:
        made = self._then(f"dataset.{name}", **arguments)
        made._is_whole_run |= "epochs" in arguments or "repeat" in arguments
        made._has_rank |= "rank" in arguments
        return cast(Self, made)

    def seed(self, seed: int) -> Self:
        """Set the seed of all randomness, without shuffling. The default is 0."""
        return self._apply("seed", seed=seed)

    def shuffle(self, seed: int) -> Self:
        """Give each epoch a new order, and set the seed."""
        return self._apply("shuffle", seed=seed)

    def shuffle_blocks(
        self, seed: int, *, lanes: int | None = None, window_bytes: int | None = None
    ) -> Self:
        """Shuffle within windows of blocks, which takes far fewer reads of shards."""
        return self._apply("shuffle_blocks", seed=seed, lanes=lanes, window_bytes=window_bytes)

    def subset(self, numbers: Iterable[int]) -> Self:
        """Keep the samples with these numbers, in this order. It counts them before any shuffle."""
        return self._apply("subset", numbers=numbers)

    def holdout(self, share: float, seed: int) -> tuple[Self, Self]:
        """A seeded random split: the training side, and a validation side of this `share`."""
        training, validation = self._call("holdout", share=share, seed=seed)
        validation._has_rank = self._has_rank
        return self._inherit(training), validation

    def repeat_each(self, times: int) -> Self:
        """Let an epoch hold each sample this many times."""
        return self._apply("repeat_each", times=times)

    def resize(self, samples: int) -> Self:
        """Let an epoch hold a new shuffle of the dataset, repeated or cut to this many samples."""
        return self._apply("resize", samples=samples)

    def weighted(self, weights: Iterable[float], seed: int) -> Self:
        """Draw the samples with replacement, by a weight for each."""
        return self._apply("weighted", weights=weights, seed=seed)

    def balanced(self, labels: Iterable[Hashable], seed: int) -> Self:
        """Draw the samples with replacement, so that all these labels are equally likely."""
        numbers: dict[Hashable, int] = {}
        # Tensors would each be a class of their own.
        plain = (label.item() if hasattr(label, "item") else label for label in labels)
        numbered = [numbers.setdefault(label, len(numbers)) for label in plain]
        return self._apply("balanced", labels=numbered, seed=seed)

    def labels(self) -> Ids | None:
        """Each sample's class, if that is known without reading the samples."""
        return cast(Ids | None, self._call("labels"))

    def append(self, other: "Dataset[U]") -> "Dataset[T | U]":
        """This dataset and then `other`. Call `epochs` and `rank` on the result."""
        return cast(Dataset[T | U], call("dataset.concatenate", {"datasets": [self, other]}))

    def pair(self, other: "Dataset[U]") -> "Dataset[tuple[T, U]]":
        """Pairs of the samples at the same position in each dataset, as `zip` makes."""
        return cast(Dataset[tuple[T, U]], self._call("pair", other=other))

    def par_map(self, function: Callable[..., U], *, with_row: bool = False) -> "Dataset[U]":
        """Transform each sample on the worker threads, keeping their order.

        With `with_row`, `function` gets the `Row` too, whose `rng()` makes it reproducible.
        """
        return cast(Dataset[U], self._then("dataset.par_map", function=function, with_row=with_row))

    def par_map_async(
        self, function: Callable[..., Awaitable[U]], *, with_row: bool = False
    ) -> "Dataset[U]":
        """As `par_map`, for an `async def`. Many calls run at once, on forebay's own event loop."""
        made = self._then("dataset.par_map_async", function=waited_for(function), with_row=with_row)
        return cast(Dataset[U], made)

    def transform(self, transform: TransformLike, registry: Registry | None = None) -> Self:
        """Apply a transform, or a list of them, to each sample, with any kernels of `registry`."""
        return self._apply("transform", transform=transform, registry=registry or Registry())

    def sequences(
        self, tokens: str, *, token_labels: str | None = None, id: str | None = None
    ) -> "Dataset[tokens.Sequence]":
        """Read records as sequences, given the fields of their ids, token labels and own id."""
        made = self._then("tokens.sequences", tokens=tokens, token_labels=token_labels, id=id)
        return cast(Dataset[Any], made)

    def chats(self, chat: "tokens.Chat") -> "Dataset[tokens.Sequence]":
        """Tokenise records that hold conversations, with labels on the assistant's turns."""
        return cast(Dataset[Any], self._then("tokens.chats", chat=chat))

    def pack(
        self,
        lengths: "tokens.Lengths",
        length: int,
        packing: Literal["split", "best_fit"] = "split",
    ) -> "Dataset[tokens.Pack]":
        """Pack sequences of `lengths` into rows of `length` tokens. "best_fit" splits none."""
        made = self._then("tokens.pack", lengths=lengths, length=length, packing=packing)
        return cast(Dataset[Any], made)

    def _batched(self, name: str, /, **arguments: object) -> Batches[list[T]]:
        batches = Batches._of(f"dataset.{name}", **{"self": self, **arguments})
        return cast(Batches[list[T]], self._inherit(batches))

    def batch(self, size: int) -> Batches[list[T]]:
        """Group the samples into batches of `size` rows **over all ranks**."""
        return self._batched("batch", size=size)

    def batch_per_rank(self, size: int) -> Batches[list[T]]:
        """Group the samples into batches of `size` rows on each rank."""
        return self._batched("batch_per_rank", size=size)

    def sample(self, sampler: Sampler) -> Batches[list[T]]:
        """Group the samples into the batches that `sampler` plans."""
        return self._batched("sample", sampler=sampler)

    def __len__(self) -> int:
        """The number of samples in an epoch, over all ranks."""
        if (samples := self.samples()) == ENDLESS:
            raise TypeError("this dataset has no end, and so no length")
        return samples

    def _start(self) -> tuple[_native.Stream, Stats]:
        return cast(tuple[_native.Stream, Stats], self._call("start"))
