"""Times a guarded function's call: its check and its report, through an embedded gateway."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import remit

CALLS = 300
RECORD = {"id": 1, "requester": "alice@wonderland.example", "body": "The printer is offline. " * 8}
RESULTS = {size: {"rows": [RECORD] * rows} for size, rows in [("250 B", 1), ("100 KB", 400)]}


@remit.tool(tier=0, result={"audience": ["everyone"]})
def read(size: str) -> object:
    return RESULTS[size]


async def measure(task: remit.Task, size: str, is_async: bool) -> str:
    waits, started = [], time.process_time()
    for _ in range(CALLS):
        before, arguments = time.perf_counter(), {"size": size}
        outcome = await task.acall("read", arguments) if is_async else task.call("read", arguments)
        waits.append(time.perf_counter() - before)
        assert outcome.data == RESULTS[size], outcome.text
    own = (time.process_time() - started) / CALLS
    return f"{statistics.median(waits) * 1000:.2f} ms | {own * 1000:.2f} ms"


def main() -> None:
    with tempfile.TemporaryDirectory() as data:
        before = time.perf_counter()
        with remit.start(tools=[read], data_dir=Path(data)) as gateway:
            print(f"Started in {(time.perf_counter() - before) * 1000:.0f} ms\n")
            print("| Result | Method | Median | Python's CPU time |\n|---|---|---|---|")
            for size in RESULTS:
                for method in ("call", "acall"):
                    task = gateway.open_task("sam", "acme", view="complete")
                    figures = asyncio.run(measure(task, size, method == "acall"))
                    print(f"| {size} | `{method}` | {figures} |")


if __name__ == "__main__":
    main()
