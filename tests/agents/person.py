"""A Claude Code hook that stands for the person: `person.py yes|no LOG`. It logs each prompt."""

import json
import sys


def answer(event: str, agrees: bool) -> dict[str, object]:
    if event == "PermissionRequest":
        return {"decision": {"behavior": "allow" if agrees else "deny"}}
    return {"action": "accept", "content": {"allow": "once" if agrees else "no"}}


if __name__ == "__main__":
    prompt = json.load(sys.stdin)
    with open(sys.argv[2], "a", encoding="utf-8") as log:
        print(json.dumps(prompt), file=log)
    event = prompt["hook_event_name"]
    output = {"hookEventName": event} | answer(event, sys.argv[1] == "yes")
    json.dump({"hookSpecificOutput": output}, sys.stdout)
