"""One conversation's calls and events."""

import asyncio
import contextlib
import json
import logging
import math
import time
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar, Token
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

from ._answers import Clearance, Json, Operation, Outcome, Rendered
from ._errors import ApiError, Error
from ._function import UNFIT_RESULT, Function
from ._http import Link, Secret, encode, segment
from ._threads import awaitable, on_thread

View: TypeAlias = Literal["complete", "partial"]
ToolFormat: TypeAlias = Literal["mcp", "openai", "openai_responses", "anthropic"]
Arguments: TypeAlias = Mapping[str, Any] | str | None
# Counts by tool, or whole grants.
Grants: TypeAlias = Mapping[str, int] | Iterable[Mapping[str, Any]]

POLL_SECONDS = 0.25

# A model's slip, which it can mend. The gateway would answer it as the host's mistake.
_SLIP = "Remit: denied (invalid_arguments). The arguments must be one JSON object."
_NOT_AN_OBJECT = Outcome(
    "denied",
    _SLIP,
    True,
    {"content": [{"type": "text", "text": _SLIP}], "isError": True},
    "invalid_arguments",
)

_log = logging.getLogger("remit")
_current: ContextVar["Task"] = ContextVar("remit.task")


@dataclass(frozen=True)
class Host:
    link: Link
    key: Secret
    functions: Mapping[str, Function]

    def get(self, path: str) -> Json:
        return self.link.get(self.key, path)

    def post(self, path: str, body: Json | bytes = b"{}") -> Json:
        answer = self.link.post(self.key, path, body)
        for warning in answer.get("warnings") or ():
            _log.warning("%s", warning)
        return answer


