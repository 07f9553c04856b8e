"""Transforms in general, and the kernels that let them act on your own types."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

from .._base import Size, Wrapper
from .._native import call
from .._run import Row

T = TypeVar("T")


class Transform(Wrapper):
    """Draws its parameters once, and applies them to every part of a sample."""

    _group = "transform"

    def apply(self, sample: T, row: Row, registry: "Registry | None" = None) -> T:
        """A transformed copy of `sample`, within a `par_map`. Each call draws anew from `row`."""
        arguments = {
            "transform": self,
            "sample": sample,
            "row": row,
            "registry": registry or Registry(),
        }
        return cast(
            T, call("kernels.apply", {**arguments, "draw": next(getattr(row, "_draws", iter([0])))})
        )


class Operation(Transform):
    """A transform with fixed parameters, for which a type of yours can have a kernel."""


#: A list runs in order, like torchvision's `Compose`.
TransformLike: TypeAlias = Transform | Sequence[Transform]


class Registry(Wrapper):
    """The kernels of your own types. Give it to `Dataset.transform` after you have filled it.

    A subclass has the kernels of its bases. An operation leaves alone what has no kernel for it.
    """

    def __init__(self) -> None:
        self._kernels: dict[tuple[str, type], Callable[..., Any]] = {}
        self._build(self._kernels)

    def _build(self, kernels: dict[tuple[str, type], Callable[..., Any]]) -> None:
        def dispatch(operation: Operation | None, fields: dict[str, Any], value: object) -> object:
            name = "GetSize" if operation is None else operation._kind
            found = (kernels.get((name, cls)) for cls in type(value).__mro__)
            kernel = next(filter(None, found), None)
            if operation is None:
                return kernel(value) if kernel else None
            vars(operation).update(fields)
            if kernel and (value := kernel(value, operation)) is None:
                raise TypeError(f"the kernel of `{name}` must return the new value, not None")
            return value

        operations, classes = {key[0] for key in kernels}, tuple({key[1] for key in kernels})
        arguments = {"operations": operations, "classes": classes, "dispatch": dispatch}
        self._native, self._kernels = call("kernels.new", arguments), kernels

    def _add(self, name: str, cls: type, kernel: Callable[..., Any]) -> None:
        if not isinstance(cls, type) or cls.__module__.startswith(("forebay.", "builtins")):
            raise TypeError(f"argument `cls`: it must be a class of your own, not {cls!r}")
        if not callable(kernel):
            raise TypeError("argument `kernel`: it must be callable")
        if (name, cls) in self._kernels:
            raise ValueError(f"`{name}` has a kernel for `{cls.__name__}` already")
        self._build({**self._kernels, (name, cls): kernel})

    def register(
        self, operation: type[Operation], cls: type[T], kernel: Callable[[T, Any], T]
    ) -> None:
        """Add the kernel of an operation for `cls`.

        It gets a value and the operation, and returns a new value. The operation has its geometry
        and its amounts, but not its fill or its interpolation.
        """
        if not (isinstance(operation, type) and issubclass(operation, Operation)):
            raise TypeError(
                f"argument `operation`: it must be an operation's class, not {operation!r}"
            )
        self._add(operation._kind, cls, kernel)

    def register_size(self, cls: type[T], size: Callable[[T], Size]) -> None:
        """Tell random transforms the height and width of a `cls`, which must be its image's."""
        self._add("GetSize", cls, size)

    def five_crop(self, sample: T, size: Size) -> list[T]:
        """Crops of a sample's top left, top right, bottom left, bottom right and centre."""
        arguments = {"registry": self, "sample": sample, "size": size}
        return cast(list[T], call("kernels.five_crop", arguments))

    def ten_crop(self, sample: T, size: Size) -> list[T]:
        """The `five_crop` of a sample, and then that of its mirror image."""
        arguments = {"registry": self, "sample": sample, "size": size}
        return cast(list[T], call("kernels.ten_crop", arguments))
