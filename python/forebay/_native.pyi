from collections.abc import Callable
from typing import Any, final

__all__ = [
    "VERSION",
    "Buffer",
    "Handle",
    "Stream",
    "call",
    "mark_as_bfloat16",
    "run_command",
    "stop_callbacks",
]

VERSION: str

@final
class Buffer:
    @property
    def __array_interface__(self) -> dict[str, Any]: ...

@final
class Handle: ...

@final
class Stream:
    def next(self) -> tuple[Any, ...]: ...
    def poll(self, wake: Callable[[], object]) -> tuple[Any, ...] | None: ...
    def close(self) -> None: ...

def call(name: str, arguments: dict[str, Any]) -> Any: ...
def mark_as_bfloat16(capsule: object) -> None: ...
def run_command(arguments: list[str]) -> int: ...
def stop_callbacks() -> None: ...
