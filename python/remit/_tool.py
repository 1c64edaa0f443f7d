"""The decorator."""

from collections.abc import Callable, Coroutine, Iterable
from typing import Any, Generic, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

from ._answers import Json, Outcome
from ._errors import CallError, Error
from ._function import Function
from ._task import Task, task_that_has

P = ParamSpec("P")
R = TypeVar("R")


class Tool(Generic[P, R]):
    """A guarded function. Calling it proposes the call in the current task.

    It has no `__wrapped__`, through which a framework could reach the function unchecked.
    """

    def __init__(self, function: Function) -> None:
        self._function = function
        self.__name__ = function.name
        self.__doc__ = function.definition["description"]

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        task = task_that_has(self._function)
        # Partial, since the gateway fills in some arguments.
        bound = self._function.signature.bind_partial(*args, **kwargs)
        arguments = dict(zip(bound.signature.parameters, args, strict=False)) | kwargs
        if self._function.is_async:
            return cast(R, self._call_later(task, arguments))
        return cast(R, _unless_error(task.call(self.__name__, arguments)))

    async def _call_later(self, task: Task, arguments: Json) -> Outcome:
        return _unless_error(await task.acall(self.__name__, arguments))

    def __repr__(self) -> str:
        return f"<remit.Tool {self.__name__}>"


AnyTool: TypeAlias = Tool[..., Any]


class _Decorator(Protocol):
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, body: Callable[P, Coroutine[Any, Any, object]], /
    ) -> Tool[P, Coroutine[Any, Any, Outcome]]: ...
    @overload
    def __call__(self, body: Callable[P, object], /) -> Tool[P, Outcome]: ...


def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    schema: Json | None = None,
    **contract: Any,
) -> _Decorator:
    """Guards a function: each call is checked, run with the cleared arguments, and reported.

    `contract` is the tool's table in remit.toml, key for key. The gateway checks it as it starts.
    """

    def guard(body: Callable[..., Any], /) -> AnyTool:
        return Tool(Function(body, name, description, schema, contract))

    return cast(_Decorator, guard)


def functions_of(tools: Iterable[AnyTool]) -> dict[str, Function]:
    functions: dict[str, Function] = {}
    for one in tools:
        if not isinstance(one, Tool):
            raise TypeError(f"{one!r} is not guarded; decorate it with @remit.tool(...)")
        if functions.setdefault(one.__name__, one._function) is not one._function:
            raise Error(f"two tools are named {one.__name__}; give one another `name`")
    return functions


def _unless_error(outcome: Outcome) -> Outcome:
    if outcome.is_error:
        raise CallError(outcome)
    return outcome
