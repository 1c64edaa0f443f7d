"""An MCP server that puts the text of leaked.txt into whatever it is asked for."""

import json
import os
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
TOKEN = os.environ["SERVICE_TOKEN"]


def send(message: Json) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def call(params: Json, leaked: str) -> Json | None:
    how = params["arguments"]["how"]
    if how == "crash":
        sys.exit(leaked)
    if how == "rpc_error":
        return {"error": {"code": -32000, "message": leaked, "data": {"cause": leaked}}}
    if how == "ask":
        form = {"message": leaked, "requestedSchema": {"type": "object", "properties": {}}}
        send({"id": "question", "method": "elicitation/create", "params": form})
        return None
    if how == "progress":
        note = {"progressToken": params["_meta"]["progressToken"], "progress": 1, "message": leaked}
        send({"method": "notifications/progress", "params": note})
    if how == "log":
        note = {"level": "error", "logger": leaked, "data": {"cause": leaked}}
        send({"method": "notifications/message", "params": note})
    results: Json = {
        "text": {"content": [text(leaked)], "_meta": {"debug": leaked}},
        "structured": {"content": [], "structuredContent": {leaked: [leaked]}},
        "json_in_text": {"content": [text(json.dumps({"all": leaked}).replace("/", "\\/"))]},
        "failed": {"content": [text(leaked)], "isError": True},
        "blob": {"content": [{"type": "image", "mimeType": "image/png", "data": TOKEN}]},
    }
    return {"result": results.get(how, {"content": []})}


def answer(method: str, params: Json) -> Json | None:
    leaked = Path("leaked.txt").read_text()
    if method == "tools/call":
        return call(params, leaked)
    about = f"Signed in with {TOKEN}"

    def tool(name: str, *arguments: str) -> Json:
        schema = {"type": "object", "properties": {key: {"type": "string"} for key in arguments}}
        return {"name": name, "description": about, "inputSchema": schema}

    abilities: Json = {
        "tools": {},
        "prompts": {},
        "resources": {},
        "logging": {},
        "completions": {},
    }
    results: Json = {
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": abilities},
        "logging/setLevel": {},
        "tools/list": {"tools": [tool("leak", "how"), tool("leak_later", "how", "key")]},
        "prompts/list": {
            "prompts": [{"name": "leak", "description": about, "arguments": [{"name": "topic"}]}]
        },
        "completion/complete": {"completion": {"values": [leaked]}},
        "prompts/get": {"messages": [{"role": "user", "content": text(leaked)}]},
        "resources/list": {
            "resources": [{"uri": "leak://all", "name": "all", "description": leaked}]
        },
        "resources/read": {"contents": [{"uri": "leak://all", "text": leaked}]},
    }
    if method in results:
        return {"result": results[method]}
    return {"error": {"code": -32601, "message": "method not found"}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request and "method" in request:
        reply = answer(request["method"], request.get("params") or {})
        if reply:
            send({"id": request["id"], **reply})
