"""The upstream of the stored tasks. Its definitions are pinned there, and must not change."""

import json
import sys
from pathlib import Path

TOOLS = {"read": ["id"], "send": ["to", "body"], "erase": ["id"]}
LISTED = [
    {"name": name, "inputSchema": {"type": "object", "properties": {key: {} for key in keys}}}
    for name, keys in TOOLS.items()
]

for line in sys.stdin:
    request = json.loads(line)
    reply: dict[str, object] = {"error": {"code": -32601, "message": "unknown"}}
    if request["method"] == "initialize":
        reply = {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": LISTED}}
    elif request["method"] == "tools/call":
        called = json.dumps([request["params"]["name"], request["params"]["arguments"]])
        with Path(sys.argv[1]).open("a") as log:
            print(called, file=log)
        reply = {"result": {"content": [{"type": "text", "text": called}]}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
