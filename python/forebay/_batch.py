"""One delivered batch."""

import dataclasses
from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._base import exported
from ._native import Handle, call
from ._nested import map_leaves
from ._run import Checkpoint, find_params

B = TypeVar("B")
T = TypeVar("T")

_PROTOCOLS = {"__array__", "__dlpack__", "__dlpack_device__"}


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

    data: B
    _checkpoint: Checkpoint
    _rows: Handle

    def __init__(self, data: B, checkpoint: Checkpoint, rows: Handle) -> None:
        vars(self).update(data=data, _checkpoint=checkpoint, _rows=rows)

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
        """The batch as PyTorch's tensors, after each one's `to`. Lightning moves it by this."""
        from ._torch import Uploader

        tensors = Uploader("cpu", 1).tensors(self.data, [])

        def move(part: Any) -> Any:
            return part.to(*args, **kwargs) if hasattr(part, "to") else NotImplemented

        return Batch(map_leaves(move, tensors), self._checkpoint, self._rows)

    def __getattr__(self, name: str) -> Any:
        if name == "data" or (name.startswith("_") and name not in _PROTOCOLS):
            raise AttributeError(name)
        return getattr(self.data, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name == "data":
            vars(self)[name] = value
        else:
            setattr(self.data, name, value)

    def __setitem__(self, key: Any, value: object) -> None:
        data: Any = self.data
        data[key] = value

    def __len__(self) -> int:
        data: Any = self.data
        return len(dataclasses.fields(data) if dataclasses.is_dataclass(data) else data)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, key: Any) -> Any:
        data: Any = self.data
        return data[key]

    def __contains__(self, key: object) -> bool:
        data: Any = self.data
        return key in data

    def __iter__(self) -> Iterator[Any]:
        data: Any = self.data
        if dataclasses.is_dataclass(data):
            return (getattr(data, field.name) for field in dataclasses.fields(data))
        items: Iterator[Any] = iter(data)
        return items

    def __repr__(self) -> str:
        return f"Batch(epoch={self.epoch()}, step={self.step()}, data={self.data!r})"
