"""The parts of batches of any shape."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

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
