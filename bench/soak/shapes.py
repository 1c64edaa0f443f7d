"""JSON values at and past the default limits, for a client or an upstream to send."""

import functools
import gzip

MIB = 1 << 20
MESSAGE_BYTES, DEPTH, NODES = 16 * MIB, 128, 1_000_000
WORDS = b"The printer on the second floor jams when it is asked for both sides. "
# Where an endless stream stops after all, so that a gateway which never refuses ends the run.
ENDLESS = 1024 * MIB


def prose(size: int) -> bytes:
    return (WORDS * (size // len(WORDS) + 1))[:size]


@functools.cache
def value(shape: str) -> bytes:
    """A number is that many bytes of prose."""
    match shape:
        case "deep":
            return b"[" * (DEPTH + 1) + b"]" * (DEPTH + 1)
        case "nodes":
            return b"[" + b"0," * NODES + b"0]"
        case "most_nodes":
            return b"[" + b'{"a":0},' * (NODES // 3 - 100) + b"0]"
        case "large":
            return value(str(MESSAGE_BYTES + 1))
        case "largest":
            return value(str(MESSAGE_BYTES - 1000))
        case "most_escapes":
            return b'"%b"' % (b'\\"' * (MESSAGE_BYTES // 2 - 500))
        case size:
            return b'"%b"' % prose(int(size))


@functools.cache
def bomb() -> bytes:
    """A megabyte that inflates to a gigabyte."""
    return gzip.compress(b" " * (4 * MIB)) * 256
