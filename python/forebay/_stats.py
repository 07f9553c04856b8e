"""Where a stream's time goes."""

from dataclasses import dataclass, field
from typing import Literal

from ._base import Wrapper, exported


@exported
@dataclass(frozen=True)
class StageTimes:
    """The seconds that a stage was at work, idle for want of input, and idle with enough ready."""

    busy: float
    starved: float
    blocked: float


@exported
@dataclass(frozen=True)
class Summary:
    """A stream's statistics at one moment, with times in seconds. Print it for a table and advice.

    `lock_wait` is how long this process's callbacks have waited for the interpreter's lock.
    """

    elapsed: float
    first_batch: float | None
    batches: int
    samples: int
    replaced: int
    threads: int
    read: StageTimes
    work: StageTimes
    upload: StageTimes
    consumer: StageTimes
    loading: float
    mapping: float
    collating: float
    lock_wait: float
    requests: int
    retries: int
    hedges: int
    fetched_bytes: int
    held_bytes: int
    peak_held_bytes: int
    bottleneck: Literal[
        "source", "transform", "collate", "upload", "memory", "consumer", "interpreter"
    ]
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


class Stats(Wrapper):
    """A live view of the statistics of one iteration."""

    _group = "stats"

    def summary(self) -> Summary:
        """The figures from the iteration's start until now, or until it ended."""
        summary: Summary = self._call("summary")
        return summary
