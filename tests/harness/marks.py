"""The differences that Remit makes to an answer on purpose. A comparison may ignore no others."""

from fixture.protocol import META_SERVER_INFO, Json

# Remit's lists differ by caller, so it sets its own.
CACHE_HINTS = ("ttlMs", "cacheScope")


def without_marks(result: Json) -> Json:
    plain = {key: value for key, value in result.items() if key not in (*CACHE_HINTS, "_meta")}
    meta = {
        key: value
        for key, value in result.get("_meta", {}).items()
        if not key.startswith("dev.remit/") and key != META_SERVER_INFO
    }
    return plain | ({"_meta": meta} if meta else {})
