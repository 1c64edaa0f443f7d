"""A `remit serve` that ends when this process does, however that comes about."""

import contextlib
import importlib.metadata
import logging
import os
import re
import shutil
import signal
import subprocess
import threading
import weakref
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from ._errors import StartError
from ._http import Place

DISTRIBUTION = "remit-gateway"
START_SECONDS = 120
STOP_SECONDS = 10

# Leads the gateway's process group. Its input closes when this process ends, even by SIGKILL.
# The kernel's parent-death signal would not do: it fires when the starting *thread* ends.
_WATCHER = f"""
trap '' HUP TERM
read -r _
kill -s TERM 0
rm -rf -- "$1"
sleep {STOP_SECONDS}
kill -s KILL 0
"""

# The whole line, since the log also quotes what upstreams print.
_LISTENING = re.compile(r"\S+ +INFO listening on (https?://127\.0\.0\.1:\d+)")
_LEVEL = re.compile(r"\S+ +(ERROR|WARN|INFO) (.*)")

_log = logging.getLogger("remit.gateway")
_running: weakref.WeakSet["Process"] = weakref.WeakSet()


def find_binary() -> Place:
    if chosen := os.environ.get("REMIT_BINARY"):
        return chosen
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files(DISTRIBUTION) or ():
            if file.name == "remit" and (path := Path(file.locate())).is_file():
                return path
    if found := shutil.which("remit"):
        return found
    raise StartError("the `remit` program was not found; install the wheel, or set REMIT_BINARY")


class Process:
    """Owns `folder`, and removes it at the end."""

    def __init__(self, command: list[Place], env: Mapping[str, str], folder: Path) -> None:
        self._owner = os.getpid()
        self._folder = folder
        self._last_lines: deque[str] = deque(maxlen=40)
        self._heard = threading.Event()
        self._gateway: subprocess.Popen[str] | None = None
        self.url = ""
        self.ended = threading.Event()
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHER, "remit-watcher", folder],
            env={"PATH": os.environ.get("PATH", os.defpath)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            process_group=0,
        )
        _running.add(self)
        try:
            self._start(command, env)
        except BaseException:
            self.stop()
            raise

    def _start(self, command: list[Place], env: Mapping[str, str]) -> None:
        try:
            self._gateway = subprocess.Popen(
                [*command, "--listen", "127.0.0.1:0"],
                # The port is read from the log.
                env={**env, "REMIT_LOG": "info", "REMIT_LOG_FORMAT": "text"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                process_group=self._watcher.pid,
            )
        except OSError as error:
            raise StartError(f"cannot run {command[0]}: {error.strerror}") from None
        self.pid = self._gateway.pid
        log = self._gateway.stderr
        threading.Thread(target=self._follow, args=[log], name="remit-log", daemon=True).start()
        if not self._heard.wait(START_SECONDS):
            self._last_lines.append(f"It was not listening after {START_SECONDS} s.")
        if not self.url:
            raise StartError("\n".join(["Remit did not start.", *self._last_lines]))

    def _follow(self, log: IO[str]) -> None:
        with log:
            for line in map(str.rstrip, log):
                if not self.url and (listening := _LISTENING.fullmatch(line)):
                    self.url = listening[1]
                    self._heard.set()
                if leveled := _LEVEL.fullmatch(line):
                    _log.log(logging.getLevelNamesMapping()[leveled[1]], "%s", leveled[2])
                elif self.url:
                    _log.warning("%s", line)
                self._last_lines.append(line)
        self.ended.set()
        self._heard.set()

    def stop(self) -> None:
        """Lets calls in flight finish first. A forked child leaves its parent's gateway alone."""
        if self._owner != os.getpid() or self._watcher.returncode is not None:
            return
        if self._gateway:
            self._gateway.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._gateway.wait(STOP_SECONDS)
        # The watcher has not been reaped, so the group's id is still ours.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._watcher.pid, signal.SIGKILL)
        self._watcher.wait()
        self._let_go()
        if self._gateway:
            self._gateway.wait()
        self.ended.set()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _let_go(self) -> None:
        if self._watcher.stdin:
            self._watcher.stdin.close()


def _after_fork() -> None:
    # A child that kept the watcher's input open would keep the gateway alive.
    for process in _running:
        process._let_go()


os.register_at_fork(after_in_child=_after_fork)
