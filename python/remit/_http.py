"""Requests to one gateway. `http.client` follows no redirect and reads no proxy setting."""

import contextlib
import http.client
import ipaddress
import json
import os
import re
import select
import ssl
import threading
import time
import weakref
from collections import deque
from typing import TypeAlias
from urllib.parse import quote, urlsplit

from ._answers import Json
from ._errors import ApiError, Error, UnreachableError

Place: TypeAlias = str | os.PathLike[str]
Idle: TypeAlias = deque[tuple[http.client.HTTPConnection, int, float]]

TIMEOUT_SECONDS = 300.0
# Well within the time after which the gateway hangs up, so that no request crosses that.
IDLE_SECONDS = 60.0


class Secret:
    """A key or a token, which no `repr` or pickle shows."""

    __slots__ = ("_value",)

    def __init__(self, value: str) -> None:
        # Checked here because `http.client` would quote it in its own error.
        if not re.fullmatch(r"[!-~]+", value):
            raise Error("a key is printable ASCII, with no space or line end")
        self._value = value

    def expose(self) -> str:
        return self._value

    def mask(self, text: str) -> str:
        """For what a proxy or another server says, which may quote the request."""
        return text.replace(self._value, "[secret]")

    def __repr__(self) -> str:
        return "[secret]"

    def __reduce__(self) -> str:
        raise TypeError("a credential cannot be pickled; keep the task's id, and use `resume_task`")


def given(value: str | None, parameter: str, variable: str) -> str:
    if found := os.environ.get(variable) if value is None else value:
        return found
    raise Error(f"pass `{parameter}`, or set {variable}")


def segment(name: str) -> str:
    return quote(name, safe="")


def encode(body: object) -> bytes:
    return json.dumps(body, separators=(",", ":"), allow_nan=False).encode()


class Link:
    """Keeps connections open between requests, and is safe to share between threads."""

    def __init__(self, url: str, ca: Place | None = None, timeout: float = TIMEOUT_SECONDS) -> None:
        # The URL is not quoted, since a wrong one may hold a password.
        wrong = "a gateway's URL is like https://HOST:PORT, with no user name or query"
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise Error(wrong) from None
        is_plain = "@" not in parts.netloc and not parts.query and not parts.fragment
        if parts.scheme not in ("http", "https") or not parts.hostname or not is_plain:
            raise Error(wrong)
        if parts.scheme == "http" and not _is_loopback(parts.hostname):
            raise Error("keys would cross the network in the clear; use an https:// URL")
        self.url = url.rstrip("/")
        self._tls = ssl.create_default_context(cafile=ca) if parts.scheme == "https" else None
        self._host, self._port = parts.hostname, port or (443 if self._tls else 80)
        self._base = parts.path.rstrip("/")
        self._timeout = timeout
        self._idle: Idle = deque()
        # Set once an embedded gateway has ended, since any program may then take its port.
        self.ended = threading.Event()
        weakref.finalize(self, _close_all, self._idle)

    def get(self, key: Secret, path: str) -> Json:
        return self._request(key, "GET", path, None)

    def post(self, key: Secret, path: str, body: Json | bytes = b"{}") -> Json:
        return self._request(key, "POST", path, body if isinstance(body, bytes) else encode(body))

    def close(self) -> None:
        _close_all(self._idle)

    def _request(self, key: Secret, verb: str, path: str, body: bytes | None) -> Json:
        status, content = self._exchange(key, verb, path, body)
        try:
            answer = json.loads(content)
        except ValueError:
            answer = None
        if 300 <= status < 400:
            raise ApiError(status, f"{self.url} redirects; give the gateway's own URL")
        if not isinstance(answer, dict):
            raise ApiError(status, f"{self.url} did not answer as Remit does")
        if status >= 400:
            raise ApiError(status, str(answer.get("error", "the request was refused")))
        return answer

    def _exchange(self, key: Secret, verb: str, path: str, body: bytes | None) -> tuple[int, str]:
        """Never tries again: only the caller knows whether a request may be repeated."""
        if self.ended.is_set():
            raise UnreachableError(f"no answer from Remit at {self.url}: it has stopped")
        connection = self._connection()
        try:
            if connection.sock is None:
                connection.connect()
            # The gateway refuses a body that is too large, and hangs up, before it has all come.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                connection.request(verb, self._base + path, body, _headers(key))
            response = connection.getresponse()
            content = response.read().decode(errors="replace")
        except (OSError, http.client.HTTPException) as error:
            cause = key.mask(str(error) or type(error).__name__)
        else:
            if response.status >= 300:
                connection.close()
                return response.status, key.mask(content)
            self._idle.append((connection, os.getpid(), time.monotonic()))
            return response.status, content
        connection.close()
        # Raised out here, so that it is not chained to frames that hold the header.
        raise UnreachableError(f"no answer from Remit at {self.url}: {cause}")

    def _connection(self) -> http.client.HTTPConnection:
        with contextlib.suppress(IndexError):
            while True:
                connection, owner, since = self._idle.pop()
                is_fresh = owner == os.getpid() and time.monotonic() - since < IDLE_SECONDS
                if is_fresh and _is_open(connection):
                    return connection
                connection.close()
        if self._tls:
            return http.client.HTTPSConnection(
                self._host, self._port, timeout=self._timeout, context=self._tls
            )
        return http.client.HTTPConnection(self._host, self._port, timeout=self._timeout)


def _headers(key: Secret) -> dict[str, str]:
    return {"Authorization": f"Bearer {key.expose()}", "Content-Type": "application/json"}


def _is_open(connection: http.client.HTTPConnection) -> bool:
    """An idle connection has something to read only if the other end has hung up."""
    if connection.sock is None:
        return False
    watch = select.poll()
    watch.register(connection.sock, select.POLLIN)
    return not watch.poll(0)


def _close_all(idle: Idle) -> None:
    with contextlib.suppress(IndexError):
        while True:
            idle.pop()[0].close()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
