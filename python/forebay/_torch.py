"""The copies of `prefetch_to`, through PyTorch's own API."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ._arrays import BFloat16Array
from ._errors import DeviceError
from ._images import Unnormalized
from ._nested import map_leaves


def usable(given: Any) -> torch.device:
    """The device with its index, as the calling thread means it. It is never another."""
    try:
        device = torch.device(given)
    except (RuntimeError, TypeError) as error:
        kind = ValueError if isinstance(given, str) else TypeError
        raise kind(f"argument `device`: {error}") from None
    if device.type == "cuda":
        count = torch.cuda.device_count()
        if (device.index or 0) >= count:
            raise DeviceError(
                f"PyTorch sees {count} GPUs, so it cannot use {device}\nhelp: install a build of "
                "PyTorch for CUDA, and check `nvidia-smi -L` and CUDA_VISIBLE_DEVICES"
            )
        index = torch.cuda.current_device() if device.index is None else device.index
        return torch.device("cuda", index)
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise DeviceError(f"PyTorch cannot use {device}: {error}") from None
    return device


class Uploader:
    """Puts batches on a device. One thread of forebay's calls it, batch after batch."""

    def __init__(self, device: Any, depth: int) -> None:
        self.device, self.depth = usable(device), depth
        self.stream = torch.cuda.Stream(self.device) if self.device.type == "cuda" else None
        self.under_way: deque[Any] = deque()

    def tensor(self, array: Any) -> Any:
        if isinstance(array, np.ndarray) and not (array.flags.writeable and array.flags.forc):
            array = array.copy()
        tensor = array if isinstance(array, torch.Tensor) else torch.from_dlpack(array)
        if self.stream is None or tensor.device.type != "cpu":
            return tensor.to(self.device)
        # PyTorch keeps the pinned block until the copy has finished.
        return tensor.pin_memory().to(self.device, non_blocking=True)

    def tensors(self, batch: Any, made: list[Any]) -> Any:
        def convert(part: Any) -> Any:
            if isinstance(part, Unnormalized):
                values = self.tensor(part.levels).float().mul_(self.tensor(part.scale))
                made.append(values.add_(self.tensor(part.bias)).to(getattr(torch, part.dtype)))
            elif isinstance(part, BFloat16Array | torch.Tensor) or (
                isinstance(part, np.ndarray) and part.dtype.kind in "biufc"
            ):
                made.append(self.tensor(part))
            else:
                return NotImplemented
            return made[-1]

        return map_leaves(convert, batch)

    def __call__(self, batch: Any) -> tuple[Any, Callable[[], None] | None]:
        """The batch as tensors, and what the consumer's thread must do before it uses them."""
        made: list[Any] = []
        if self.stream is None:
            return self.tensors(batch, made), None
        # A consumer never waits for a copy, so one that outruns the bus must be held up here.
        if len(self.under_way) > self.depth:
            self.under_way.popleft().synchronize()
        # Otherwise leaving the stream would go back to GPU 0, and make a context there.
        torch.cuda.set_device(self.device)
        event = torch.cuda.Event(blocking=True)
        with torch.cuda.stream(self.stream):
            tensors = self.tensors(batch, made)
            event.record(self.stream)
        self.under_way.append(event)

        def hand_over() -> None:
            consumer = torch.cuda.current_stream(self.device)
            consumer.wait_event(event)
            for tensor in made:
                tensor.record_stream(consumer)

        return tensors, hand_over
