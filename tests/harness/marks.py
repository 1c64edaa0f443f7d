"""The differences that Remit makes to an answer on purpose. A comparison may ignore no others."""

from fixture.protocol import META_SERVER_INFO, Json

# Remit's lists differ by caller, so it sets its own.
CACHE_HINTS = ("ttlMs", "cacheScope")
SOURCE = "dev.remit/source"


def source_of(result: Json) -> Json | None:
    """Where an untrusted result came from."""
    source: Json | None = result.get("_meta", {}).get(SOURCE)
    return source


def without_source_tags(result: Json) -> Json:
    """Takes the tag off each text. All must have it, with the id and source that `_meta` gives."""
    source = source_of(result)
    if source is None:
        return result
    name = f"untrusted-{source['id']}"
    opening, closing = f'<{name} source="{source["source"]}">\n', f"\n</{name}>"

    def bare(block: Json) -> Json:
        inner: Json = {key: bare(block[key]) for key in ("content", "resource") if key in block}
        if "text" in block:
            text = block["text"]
            assert text.startswith(opening) and text.endswith(closing), text
            inner["text"] = text.removeprefix(opening).removesuffix(closing)
        return block | inner

    lists = (key for key in ("content", "contents", "messages") if key in result)
    return result | {key: [bare(block) for block in result[key]] for key in lists}


def without_marks(result: Json) -> Json:
    result = without_source_tags(result)
    plain = {key: value for key, value in result.items() if key not in (*CACHE_HINTS, "_meta")}
    # A modern client must be told what a legacy server means by saying nothing.
    if plain.get("resultType") == "complete":
        del plain["resultType"]
    meta = {
        key: value
        for key, value in result.get("_meta", {}).items()
        if key not in (SOURCE, META_SERVER_INFO)
    }
    return plain | ({"_meta": meta} if meta else {})


def without_execution(tool: Json) -> Json:
    """A legacy server's tool, as the TypeScript SDK shows it once Remit lets it speak 2026-07-28.

    That revision has no `execution`, so the SDK drops it. The Python SDK shows that Remit sends it.
    """
    return {key: value for key, value in tool.items() if key != "execution"}


def text_of(result: Json) -> str:
    """The first text of a tool call that worked, a prompt or a resource, without its tag."""
    assert not result.get("isError"), result
    result = without_source_tags(result)
    if "messages" in result:
        return str(result["messages"][0]["content"]["text"])
    return str(result["contents" if "contents" in result else "content"][0]["text"])


def decision_of(result: Json) -> Json:
    """Why a call did not run."""
    assert result.get("isError"), result
    return dict(result["_meta"]["dev.remit/decision"])
