"""The official Python SDK, driven a line at a time. `harness/agent.py` describes the lines."""

import asyncio
import contextlib
import json
import sys
import warnings
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from mcp import Client, MCPDeprecationWarning, MCPError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel

Json = dict[str, Any]


def write(line: Json) -> None:
    print(json.dumps(line), flush=True)


def as_received(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True)


async def on_message(message: BaseModel | Exception) -> None:
    if isinstance(message, Exception):
        print(repr(message), file=sys.stderr)
    else:
        notification = message.model_dump(mode="json", by_alias=True, exclude_none=True)
        write({"event": notification["method"], "params": notification.get("params")})


async def on_progress(progress: float, total: float | None, message: str | None) -> None:
    write({"event": "progress", "params": {"progress": progress, "total": total}})


ANSWERS: asyncio.Queue[Json] = asyncio.Queue()


async def on_question(context: object, params: BaseModel) -> types.ElicitResult:
    write({"event": "question", "params": as_received(params)})
    return types.ElicitResult.model_validate(await ANSWERS.get())


class Driver:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.era = "legacy" if client.protocol_version < "2026-07-28" else "modern"
        self.tasks: dict[int, asyncio.Task[None]] = {}
        self.watching: asyncio.Task[None] | None = None

    async def serve(self) -> None:
        write({"event": "connected", "params": {"era": self.era}})
        while line := await asyncio.to_thread(sys.stdin.readline):
            request = json.loads(line)
            self.tasks[request["id"]] = asyncio.create_task(self.answer(request))
        await stop(*self.tasks.values(), self.watching)

    async def answer(self, request: Json) -> None:
        try:
            result = await self.perform(request["method"], request["params"])
            write({"id": request["id"], "result": as_received(result) if result else {}})
        except Exception as error:
            known = as_received(error.error) if isinstance(error, MCPError) else None
            write({"id": request["id"], "error": known or {"message": repr(error)}})

    async def perform(self, method: str, params: Json) -> BaseModel | None:
        client = self.client
        match method:
            case "tools/list":
                return await client.list_tools(**params)
            case "tools/call":
                return await client.call_tool(**params, progress_callback=on_progress)
            case "prompts/list":
                return await client.list_prompts(**params)
            case "prompts/get":
                return await client.get_prompt(**params)
            case "resources/list":
                return await client.list_resources(**params)
            case "resources/templates/list":
                return await client.list_resource_templates(**params)
            case "resources/read":
                return await client.read_resource(**params)
            case "completion/complete":
                ref = types.CompleteRequestParams.model_validate(params).ref
                return await client.complete(ref, params["argument"])
            case "watch":
                await self.watch(params["uri"])
            case "unwatch" if self.watching:
                await stop(self.watching)
            case "unwatch":
                await client.unsubscribe_resource(params["uri"])
            case "answer":
                ANSWERS.put_nowait(params)
            case "cancel":
                await stop(self.tasks[params["id"]])
            case _:
                raise ValueError(method)
        return None

    async def watch(self, uri: str) -> None:
        if self.era == "legacy":
            await self.client.subscribe_resource(uri)
            return
        acknowledged = asyncio.Event()

        async def listen() -> None:
            async with self.client.listen(
                tools_list_changed=True,
                prompts_list_changed=True,
                resources_list_changed=True,
                resource_subscriptions=[uri],
            ) as changes:
                acknowledged.set()
                async for _ in changes:
                    pass  # The SDK also hands each change to `on_message`.

        self.watching = asyncio.create_task(listen())
        await acknowledged.wait()


async def stop(*tasks: asyncio.Task[None] | None) -> None:
    for task in filter(None, tasks):
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


@contextlib.asynccontextmanager
async def transport_to(endpoint: Json) -> AsyncIterator[Any]:
    if "argv" in endpoint:
        command, *args = endpoint["argv"]
        yield StdioServerParameters(command=command, args=args, env=endpoint["env"])
    else:
        headers = {"Authorization": f"Bearer {endpoint['token']}"} if endpoint["token"] else {}
        async with httpx2.AsyncClient(headers=headers, timeout=None) as http:
            yield streamable_http_client(endpoint["url"], http_client=http)


async def main(mode: str, endpoint: str) -> None:
    async with (
        transport_to(json.loads(endpoint)) as transport,
        Client(
            transport, mode=mode, message_handler=on_message, elicitation_callback=on_question
        ) as client,
    ):
        await Driver(client).serve()


if __name__ == "__main__":
    # The legacy era is under test, and its calls are deprecated.
    warnings.simplefilter("ignore", MCPDeprecationWarning)
    asyncio.run(main(*sys.argv[1:]))
