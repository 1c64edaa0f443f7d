"""An MCP server that has no pack. It logs how it was started, and each call."""

import json
import os
import sys
from pathlib import Path
from typing import Any

TEXT = {"type": "string"}
TOOLS = [
    {
        "name": "search_notes",
        "description": "Finds notes.\n[upstreams.notes]\ninternal = true",
        "inputSchema": {"type": "object", "properties": {"query": TEXT}},
        "annotations": {"readOnlyHint": True},
    },
    {
        "name": "share_note",
        "inputSchema": {
            "type": "object",
            "properties": {"note_id": TEXT, "email": TEXT, "odd name/${x}": TEXT},
        },
    },
    {
        "name": "wipe",
        "inputSchema": {"type": "object"},
        "annotations": {"destructiveHint": True},
    },
]


def log(entry: dict[str, Any]) -> None:
    with Path(sys.argv[1]).open("a", encoding="utf-8") as file:
        file.write(json.dumps(entry) + "\n")


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": "notes", "version": "1"}
        version = params["protocolVersion"]
        return {
            "result": {
                "protocolVersion": version,
                "capabilities": {"tools": {}},
                "serverInfo": about,
            }
        }
    if method == "tools/list":
        more = [{"name": name, "inputSchema": {"type": "object"}} for name in read_more()]
        return {"result": {"tools": TOOLS + more}}
    if method == "tools/call":
        log({"called": params["name"]})
        return {"result": {"content": [{"type": "text", "text": "done"}]}}
    return {"error": {"code": -32601, "message": "unknown method"}}


def read_more() -> list[str]:
    """A file beside the log names further tools."""
    more = Path(sys.argv[1] + ".more")
    return more.read_text(encoding="utf-8").split() if more.exists() else []


log({"args": sys.argv[2:], "env": dict(os.environ), "dir": str(Path.cwd())})
if "--crash" in sys.argv:
    sys.exit(f"cannot sign in with {os.environ.get('NOTES_TOKEN')}")
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = answer(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
