"""The differences that Remit makes to an answer on purpose. A comparison may ignore no others."""

from fixture.protocol import META_SERVER_INFO, Json

# Remit's lists differ by caller, so it sets its own.
CACHE_HINTS = ("ttlMs", "cacheScope")


def without_marks(result: Json) -> Json:
    plain = {key: value for key, value in result.items() if key not in (*CACHE_HINTS, "_meta")}
    # A modern client must be told what a legacy server means by saying nothing.
    if plain.get("resultType") == "complete":
        del plain["resultType"]
    meta = {
        key: value
        for key, value in result.get("_meta", {}).items()
        if not key.startswith("dev.remit/") and key != META_SERVER_INFO
    }
    return plain | ({"_meta": meta} if meta else {})


def without_execution(tool: Json) -> Json:
    """A legacy server's tool, as the TypeScript SDK shows it once Remit lets it speak 2026-07-28.

    That revision has no `execution`, so the SDK drops it. The Python SDK shows that Remit sends it.
    """
    return {key: value for key, value in tool.items() if key != "execution"}


def text_of(result: Json) -> str:
    """The first text of a tool call that worked, a prompt or a resource."""
    assert not result.get("isError"), result
    if "messages" in result:
        return str(result["messages"][0]["content"]["text"])
    return str(result["contents" if "contents" in result else "content"][0]["text"])


def decision_of(result: Json) -> Json:
    """Why a call did not run."""
    assert result.get("isError"), result
    return dict(result["_meta"]["dev.remit/decision"])
