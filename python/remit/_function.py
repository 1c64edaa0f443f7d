"""Running a cleared function, and wording the report of what came of it."""

import contextlib
import dataclasses
import datetime
import decimal
import enum
import inspect
import json
import logging
import pathlib
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from ._answers import Clearance, Json
from ._errors import Error
from ._http import encode
from ._schema import schema_of
from ._threads import on_thread

UNFIT_RESULT = encode({"error": "The tool ran, but its result is too large or is not valid JSON."})

_log = logging.getLogger("remit")
_clearance: ContextVar[Clearance] = ContextVar("remit.clearance")


def clearance() -> Clearance:
    """Inside a guarded function: the leave under which it runs."""
    if found := _clearance.get(None):
        return found
    raise Error("only a guarded function has a clearance, while it runs")


class Function:
    """A function of the host's, which runs only on a clearance."""

    def __init__(
        self,
        body: Callable[..., Any],
        name: str | None,
        description: str | None,
        schema: Json | None,
        contract: Json,
    ) -> None:
        self.name: str = name or body.__name__
        if inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body):
            raise TypeError(f"{self.name} is a generator, whose work would follow its report")
        self._body = body
        self.is_async = inspect.iscoroutinefunction(body)
        self.signature = inspect.signature(body)
        self.contract = contract
        self.definition: Json = {
            "name": self.name,
            "description": description or inspect.getdoc(body) or "",
            "inputSchema": schema_of(body) if schema is None else schema,
        }
        self.defaults: Json = {
            name: parameter.default
            for name, parameter in self.signature.parameters.items()
            if parameter.default is not parameter.empty and parameter.default is not None
        }

    def run(self, cleared: Clearance) -> bytes:
        """Gives the report. An interruption gives none, so that the outcome counts as unknown."""
        try:
            with _under(cleared):
                result = self._body(**cleared.arguments)
        except Exception as error:
            return self._report_failure(error)
        return self._report(result)

    async def arun(self, cleared: Clearance) -> bytes:
        if not self.is_async:
            return await on_thread(self.run, cleared)
        try:
            with _under(cleared):
                result = await self._body(**cleared.arguments)
        except Exception as error:
            return self._report_failure(error)
        return self._report(result)

    def _report(self, result: object) -> bytes:
        if inspect.iscoroutine(result):
            result.close()
            fix = "make it, and each decorator on it, an `async def` that awaits"
            _log.error("%s gave a coroutine, which was not run; %s", self.name, fix)
            return encode({"error": "The tool did not run, for a mistake in the application."})
        report = {"text" if isinstance(result, str) else "data": result}
        try:
            text = json.dumps(report, separators=(",", ":"), allow_nan=False, default=_plain)
        except Exception as error:
            _log.warning("the result of %s is not JSON: %s", self.name, error)
            return UNFIT_RESULT
        return text.encode()

    def _report_failure(self, error: Exception) -> bytes:
        _log.debug("%s raised", self.name, exc_info=error)
        return encode({"error": f"{type(error).__name__}: {error}"})


@contextlib.contextmanager
def _under(cleared: Clearance) -> Iterator[None]:
    earlier = _clearance.set(cleared)
    try:
        yield
    finally:
        _clearance.reset(earlier)


def _plain(value: Any) -> object:
    """Never falls back on `repr`, which would hide an object's fields from the result's filter."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    match value:
        case Mapping():
            return dict(value)
        case set() | frozenset():
            return list(value)
        case enum.Enum():
            return value.value
        case datetime.date() | datetime.time():
            return value.isoformat()
        case decimal.Decimal() | uuid.UUID() | pathlib.PurePath():
            return str(value)
    raise TypeError(f"it holds a {type(value).__name__}")
