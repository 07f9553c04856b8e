"""Streams of batches."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, TypeAlias, TypeVar, cast

from . import _native
from ._base import Tail, required
from ._batch import Batch
from ._collators import CollatorLike
from ._errors import CheckpointError, warn
from ._native import Handle, call
from ._run import Checkpoint
from ._stats import Stats
from ._stream import Planned, Stream

B = TypeVar("B")
U = TypeVar("U")
_Step: TypeAlias = tuple[str, dict[str, object]]

ENDLESS = 2**64 - 1


def _uploader(device: object, depth: int) -> object:
    from ._torch import Uploader

    return Uploader(device, depth)


class Batches(Planned[Batch[B]]):
    """A stream of `Batch`es, made by `Dataset.batch`. It fits where a `DataLoader` goes.

    Each iteration is one epoch, and the next iteration is the next epoch. But after `epochs` or
    `repeat`, and if an epoch has no end, each iteration is the whole run, from its starting point.
    What step k holds depends only on the data, the seed and k.
    """

    _group = "batches"

    #: The calls that have made it, from the one that takes the collator on.
    _steps: tuple[_Step, ...] = ()
    _is_whole_run = False
    _has_rank = False
    #: The checkpoint that iterations start from, and that of the last batch delivered.
    _resumed: Checkpoint | None = None
    _delivered: Checkpoint | None = None
    #: The epoch of the next iteration, unless that is the starting point's.
    _epoch: int | None = None
    _reported_len: int | None = None

    @classmethod
    def _of(cls, name: str, /, **arguments: object) -> "Batches[Any]":
        batches = cls._wrap(call(name, arguments))
        batches._steps = ((name, arguments),)
        batches._is_whole_run = batches.samples() == ENDLESS
        return batches

    def _copy(self, native: Handle, steps: tuple[_Step, ...]) -> Self:
        copy = self._wrap(native)
        copy._steps, copy._resumed = steps, self._resumed
        copy._is_whole_run, copy._has_rank = self._is_whole_run, self._has_rank
        return copy

    def _apply(self, name: str, /, **arguments: object) -> Self:
        copy = self._copy(self._call(name, **arguments), (*self._steps, (name, arguments)))
        copy._is_whole_run |= "epochs" in arguments or "repeat" in arguments
        copy._has_rank |= "rank" in arguments
        return copy

    def collate(self, collator: CollatorLike) -> "Batches[Any]":
        """Have `collator` make each batch, in place of a list of samples.

        It is one of forebay's collators; a tuple of them, for tuples; a dict of them, for those
        fields of records or dicts; or a function of the list of samples.
        """
        (first, arguments), *later = self._steps
        is_late = any(name in ("map_batches", "prefetch_to") for name, _ in later)
        if is_late or "collator" in arguments or not first.startswith("dataset."):
            raise ValueError("`collate` must come once, and before `map_batches` and `prefetch_to`")
        arguments = {**arguments, "collator": required("collator", collator)}
        native = call(first, arguments)
        for name, own in later:
            native = call(f"batches.{name}", {"self": native, **own})
        return self._copy(native, ((first, arguments), *later))

    def map_batches(self, function: Callable[[B], U]) -> "Batches[U]":
        """Transform each finished batch on a worker thread. It must come before `prefetch_to`."""
        mapped: Any = self._apply("map_batches", function=function)
        return cast(Batches[U], mapped)

    def prefetch_to(self, device: object, depth: int = 2) -> Self:
        """Deliver PyTorch's tensors on `device`, with `depth` batches copied ahead.

        On the CPU nothing is copied. On CUDA the copies go through pinned memory on a side stream,
        which the current stream of the thread that iterates is made to wait for.
        """
        return self._apply("prefetch_to", upload=_uploader(device, depth), depth=depth)

    def tail(self, tail: Tail) -> Self:
        """Set what becomes of the samples that do not fill an epoch's last batch.

        The default is "drop" if the data is shuffled, and otherwise "short".
        """
        return self._apply("plan", tail=required("tail", tail))

    def resume(self, checkpoint: Checkpoint | None) -> Self:
        """Begin with the step that follows `checkpoint`. `None` changes nothing."""
        self._call("plan", resume=checkpoint)
        copy = self._copy(self._native, self._steps)
        copy._resumed = checkpoint or self._resumed
        return copy

    def allow_changes(self) -> Self:
        """Let a checkpoint be of another batch size or tail, and go on from its next sample."""
        return self._apply("plan", allow_changes=True)

    def start_at_step(self, step: int) -> Self:
        """Begin with this step, counted across epochs. It cannot go with a checkpoint."""
        return self._apply("plan", start_at_step=required("step", step))

    def start_at_epoch(self, epoch: int) -> Self:
        """Skip the epochs before this one. A checkpoint that lies later takes precedence."""
        return self._apply("plan", start_at_epoch=required("epoch", epoch))

    def _from_start(self) -> Handle:
        native: Handle = self._call("plan", resume=self._resumed)
        return native

    def next_epoch(self) -> int:
        """The epoch with which the next iteration begins."""
        if self._epoch is not None:
            return self._epoch
        return int(call("batches.next_epoch", {"self": self._from_start()}))

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch with which the next iteration begins.

        What lies before a checkpoint that has been loaded is still left out.
        """
        self._call("epoch", epoch=epoch)
        self._epoch = int(epoch)

    @property
    def sampler(self) -> Self:
        """The batches themselves, for code that calls `loader.sampler.set_epoch`."""
        return self

    def state_dict(self) -> dict[str, str | None]:
        """The place after the last batch that was delivered, whatever has been made ahead."""
        checkpoint = self._delivered or self._resumed
        return {"checkpoint": None if checkpoint is None else str(checkpoint)}

    def load_state_dict(self, state: Mapping[str, str | None]) -> None:
        """Make the next iteration go on from a `state_dict`, on any number of ranks."""
        if not isinstance(state, Mapping) or "checkpoint" not in state:
            raise CheckpointError("the state is not one that forebay's `state_dict` gave")
        text = state["checkpoint"]
        self._resumed = None if text is None else Checkpoint(text)
        self._delivered = self._epoch = None

    def _upcoming(self) -> Handle:
        """What the next iteration runs."""
        start = self._from_start()
        if self._is_whole_run:
            return cast(
                Handle, call("batches.plan", {"self": start, "start_at_epoch": self._epoch})
            )
        return cast(Handle, call("batches.epoch", {"self": start, "epoch": self.next_epoch()}))

    def steps_per_epoch(self) -> int:
        """The number of steps in the first epoch, which is the same on all ranks."""
        return int(self._call("steps_per_epoch"))

    def steps_left(self) -> int | None:
        """The number of steps that the next iteration will give, or `None` if it has no end."""
        return cast(int | None, call("batches.steps_left", {"self": self._upcoming()}))

    def _whole_epoch_len(self) -> int:
        return int(
            call("batches.steps_left", {"self": self._call("epoch", epoch=self.next_epoch())})
        )

    def __len__(self) -> int:
        """The number of steps in an iteration, those before a checkpoint included."""
        if not self._is_whole_run:
            self._reported_len = self._whole_epoch_len()
            return self._reported_len
        if (steps := self._call("steps_left")) is None:
            raise TypeError("these batches have no end, and so no length")
        return int(steps)

    def __bool__(self) -> bool:
        return True

    def _start(self) -> tuple[_native.Stream, Stats]:
        distributed = sys.modules.get("torch.distributed")
        if distributed and distributed.is_available() and distributed.is_initialized():
            world = distributed.get_world_size()
            if world > 1 and not self._has_rank:
                warn(f"all {world} processes get the same batches, since `rank` was not called")
        if (
            self._reported_len is not None
            and (steps := self._whole_epoch_len()) > self._reported_len
        ):
            warn(
                f"this epoch has {steps} steps, but `len` gave {self._reported_len} for an earlier "
                "one; a trainer that stops there leaves samples out"
            )
        return cast(tuple[_native.Stream, Stats], call("batches.start", {"self": self._upcoming()}))

    def _deliver(self, item: Any) -> Batch[B]:
        batch: Batch[B] = Batch(*item)
        self._delivered = batch.checkpoint()
        if not self._is_whole_run:
            self._epoch = batch.epoch() + 1
        return batch


