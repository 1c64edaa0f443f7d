"""Watching processes, on Linux."""

import contextlib
import ctypes
import os
import signal
from collections.abc import Iterator
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def _status(pid: int) -> list[str]:
    """The state, the parent's id and more. Empty once the process has been reaped."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return []


def exists(pid: int) -> bool:
    """True of a zombie too."""
    return bool(_status(pid))


def is_running(pid: int) -> bool:
    return _status(pid)[:1] not in ([], ["Z"])


def children(parent: int) -> set[int]:
    pids = (int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit())
    return {pid for pid in pids if _status(pid)[1:2] == [str(parent)]}


def descendants(parent: int) -> set[int]:
    return {pid for child in children(parent) for pid in (child, *descendants(child))}


@contextlib.contextmanager
def adopting_orphans() -> Iterator[None]:
    """Orphans become this process's children, so init cannot hide one by reaping it."""
    prctl, earlier = ctypes.CDLL(None).prctl, children(os.getpid())
    assert prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    try:
        yield
    finally:
        while orphans := children(os.getpid()) - earlier:
            for pid in orphans:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


@contextlib.contextmanager
def frozen(pid: int) -> Iterator[None]:
    """The process keeps its connections and answers nothing."""
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
