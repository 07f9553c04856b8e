"""Arrays on their way between forebay, NumPy and PyTorch."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

# Tensors lack the unsigned types.
_WIDER = {"uint16": "int32", "uint32": "int64", "uint64": "int64"}


class BFloat16Array:
    """An array of bfloat16, which NumPy lacks. Pass it on with PyTorch's or JAX's `from_dlpack`."""

    def __init__(self, bits: NDArray[np.uint16]) -> None:
        #: The same memory, as integers.
        self.bits = bits

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self.bits.shape

    def __dlpack__(self, *, stream: None = None, copy: bool | None = None, **_: object) -> object:
        capsule = (self.bits.copy() if copy else self.bits).__dlpack__(stream=stream)
        _native.mark_as_bfloat16(capsule)
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.bits.__dlpack_device__()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("NumPy has no bfloat16, so it needs a copy as float32")
        return np.asarray((self.bits.astype(np.uint32) << 16).view(np.float32), dtype)

    def __repr__(self) -> str:
        return f"BFloat16Array({np.asarray(self)})"


def view(buffer: _native.Buffer, dtype: str) -> NDArray[Any] | BFloat16Array:
    """An array over a buffer's memory."""
    array = np.asarray(buffer)
    return BFloat16Array(array) if dtype == "bfloat16" else array


def contiguous(value: Any, for_transform: bool) -> tuple[NDArray[Any], str] | None:
    """An array or a tensor of numbers in row-major order, and the name of its type."""
    if for_transform and type(value).__module__.startswith("torchvision.tv_tensors"):
        # As a plain array it would stay where it is, while its image moves.
        raise TypeError(
            f"the sample holds torchvision's `{type(value).__name__}`; "
            "forebay's transforms take the types of `forebay.transform`"
        )
    if isinstance(value, BFloat16Array):
        return np.asarray(value.bits, order="C"), "bfloat16"
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        value = value.detach().cpu().contiguous()
        if value.dtype == torch.bfloat16:
            return value.view(torch.uint16).numpy(), "bfloat16"
    elif hasattr(value, "getbands"):
        raise TypeError(
            "the sample holds a Pillow image; give `ImageBatch` the file's bytes, "
            "or give a collator or a transform an array"
        )
    elif not hasattr(value, "__array__"):
        return None
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return None
    name = _WIDER.get(array.dtype.name, array.dtype.name)
    if array.dtype.name == "uint64" and array.max(initial=0) >> 63:
        raise ValueError(f"{array.max()} does not fit int64")
    return np.asarray(array, name, order="C"), name


def type_name(dtype: Any) -> str:
    """The name of a type of NumPy or PyTorch."""
    if isinstance(dtype, str) or type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if dtype is None or dtype in (bool, int, float, str, bytes):
        return getattr(dtype, "__name__", "None")
    return str(np.dtype(dtype).name)
