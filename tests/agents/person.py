"""Stands for the person in front of Claude Code, and logs each prompt: `person.py yes|no LOG`.

As a hook it answers Remit's forms. As an MCP server it answers Claude Code's own prompts.
"""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def agrees(prompt: str) -> bool:
    with Path(sys.argv[2]).open("a", encoding="utf-8") as log:
        print(json.dumps(prompt), file=log)
    return sys.argv[1] == "yes"


def fill_in(form: Json) -> Json:
    content = {"allow": "once" if agrees(form["message"]) else "no"}
    answer = {"hookEventName": "Elicitation", "action": "accept", "content": content}
    return {"hookSpecificOutput": answer}


def reply(method: str, params: Json) -> Json:
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "person", "version": "1"}}
        return {"result": about | {"protocolVersion": params["protocolVersion"]}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "no such method"}}
    call = params["arguments"]
    verdict = {"behavior": "deny", "message": "No."}
    if agrees(f"{call['tool_name']} {call['input']}"):
        verdict = {"behavior": "allow", "updatedInput": call["input"]}
    return {"result": {"content": [{"type": "text", "text": json.dumps(verdict)}]}}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "hook_event_name" in message:
            print(json.dumps(fill_in(message)))
        elif "id" in message:
            answer = reply(message["method"], message.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | answer), flush=True)
