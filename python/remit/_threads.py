"""Each `async` method is its blocking twin on a thread, so that the logic is written once."""

import asyncio
import contextvars
import functools
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

MOST_THREADS = 256


@functools.cache
def _pool() -> ThreadPoolExecutor:
    # asyncio's own has as few as five threads, which a few slow calls would use up.
    return ThreadPoolExecutor(MOST_THREADS, "remit")


os.register_at_fork(after_in_child=_pool.cache_clear)


async def on_thread(work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    bound = functools.partial(work, *args, **kwargs)
    context = contextvars.copy_context()
    return await asyncio.get_running_loop().run_in_executor(_pool(), context.run, bound)


def awaitable(work: Callable[P, R]) -> Callable[P, Coroutine[Any, Any, R]]:
    @functools.wraps(work)
    async def twin(*args: P.args, **kwargs: P.kwargs) -> R:
        return await on_thread(work, *args, **kwargs)

    return twin
