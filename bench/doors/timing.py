"""What a row is, and how it is timed."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self, TypeAlias

from .site import Setup, Site

# Keeps within the default rate of effects and the default quotas.
MOST_TURNS = 200


class Clock:
    """Times what is inside its `with` blocks, so that a job prepares and checks outside them."""

    def __init__(self, turn: int) -> None:
        self.turn = turn
        self.seconds = 0.0

    def __enter__(self) -> Self:
        self._began = time.perf_counter()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds += time.perf_counter() - self._began


Job: TypeAlias = Callable[[Clock], None]
# Remit's job, then the yardstick's.
Jobs: TypeAlias = tuple[Job, Job]


@dataclass(frozen=True)
class Row:
    name: str
    yardstick: str
    prepare: Callable[[Site, int], Jobs]
    small: int = 200
    large: int = 100_000
    unit: str = "B"
    # The most that the small input should take, over its yardstick.
    target: int | None = None


@dataclass(frozen=True)
class Figures:
    size: int
    remit: float
    plain: float


def measure(row: Row, setup: Setup, size: int, seconds: float) -> Figures:
    """Medians, on a new gateway. The two jobs take turns, so that noise falls on both."""
    with contextlib.ExitStack() as stack:
        remit, plain = zip(*_turns(row.prepare(Site(setup, stack), size), seconds), strict=True)
    return Figures(size, statistics.median(remit), statistics.median(plain))


def _turns(jobs: Jobs, seconds: float) -> Iterator[list[float]]:
    def take(turn: int) -> list[float]:
        clocks = [Clock(turn) for _ in jobs]
        for job, clock in zip(jobs, clocks, strict=True):
            job(clock)
        return [clock.seconds for clock in clocks]

    take(0)  # Warms up.
    end = time.monotonic() + seconds
    for turn in range(1, MOST_TURNS + 1):
        yield take(turn)
        if time.monotonic() > end:
            return
