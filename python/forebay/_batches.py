"""Streams of batches."""

import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar, cast

from . import _native
from ._base import Tail, required
from ._batch import Batch
from ._collators import CollatorLike
from ._errors import CheckpointError, warn
from ._native import Handle, call
from ._run import Checkpoint
from ._stats import Stats
from ._stream import Planned, Step, uploader

B = TypeVar("B")
U = TypeVar("U")

ENDLESS = 2**64 - 1


@dataclass
class _Place:
    """Where batches are in their run."""

    #: The checkpoint that iterations start from, and that of the last batch delivered.
    resumed: Checkpoint | None = None
    delivered: Checkpoint | None = None
    #: The epoch that `set_epoch` has chosen, and the one after the latest iteration's.
    chosen: int | None = None
    following: int | None = None


def _is_read_ahead() -> bool:
    """Whether Lightning is iterating. It takes one batch early from a loader that has no length."""
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_code.co_qualname.startswith("_PrefetchDataFetcher.") for frame, _ in frames)


class Batches(Planned[Batch[B]]):
    """A stream of `Batch`es, made by `Dataset.batch`. It fits where a `DataLoader` goes.

    Each iteration is one epoch, and the next iteration is the next epoch. But after `epochs` or
    `repeat`, and if an epoch has no end, each iteration is the whole run, from its starting point.
    What step k holds depends only on the data, the seed and k.
    """

    _group = "batches"

    #: Lightning looks for it.
    batch_sampler: None = None

    #: The calls that have made it, from the one that takes the collator on.
    _steps: tuple[Step, ...]
    _place: _Place
    _is_whole_run = False
    _has_rank = False
    _reported_len: int | None = None
    #: Holds back the checkpoint of a batch that the trainer has taken early.
    _untrained: list[Checkpoint | None]

    @classmethod
    def _of(cls, name: str, /, **arguments: object) -> "Batches[Any]":
        batches = cls._wrap(call(name, arguments))
        batches._steps, batches._place = ((name, arguments),), _Place()
        batches._is_whole_run = batches.samples() == ENDLESS
        return batches

    def _copy(self, native: Handle, steps: tuple[Step, ...]) -> Self:
        copy = self._wrap(native)
        copy._steps, copy._place = steps, _Place(self._place.resumed, chosen=self._place.chosen)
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

        Unlike other copies, this one shares its epoch and its state with the original.
        """
        view = self._apply("prefetch_to", upload=uploader(device, depth), depth=depth)
        view._place = self._place
        return view

    def tail(self, tail: Tail) -> Self:
        """Set what becomes of the samples that do not fill an epoch's last batch.

        The default is "drop" if the data is shuffled, and otherwise "short".
        """
        return self._apply("plan", tail=required("tail", tail))

    def resume(self, checkpoint: Checkpoint | None) -> Self:
        """Begin with the step that follows `checkpoint`. `None` changes nothing."""
        self._call("plan", resume=checkpoint)
        copy = self._copy(self._native, self._steps)
        copy._place.resumed = checkpoint or self._place.resumed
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
        native: Handle = self._call("plan", resume=self._place.resumed)
        return native

    def next_epoch(self) -> int:
        """The epoch with which the next iteration begins."""
        for epoch in (self._place.following, self._place.chosen):
            if epoch is not None:
                return epoch
        return int(call("batches.next_epoch", {"self": self._from_start()}))

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch with which the next iteration begins.

        What lies before a checkpoint that has been loaded is still left out. If the run has no
        end and has begun, any epoch but 0 makes it go on after the last batch that was delivered.
        """
        self._call("epoch", epoch=epoch)
        place = self._place
        latest = place.delivered or place.resumed
        if epoch and latest and self._has_no_end():
            place.resumed, place.chosen = latest, None
        else:
            place.chosen, place.following = int(epoch), None

    def _has_no_end(self) -> bool:
        return self._is_whole_run and self._call("steps_left") is None

    @property
    def sampler(self) -> Self:
        """The batches themselves, for code that calls `loader.sampler.set_epoch`."""
        return self

    def state_dict(self) -> dict[str, str | None]:
        """The place after the last batch that was delivered, whatever has been made ahead."""
        checkpoint = self._place.delivered or self._place.resumed
        return {"checkpoint": None if checkpoint is None else str(checkpoint)}

    def load_state_dict(self, state: Mapping[str, str | None]) -> None:
        """Make the next iteration go on from a `state_dict`, on any number of ranks."""
        text = state.get("checkpoint", False) if isinstance(state, Mapping) else False
        if not isinstance(text, str | None):
            raise CheckpointError("the state is not one that forebay's `state_dict` gave")
        vars(self._place).update(vars(_Place(None if text is None else Checkpoint(text))))

    def _upcoming(self) -> Handle:
        """What the next iteration runs."""
        start = self._from_start()
        if self._is_whole_run:
            return cast(
                Handle, call("batches.plan", {"self": start, "start_at_epoch": self._place.chosen})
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
        started = call("batches.start", {"self": self._upcoming()})
        if not self._is_whole_run:
            self._place.following = self.next_epoch() + 1
        self._untrained = [self._place.resumed] if _is_read_ahead() and self._has_no_end() else []
        return cast(tuple[_native.Stream, Stats], started)

    def _deliver(self, item: Any) -> Batch[B]:
        batch: Batch[B] = Batch(*item)
        self._untrained.append(batch.checkpoint())
        self._place.delivered = self._untrained.pop(0)
        return batch
