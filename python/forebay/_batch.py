"""One delivered batch."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._base import exported
from ._native import Handle, call
from ._run import Checkpoint, find_params

B = TypeVar("B")
T = TypeVar("T")

#: The metadata of a dataclass's field that `prefetch_to` leaves as it is.
ON_HOST = {"forebay": "on host"}


def map_leaves(change: Callable[[Any], Any], data: Any) -> Any:
    """A copy of nested tuples, lists, dicts and dataclasses, with `change` applied to their parts.

    `change` gives `NotImplemented` for what it leaves alone.
    """
    if (changed := change(data)) is not NotImplemented:
        return changed
    if isinstance(data, Mapping):
        return {key: map_leaves(change, value) for key, value in data.items()}
    if isinstance(data, tuple | list):
        items = [map_leaves(change, item) for item in data]
        return type(data)(*items) if hasattr(data, "_fields") else type(data)(items)
    if dataclasses.is_dataclass(data) and not isinstance(data, type):
        moved = [f.name for f in dataclasses.fields(data) if f.init and f.metadata != ON_HOST]
        return dataclasses.replace(data, **{n: map_leaves(change, getattr(data, n)) for n in moved})
    return data


@exported
class Replacement(NamedTuple):
    """A row that holds a stand-in, the index of the corrupt sample, and what was wrong with it."""

    row: int
    index: int  # type: ignore[assignment]
    error: str


class Batch(Generic[B]):
    """One rank's part of a step: the collator's output, and what is known about its rows.

    Attributes, indexing and unpacking lead to that output, so `batch.images`, `batch["label"]` and
    `images, labels = batch` all work. `batch.data` is the output itself.
    """

    def __init__(self, data: B, checkpoint: Checkpoint, rows: Handle) -> None:
        self.data, self._checkpoint, self._rows = data, checkpoint, rows

    def _call(self, name: str) -> Any:
        return call(f"batch.{name}", {"self": self._rows})

    def checkpoint(self) -> Checkpoint:
        """The place that follows this batch. A run resumed from it begins with the next one."""
        return self._checkpoint

    def step(self) -> int:
        """The step's number, from 0, counted on across epochs and restarts."""
        return self._checkpoint.step() - 1

    def epoch(self) -> int:
        """The epoch, from 0."""
        return self._checkpoint.epoch()

    def ends_epoch(self) -> bool:
        """Whether this is the last step of its epoch."""
        return bool(self._call("ends_epoch"))

    def indices(self) -> list[int]:
        """The source's index of the sample in each row."""
        return list(self._call("indices"))

    def sample_keys(self) -> list[str]:
        """The key of the sample in each row, such as its path within an image folder."""
        return list(self._call("keys"))

    def padding(self) -> NDArray[np.bool_]:
        """For each row, whether it only fills the batch. An evaluation must leave those out."""
        return np.asarray(self._call("padding"), np.bool_)

    def replaced(self) -> list[Replacement]:
        """The corrupt samples that this batch holds stand-ins for."""
        return list(self._call("replaced"))

    def params(self, kind: type[T]) -> T:
        """The value of this type that the sampler has drawn for the step."""
        return find_params(self._call("params"), kind)

    def to(self, *args: Any, **kwargs: Any) -> "Batch[B]":
        """The batch after each of its tensors' `to`. Lightning moves a batch by this."""

        def move(part: Any) -> Any:
            return part.to(*args, **kwargs) if hasattr(part, "is_cuda") else NotImplemented

        return Batch(map_leaves(move, self.data), self._checkpoint, self._rows)

    def __getattr__(self, name: str) -> Any:
        if name == "data" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.data, name)

    def __getitem__(self, key: Any) -> Any:
        data: Any = self.data
        return data[key]

    def __contains__(self, key: object) -> bool:
        data: Any = self.data
        return key in data

    def __iter__(self) -> Iterator[Any]:
        data: Any = self.data
        return iter(vars(data).values() if dataclasses.is_dataclass(data) else data)

    def __repr__(self) -> str:
        return f"Batch(epoch={self.epoch()}, step={self.step()}, data={self.data!r})"
