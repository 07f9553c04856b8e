"""The collators of plain numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from ._base import Array, DType, Settings, Wrapper, exported


class Collator(Wrapper):
    """Turns a rank's samples into a batch, in Rust."""

    _group = "collator"


CollatorLike: TypeAlias = Collator | tuple[Any, ...] | dict[str, Any] | Callable[[list[Any]], Any]


@dataclass(frozen=True)
class Stack(Collator, Settings):
    """Stacks numbers, lists, arrays or tensors of one shape along a new first axis.

    As PyTorch's `default_collate` does, it stacks each field of tuples, dicts and lists, and leaves
    strings as a list. But a list of numbers is one array. Python's numbers become int64, or float64
    in a batch that has any float. `dtype` converts all the numbers instead, and is also what a
    record's field is read as.
    """

    dtype: DType = None


@exported
@dataclass(frozen=True)
class Padded:
    """Padded `values`, each sample's `lengths`, and on request a `mask` with False for padding."""

    values: Array
    lengths: Array
    mask: Array | None


@dataclass(frozen=True, kw_only=True)
class PadBatch(Collator, Settings):
    """Pads arrays at their ends with `value`, and stacks them into `Padded`.

    It pads the first axis, or these `axes`, to the batch's longest or to `length`, rounded up to
    `multiple_of`. `dtype` is as for `Stack`.
    """

    axes: Sequence[int] | None = None
    value: float | None = None
    length: int | None = None
    multiple_of: int | None = None
    mask: bool = False
    dtype: DType = None


@exported
class RaggedRows(NamedTuple):
    """Sample i has the rows of `values` from `offsets[i]` up to `offsets[i + 1]`."""

    values: Array
    offsets: Array


@dataclass(frozen=True)
class Ragged(Collator, Settings):
    """Joins arrays along their first axis, into `RaggedRows`. `dtype` is as for `Stack`."""

    dtype: DType = None
