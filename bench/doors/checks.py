"""Every answer is checked, so that a quick failure is never timed as a success."""

import html
import re
from typing import Any


def expect(is_right: object, answer: object) -> None:
    if not is_right:
        raise ValueError(f"wrong answer: {answer!r:.1500}")


def holds(answer: str, text: str) -> None:
    """It has the text's words, but for the few that are markup or look like secrets."""
    wanted = _words(text)
    expect(len(wanted - _words(answer)) <= len(wanted) // 10, answer)


def without_tags(page: str) -> str:
    return html.unescape(
        re.sub(r"(?s)<(script|style|svg|title)\b.*?(</\1>|$)|<[^>]*(>|$)", " ", page)
    )


def text_of(result: Any) -> str:
    """The text of an MCP result that is no failure."""
    expect(not result.get("isError"), result)
    return "\n".join(part["text"] for part in result["content"])


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text))
