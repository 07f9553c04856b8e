"""An exception for each kind of error, and the warnings."""

import os
import re
import sys
import warnings
from types import FrameType


class Error(Exception):
    """Any error of forebay's. Its message names the sample, the cause and any remedy."""


class ConfigError(Error, ValueError):
    """A setting is out of range, or contradicts another or the data."""


class NotFoundError(Error, FileNotFoundError):
    """A folder, bucket or object does not exist, or holds no samples."""


class DeniedError(Error, PermissionError):
    """Credentials are missing or were refused, or a file may not be read."""


class CorruptError(Error):
    """One sample's content is bad. Raise it in your own code to follow `on_corrupt`."""


class ChangedError(Error):
    """An object is no longer what it was when the dataset was listed."""


class IoError(Error, OSError):
    """Reading or writing failed, and retries did not help."""


class CheckpointError(Error):
    """A checkpoint is damaged, too new, or belongs to other data or settings."""


class SavedIndexError(Error):
    """A saved listing or shard index is damaged, stale or too new."""


class DeviceError(Error):
    """The device is missing."""


class PanicError(Error):
    """forebay has met a fault of its own."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class LimitError(Error):
    """The input is larger than a stated limit allows."""


class ForkError(Error, RuntimeError):
    """forebay was used in a fork of a process in which it had started."""


class DataWarning(UserWarning):
    """forebay has left files out, replaced a sample, or taken one of two possible readings."""


_KINDS = {
    "Config": ConfigError,
    "NotFound": NotFoundError,
    "Denied": DeniedError,
    "Corrupt": CorruptError,
    "Changed": ChangedError,
    "Io": IoError,
    "Checkpoint": CheckpointError,
    "Index": SavedIndexError,
    "Device": DeviceError,
    "Panic": PanicError,
    "OutOfMemory": OutOfMemoryError,
    "Limit": LimitError,
}


def of_kind(kind: str, message: str, raised: BaseException | None) -> BaseException:
    """The exception for an error of Rust's. One that a callback has `raised` is raised again."""
    cause, mark, remedy = message.partition("\nhelp: ")
    remedy = re.sub(r"Tail::(\w+)", lambda found: f'"{found[1].lower()}"', remedy)
    message = cause + mark + re.sub(r"OnCorrupt::ReplaceUpTo\((\w+)\)", r"\1", remedy)
    if raised is None:
        return _KINDS.get(kind, Error)(message)
    raised.add_note(f"forebay: {message}")
    return raised


def warn(message: str) -> None:
    """Issue a `DataWarning`, at the line of the program that has called forebay."""
    package, level = os.path.dirname(__file__) + os.sep, 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)
