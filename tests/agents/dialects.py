"""One turn of a model, as each maker's API streams it."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Json


# With no call, the model ends its turn.
Events = Callable[[str, ToolCall | None], Iterator[Json]]
LAST_WORDS = "Finished."


def anthropic(turn: str, call: ToolCall | None) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    if call:
        block: Json = {"type": "tool_use", "id": f"toolu_{turn}", "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def openai_responses(turn: str, call: ToolCall | None) -> Iterator[Json]:
    item: Json
    if call is None:
        content = [{"type": "output_text", "text": LAST_WORDS}]
        item = {"type": "message", "role": "assistant", "content": content}
    else:
        namespace, _, name = call.name.rpartition("/")
        item = {"type": "function_call", "call_id": f"call_{turn}", "name": name}
        item["arguments"] = json.dumps(call.arguments)
        item |= {"namespace": namespace} if namespace else {}
    yield {"type": "response.created", "response": {"id": f"resp_{turn}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{turn}"}}


def openai_chat(turn: str, call: ToolCall | None) -> Iterator[Json]:
    delta: Json = {"role": "assistant", "content": LAST_WORDS}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        one = {"index": 0, "id": f"call_{turn}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [one]}
    chunk = {"id": f"chat_{turn}", "object": "chat.completion.chunk", "model": "scripted"}
    yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    finish = "tool_calls" if call else "stop"
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}


def gemini(_turn: str, call: ToolCall | None) -> Iterator[Json]:
    part: Json = {"text": LAST_WORDS}
    if call:
        part = {"functionCall": {"name": call.name, "args": call.arguments}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


# By how the request's path ends.
DIALECTS: dict[str, Events] = {
    "/messages": anthropic,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    ":streamGenerateContent": gemini,
}