class Task:
    """Lasts as long as the model's context. In a `with` block it is current, and then closed."""

    def __init__(self, host: Host, task_id: str, token: str) -> None:
        self.id = task_id
        self._host = host
        self._token = Secret(token)
        self._path = f"/v1/tasks/{segment(task_id)}"
        self._settable: dict[str, set[str]] = {}
        self._entries: list[Token[Task]] = []

    def __repr__(self) -> str:
        return f"<remit.Task {self.id}>"

    @property
    def mcp_url(self) -> str:
        return f"{self._host.link.url}/mcp"

    def expose_token(self) -> str:
        """The bearer credential for an MCP client at `mcp_url`."""
        return self._token.expose()

    def tools(self, format: ToolFormat = "mcp") -> list[Json]:
        """The tools to offer the model. One that is another host's to run is left out."""
        listed = self._host.link.get(self._token, f"/v1/tools?format={segment(format)}")
        absent = set(listed["host_run"]) - self._host.functions.keys()
        return [one for one in listed["tools"] if one.get("function", one)["name"] not in absent]

    def call(
        self, tool: str, arguments: Arguments = None, *, operation_id: str | None = None
    ) -> Outcome:
        """Proposes a call. A refusal is an outcome, and not an exception.

        A repeat with the same `operation_id` never runs an effect again.
        """
        function = self._host.functions.get(tool)
        if function and function.is_async:
            raise TypeError(f"{tool} is async; use `acall`")
        answer = self._propose(tool, arguments, operation_id)
        if isinstance(answer, Outcome):
            return answer
        return self._report(answer, self._host.functions[tool].run(answer))

    async def acall(
        self, tool: str, arguments: Arguments = None, *, operation_id: str | None = None
    ) -> Outcome:
        """As `call`. An async function runs on this event loop, and any other on a thread."""
        function = self._host.functions.get(tool)
        if not (function and function.is_async):
            return await on_thread(self.call, tool, arguments, operation_id=operation_id)
        answer = await on_thread(self._propose, tool, arguments, operation_id)
        if isinstance(answer, Outcome):
            return answer
        return await on_thread(self._report, answer, await function.arun(answer))

    def _propose(
        self, tool: str, arguments: Arguments, operation_id: str | None
    ) -> Outcome | Clearance:
        function = self._host.functions.get(tool)
        try:
            parsed = _parsed(arguments)
        except (ValueError, RecursionError):
            return _NOT_AN_OBJECT
        # A text goes as it is, so that its numbers keep their digits.
        given = arguments if isinstance(arguments, str) else encode(parsed).decode()
        if function and (left_out := self._defaults(function).keys() - parsed.keys()):
            defaults = {name: function.defaults[name] for name in sorted(left_out)}
            given = encode(parsed | defaults).decode()
        call = {"tool": tool, "arguments": given, "operation_id": operation_id}
        try:
            if not function:
                return Outcome.of(self._host.link.post(self._token, "/v1/calls", call))
            answer = self._host.post(f"{self._path}/checks", call)
        except ApiError as error:
            # The gateway's JSON is stricter than Python's.
            if error.status == 400 and str(error).startswith("arguments:"):
                return _NOT_AN_OBJECT
            raise
        return Clearance.of(answer) if answer["outcome"] == "cleared" else Outcome.of(answer)

    def _defaults(self, function: Function) -> Json:
        """Those to propose. One that Python supplied later would not have been checked."""
        if function.defaults and function.name not in self._settable:
            self._settable = {
                one["name"]: set(one["inputSchema"].get("properties", ())) for one in self.tools()
            }
        # The gateway fills in those that it does not list, and refuses a call that sets one.
        settable = self._settable.get(function.name, function.defaults)
        return {name: value for name, value in function.defaults.items() if name in settable}

    def _report(self, cleared: Clearance, report: bytes) -> Outcome:
        path = f"{self._path}/operations/{segment(cleared.operation)}/report"
        try:
            return Outcome.of(self._host.post(path, report))
        except ApiError as error:
            if error.status not in (400, 413):
                raise
            _log.warning("a result was not taken: %s", error)
        return Outcome.of(self._host.post(path, UNFIT_RESULT))

    def operation(self, operation: str) -> Operation:
        """Looks one up, by an approval's id or an `operation_id`."""
        return Operation.of(self._host.get(f"{self._path}/operations/{segment(operation)}"))

    def wait(self, approval: str, timeout: float = math.inf) -> Operation:
        """Waits until it is answered or has expired. Then repeat the call for its outcome."""
        deadline = time.monotonic() + timeout
        while (found := self.operation(approval)).status == "pending":
            time.sleep(_pause(deadline, approval))
        return found

    async def await_answer(self, approval: str, timeout: float = math.inf) -> Operation:
        """As `wait`, and holds no thread meanwhile."""
        deadline = time.monotonic() + timeout
        while (found := await self.aoperation(approval)).status == "pending":
            await asyncio.sleep(_pause(deadline, approval))
        return found

    def user_turn(self, text: str) -> None:
        """Reports what the signed-in user typed, and nobody else's text."""
        self._event("user_turn", text=text)

    def name(self, value: str, *, kind: str = "id", resource: str | None = None) -> None:
        """Reports a value that the user picked without typing it."""
        self._event("named", values=[present(kind=kind, value=value, resource=resource)])

    def grant(self, tool: str, max: int, **terms: Any) -> None:
        """Lets the task call a tool unasked. `terms` are the other fields of a grant."""
        self._event("grants", grants=[{"tool": tool, "max": max, **terms}])

    def read(
        self,
        source: str,
        text: str,
        *,
        trust: Literal["trusted", "untrusted"] | None = None,
        sensitivity: Literal["private", "restricted"] | None = None,
        audience: list[str] | None = None,
    ) -> str:
        """Reports content that did not come through Remit, and gives what to show the model."""
        labels = present(trust=trust, sensitivity=sensitivity, audience=audience)
        return str(self._event("read", source=source, text=text, **labels)["text"])

    def open_subtask(self, *, view: View = "partial") -> "Task":
        """A sub-agent's task, which has this one's labels and spends its grants."""
        opened = self._host.post("/v1/tasks", {"parent": self.id, "view": view})
        return Task(self._host, opened["id"], opened["token"])

    def hand_back(self) -> None:
        """On a sub-agent's task: call this before the parent's model sees its answer."""
        self._event("answer")

    def _event(self, kind: str, /, **fields: object) -> Json:
        return self._host.post(f"{self._path}/events", encode({"type": kind, **fields}))

    def render(self, text: str, format: Literal["markdown", "html"] = "markdown") -> Rendered:
        """Makes the model's answer safe to display."""
        answer = {"text": text, "format": format}
        return Rendered.of(self._host.post(f"{self._path}/render", answer))

    def show(self) -> Json:
        """Its status, what it has read, and its grants."""
        return self._host.get(self._path)

    def close(self) -> None:
        """Ends it. Its calls that still wait can no longer run."""
        self._host.post(f"{self._path}/close")

    def revoke(self) -> None:
        """Ends a task that must not go on."""
        self._host.post(f"{self._path}/revoke")

    atools = awaitable(tools)
    aoperation = awaitable(operation)
    auser_turn = awaitable(user_turn)
    aname = awaitable(name)
    agrant = awaitable(grant)
    aread = awaitable(read)
    aopen_subtask = awaitable(open_subtask)
    ahand_back = awaitable(hand_back)
    arender = awaitable(render)
    ashow = awaitable(show)
    aclose = awaitable(close)
    arevoke = awaitable(revoke)

    @contextlib.contextmanager
    def current(self) -> Iterator[Self]:
        """Makes guarded functions run in this task, and leaves it open afterwards."""
        earlier = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(earlier)

    def __enter__(self) -> Self:
        self._entries.append(_current.set(self))
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._entries.pop())
        self.close()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        _current.reset(self._entries.pop())
        await self.aclose()


def task_that_has(function: Function) -> Task:
    task = _current.get(None)
    if task is None:
        raise Error(f"{function.name} runs only in a task; call it inside `with task:`")
    if task._host.functions.get(function.name) is not function:
        raise Error(f"add {function.name} to the `tools` of `remit.start` or `remit.connect`")
    return task


def _parsed(arguments: Arguments) -> Json:
    if not isinstance(arguments, str):
        return dict(arguments or {})
    parsed = json.loads(arguments or "{}", parse_float=_finite, parse_constant=_finite)
    if not isinstance(parsed, dict):
        raise ValueError("not an object")
    return parsed


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError("not a finite number")
    return value


def present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _pause(deadline: float, approval: str) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError(f"nobody has answered approval {approval} yet")
    return min(left, POLL_SECONDS)
