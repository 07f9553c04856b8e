"""What the package's classes share: each holds a Rust value, and passes calls on to it."""

import os
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._native import Handle, call

#: The classes that the native module makes, by name.
CLASSES: dict[str, type] = {}

_Class = TypeVar("_Class", bound=type)

#: A field of a batch: a NumPy array, or a tensor after `prefetch_to`.
Array: TypeAlias = Any
#: A type of NumPy or PyTorch, or its name. "bfloat16" is one too.
DType: TypeAlias = DTypeLike | object
Interpolation: TypeAlias = Literal["nearest", "nearest_exact", "bilinear", "bicubic", "lanczos"]
Layout: TypeAlias = Literal["nchw", "nhwc"]
Tail: TypeAlias = Literal["drop", "short", "pad"]
#: The lowest and the highest value.
Span: TypeAlias = tuple[float, float]
#: A height and a width, or one number for both.
Size: TypeAlias = int | tuple[int, int]
Path: TypeAlias = str | os.PathLike[str]
Ids: TypeAlias = NDArray[np.int64]


def exported(cls: _Class) -> _Class:
    """Let the native module make instances of a class."""
    CLASSES[cls.__name__] = cls
    return cls


class Wrapper:
    """An object that holds a Rust value."""

    _native: Handle
    #: The native module's name for this class and those like it, and for this one alone.
    _group: ClassVar[str]
    _kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("forebay."):
            cls._kind = exported(cls).__name__

    @classmethod
    def _wrap(cls, native: Handle) -> Self:
        wrapper = cls.__new__(cls)
        vars(wrapper)["_native"] = native
        return wrapper

    def _call(self, name: str, /, **arguments: object) -> Any:
        return call(f"{self._group}.{name}", {"self": self, **arguments})

    def _make(self, /, **arguments: object) -> None:
        vars(self)["_native"] = call(f"{self._group}.{self._kind}", arguments)

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __copy__(self) -> Self:
        copy = self._wrap(self._native)
        vars(copy).update(vars(self))
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"a `{type(self).__name__}` cannot be pickled; build it in each process")


class Settings(Wrapper):
    """A frozen dataclass whose fields are the arguments of its Rust value."""

    def __post_init__(self) -> None:
        self._make(**vars(self))


@exported
class Resolution(NamedTuple):
    """The size of a picture, in pixels."""

    height: int
    width: int


@exported
class Rect(NamedTuple):
    """A rectangle, in pixels."""

    left: int
    top: int
    width: int
    height: int


def generator(seed: bytes) -> np.random.Generator:
    """A generator of NumPy's, from bytes that one of forebay's has drawn."""
    return np.random.Generator(np.random.PCG64(np.frombuffer(seed, "<u4")))


def pairs(name: str, mapping: Any) -> list[tuple[Any, Any]]:
    """The items of an argument that is a mapping or `None`."""
    if mapping is not None and not hasattr(mapping, "items"):
        raise TypeError(f"argument `{name}`: it must be a dict, not `{type(mapping).__name__}`")
    return [] if mapping is None else list(mapping.items())


def required(name: str, value: object) -> object:
    """An argument for which the native module would take `None` as "leave it as it is"."""
    if value is None:
        raise TypeError(f"argument `{name}`: it must not be None")
    return value
