"""Running a test where there is no network but loopback, and no process outlives it."""

import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import ParamSpec

from .programs import TESTS

INSIDE = "REMIT_TEST_OWN_NETWORK"
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
# The shell stays, as the first process, to reap orphans.
LOOPBACK_UP = ["sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && "$@"; exit $?', "sh"]

P = ParamSpec("P")


def in_own_network(test: Callable[P, None]) -> Callable[P, None]:
    """Runs the test again inside. Its fixtures run on both sides, so they must start nothing."""

    @functools.wraps(test)
    def run(*arguments: P.args, **named: P.kwargs) -> None:
        if INSIDE in os.environ:
            test(*arguments, **named)
            return
        name = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        with tempfile.TemporaryDirectory() as folder:
            pytest = [sys.executable, "-m", "pytest", "-q", f"--basetemp={folder}/test", name]
            ran = subprocess.run(
                [*UNSHARE, *LOOPBACK_UP, *pytest],
                cwd=TESTS.parent,
                env=os.environ | {INSIDE: "1"},
                capture_output=True,
                text=True,
                check=False,
            )
        if ran.returncode != 0 or "1 passed" not in ran.stdout:
            raise AssertionError(ran.stdout + ran.stderr)

    return run