class Pipeline(Stream[B]):
    """Any iterable on forebay's workers, for data that can only be read in order.

    Its output does not depend on the threads, but it has no ranks and no checkpoints.
    """

    def __init__(self, iterable: Iterable[B]) -> None:
        if not isinstance(iterable, Iterable):
            raise TypeError(f"argument `iterable`: a `{type(iterable).__name__}` is not iterable")
        self._iterable = iterable
        self._steps: tuple[_Step, ...] = ()

    def _then(self, name: str, /, **arguments: object) -> Any:
        copy = Pipeline(self._iterable)
        copy._steps = (*self._steps, (name, arguments))
        # It checks the arguments, and starts nothing.
        call("pipeline.start", {"iterable": (), "steps": copy._steps[-1:]})
        return copy

    def _apply(self, name: str, /, **arguments: object) -> Self:
        return cast(Self, self._then(name, **arguments))

    def seed(self, seed: int) -> Self:
        """Set the seed of the rows' generators. The default is 0."""
        return self._set(seed=seed)

    def buffer_shuffle(self, size: int, seed: int) -> Self:
        """Hold `size` items, and give out a random one of them at a time."""
        return self._apply("buffer_shuffle", size=size, seed=seed)

    def par_map(self, function: Callable[..., U], *, with_row: bool = False) -> "Pipeline[U]":
        """As `Dataset.par_map`."""
        return cast(Pipeline[U], self._then("par_map", function=function, with_row=with_row))

    def collate(self, size: int, collator: CollatorLike) -> "Pipeline[Any]":
        """Have `collator` make a batch of each `size` items, and of those left at the end."""
        return cast(Pipeline[Any], self._then("collate", size=size, collator=collator))

    def prefetch_to(self, device: object, depth: int = 2) -> Self:
        """As `Batches.prefetch_to`."""
        return self._apply("prefetch_to", upload=_uploader(device, depth), depth=depth)

    def _start(self) -> tuple[_native.Stream, Stats]:
        arguments = {"iterable": self._iterable, "steps": self._steps}
        return cast(tuple[_native.Stream, Stats], call("pipeline.start", arguments))
