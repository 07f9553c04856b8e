"""A process's place in a run: its rank, its checkpoint, and each row's."""

import errno
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import count
from typing import Any, Self, TypeVar

import numpy as np

from ._base import Path, Settings, Wrapper, generator
from ._errors import ConfigError, NotFoundError
from ._native import call

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Location(Settings):
    """A path or a URL with settings. Without any, a plain string or path does as well.

    `access_key` is an id and a secret. `retry_for` and `idle_timeout` are in seconds. `cache`
    keeps up to that many bytes of remote data on disk, in the folder `cache_in` if one is given.
    `listing` names a saved listing.
    """

    _group = "options"

    path: Path
    _: KW_ONLY
    endpoint: str | None = None
    region: str | None = None
    access_key: tuple[str, str] | None = None
    anonymous: bool = False
    retry_for: float | None = None
    idle_timeout: float | None = None
    max_requests: int | None = None
    listing: Path | None = None
    fresh_listing: bool = False
    publish_tables: bool = False
    cache: int | None = None
    cache_in: Path | None = None

    def __repr__(self) -> str:
        # Rust leaves out any signature in the URL, and the settings may hold a key.
        return f"Location({self._call('shown')!r})"


Place = Path | Location


class Rank(Wrapper):
    """One process's place among those that train together. The default runs alone."""

    _group = "options"

    def __init__(self, index: int = 0, world: int = 1) -> None:
        *self._place, self._native = call("options.Rank", {"index": index, "world": world})

    @classmethod
    def _of(cls, parts: tuple[Any, ...]) -> Self:
        rank = cls.__new__(cls)
        *rank._place, rank._native = parts
        return rank

    @classmethod
    def from_env(cls) -> Self:
        """The place that torchrun, DeepSpeed, Slurm or MPI has given this process."""
        return cls._of(call("options.from_env", {}))

    def on_host(self, local: int, local_world: int) -> Self:
        """Say that this is process `local` of the `local_world` that share its host's cores."""
        return self._of(self._call("on_host", local=local, local_world=local_world))

    def data_parallel(self, index: int, world: int) -> Self:
        """The same place on the host, with share `index` of `world` of the data."""
        return self._of(self._call("data_parallel", index=index, world=world))

    def index(self) -> int:
        """This rank's number, from 0."""
        return int(self._place[0])

    def world(self) -> int:
        """How many ranks there are."""
        return int(self._place[1])

    def local(self) -> int:
        """This rank's number on its host, which is also the number of its GPU."""
        return int(self._place[2])

    def local_world(self) -> int:
        """How many ranks run on this host."""
        return int(self._place[3])

    def __repr__(self) -> str:
        return f"Rank({self.index()}, {self.world()})"


class Checkpoint(Wrapper):
    """The place in a run that follows a batch. `str` gives its JSON, which Rust reads too."""

    _group = "checkpoint"

    def __init__(self, text: str) -> None:
        self._native = call("checkpoint.parse", {"text": text})

    @classmethod
    def load_if_exists(cls, location: Place) -> "Checkpoint | None":
        """Read a checkpoint, or give `None` if there is no such file, as in a job's first run."""
        found: Checkpoint | None = call("checkpoint.load_if_exists", {"location": location})
        return found

    @classmethod
    def load(cls, location: Place) -> "Checkpoint":
        """Read a checkpoint from a path or a URL."""
        if found := cls.load_if_exists(location):
            return found
        raise NotFoundError(errno.ENOENT, "there is no checkpoint", str(location))

    def save(self, location: Place) -> None:
        """Write it to a path or a URL, atomically. Several ranks may save to one place."""
        self._call("save", location=location)

    def step(self) -> int:
        """The number of steps taken, which is also the number of the next one."""
        return int(self._call("step"))

    def epoch(self) -> int:
        """The epoch of the last step taken."""
        return int(self._call("epoch"))

    def __str__(self) -> str:
        return str(self._call("text"))

    def __repr__(self) -> str:
        return f"Checkpoint({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Checkpoint) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Checkpoint, (str(self),)


def find_params(drawn: list[object], kind: type[T]) -> T:
    """The value of this type among those that a sampler has drawn for a step."""
    for exact in (True, False):
        for value in drawn:
            if isinstance(value, kind) and (type(value) is kind or not exact):
                return value
    raise ConfigError(f"the sampler gave this step no parameters of type {kind.__name__}")


class Row(Wrapper):
    """One sample's place in the run. A function gets it when it is added `with_row=True`."""

    _group = "row"

    def index(self) -> int:
        """The sample's index in its source."""
        return int(self._call("index"))

    def position(self) -> int:
        """The row's place in its epoch, counted over all ranks."""
        return int(self._call("position"))

    def epoch(self) -> int:
        """The epoch, from 0."""
        return int(self._call("epoch"))

    def rng(self) -> np.random.Generator:
        """This row's own generator. It gives the same numbers on any thread, rank and restart."""
        return self._rng

    def params(self, kind: type[T]) -> T:
        """The value of this type that the sampler has drawn for the step."""
        return find_params(self._call("params"), kind)

    @cached_property
    def _rng(self) -> np.random.Generator:
        return generator(self._call("seed"))

    @cached_property
    def _draws(self) -> "count[int]":
        """Gives each transform that is applied to this row another generator."""
        return count()
