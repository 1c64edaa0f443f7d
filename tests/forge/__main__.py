"""The wire: one JSON-RPC message on each line."""

import argparse
import json
import os
import sys
from pathlib import Path

from . import SAMPLE_STATE
from .tools import TOOLS, Forge, Json, RefusedError


def call(params: Json, state: Path, log: Path | None) -> Json:
    name, arguments = params["name"], params.get("arguments", {})
    if log:
        with log.open("a") as lines:
            print(json.dumps({"name": name, "arguments": arguments}), file=lines)
    # The file is read for each call, so a second run sees the first's work.
    forge = Forge(json.loads(state.read_text()))
    before = json.dumps(forge.state)
    try:
        content = TOOLS[name].run(forge, arguments)
    except RefusedError as refusal:
        return {"content": [{"type": "text", "text": str(refusal)}], "isError": True}
    if json.dumps(forge.state) != before and state != SAMPLE_STATE:
        state.write_text(json.dumps(forge.state, indent=2))
    return {"content": content}


def answer(request: Json, state: Path, log: Path | None) -> Json:
    params = request.get("params", {})
    match request["method"]:
        case "initialize":
            info = {"name": "github-mcp-server", "version": "stand-in"}
            return {
                "result": {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {}},
                    "serverInfo": info,
                }
            }
        case "ping":
            return {"result": {}}
        case "tools/list":
            return {"result": {"tools": [tool.definition for tool in TOOLS.values()]}}
        case "tools/call" if params.get("name") in TOOLS:
            return {"result": call(params, state, log)}
        case _:
            return {"error": {"code": -32601, "message": "Method not found"}}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--state", type=Path, default=os.environ.get("FORGE_STATE", SAMPLE_STATE))
    parser.add_argument("--log", type=Path, default=os.environ.get("FORGE_LOG"))
    # The real server's own arguments, such as `stdio`, are passed over.
    options, _ = parser.parse_known_args()
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request and "method" in request:
            reply = {
                "jsonrpc": "2.0",
                "id": request["id"],
                **answer(request, options.state, options.log),
            }
            print(json.dumps(reply), flush=True)


main()
