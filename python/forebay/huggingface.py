"""A `Trainer` of transformers that takes forebay's batches. Importing this needs transformers."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import transformers
from transformers.trainer_utils import get_last_checkpoint

from ._batches import Batches
from ._run import Checkpoint, Rank

__all__ = ["Trainer"]

CHECKPOINT_NAME = "forebay.ckpt"


class _Loader:
    """One rank's batches as the model's inputs, one epoch to an iteration."""

    def __init__(self, batches: Batches[Any], inputs: Callable[[Any], Any]) -> None:
        self.batches, self.inputs = batches, inputs
        self.steps = None if batches._is_whole_run else len(batches)

    def set_epoch(self, epoch: int) -> None:
        if self.steps is not None:
            self.batches.set_epoch(epoch)
            self.steps = self.batches.steps_left()

    def __len__(self) -> int:
        if self.steps is None:
            raise TypeError("the batches are a whole run, and not one epoch")
        return self.steps

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self.batches:
            if not isinstance(inputs := self.inputs(batch), Mapping):
                raise TypeError(
                    f"the model needs a dict, not a `{type(inputs).__name__}`; "
                    "give the trainer `inputs`, a function that makes one of each batch"
                )
            yield dict(inputs)


def _check(arguments: Mapping[str, Any]) -> None:
    evaluated = arguments.get("eval_dataset")
    each = evaluated.values() if isinstance(evaluated, dict) else [evaluated]
    if any(isinstance(own, Batches) for own in each):
        raise TypeError("argument `eval_dataset`: evaluation needs an ordinary dataset")
    if not isinstance(batches := arguments.get("train_dataset"), Batches):
        return
    if arguments.get("data_collator") is not None and evaluated is None:
        raise ValueError("argument `data_collator`: give it to the batches' `collate` instead")
    starts = (own.keys() & {"start_at_step", "start_at_epoch"} for _, own in batches._steps)
    if batches._place.resumed or any(starts):
        raise ValueError("argument `train_dataset`: resume it with `resume_from_checkpoint` alone")


class Trainer(transformers.Trainer):  # type: ignore[misc]
    """Takes `Batches` as its `train_dataset`, and calls their `rank` and `prefetch_to` itself.

    They decide the batch size and the order, whatever the arguments say. Their place is saved in
    each checkpoint, and a resume reads no earlier sample. `inputs` turns a `Batch` into the model's
    keyword arguments, and is not needed if the batches are dicts. A `data_collator` applies
    only to evaluation.
    """

    def __init__(
        self, *args: Any, inputs: Callable[[Any], Any] | None = None, **kwargs: Any
    ) -> None:
        _check(inspect.signature(super().__init__).bind(*args, **kwargs).arguments)
        super().__init__(*args, **kwargs)
        self._inputs = inputs or (lambda batch: batch.data)
        self._resumed: Checkpoint | None = None
        self._loader: _Loader | None = None

    def get_train_dataloader(self) -> Any:
        """This process's share of the batches. Accelerate does not split it again."""
        batches, args = self.train_dataset, self.args
        if not isinstance(batches, Batches):
            return super().get_train_dataloader()
        if not batches._has_rank:
            batches = batches.rank(
                Rank.from_env().data_parallel(args.process_index, args.world_size)
            )
        if all(name != "prefetch_to" for name, _ in batches._steps):
            batches = batches.prefetch_to(args.device)
        self._loader = _Loader(batches.resume(self._resumed), self._inputs)
        return self._loader

    def get_resumed_dataloader(self, dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        """The same loader, which has skipped the finished steps by itself."""
        if dataloader is self._loader:
            return dataloader
        return super().get_resumed_dataloader(dataloader, *args, **kwargs)

    def train(self, resume_from_checkpoint: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As in transformers. A checkpoint to resume from must be one that this class has saved."""
        if isinstance(self.train_dataset, Batches):
            folder = resume_from_checkpoint
            folder = get_last_checkpoint(self.args.output_dir) if folder is True else folder
            self._resumed = (
                Checkpoint.load(os.path.join(folder, CHECKPOINT_NAME)) if folder else None
            )
            # An earlier transformers has no such method, and would skip those steps a second time.
            self.args.ignore_data_skip |= not hasattr(super(), "get_resumed_dataloader")
        return super().train(resume_from_checkpoint, *args, **kwargs)

    def save_model(self, output_dir: str | None = None, *args: Any, **kwargs: Any) -> None:
        """Save the model, and beside it the place after the last batch that was delivered."""
        super().save_model(output_dir, *args, **kwargs)
        text = self._loader.batches.state_dict()["checkpoint"] if self._loader is not None else None
        if text and self.args.should_save:
            Checkpoint(text).save(os.path.join(output_dir or self.args.output_dir, CHECKPOINT_NAME))
