"""A function's signature as JSON Schema.

Only JSON's own types are taken, so nothing is converted between the decision and the call.
"""

import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, Union

from ._answers import Json

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def schema_of(function: Callable[..., object]) -> Json:
    hints = typing.get_type_hints(function, include_extras=True)
    properties, required = {}, []
    for name, parameter in inspect.signature(function).parameters.items():
        try:
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError("it cannot be passed by name")
            if name not in hints:
                raise TypeError("it has no annotation")
            properties[name] = _of_type(hints[name])
        except TypeError as error:
            raise TypeError(
                f"`{name}` of {function.__name__}: {error}. "
                "Use JSON's types, Literal or a TypedDict, or pass `schema`"
            ) from None
        if parameter.default is parameter.empty:
            required.append(name)
    return _object(properties, required)


def _object(properties: Json, required: list[str]) -> Json:
    closed = {"type": "object", "additionalProperties": False}
    return closed | {"properties": properties, "required": required}


def _of_type(hint: Any) -> Json:
    origin, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is Annotated:
        notes = [note for note in inner[1:] if isinstance(note, str)]
        # Dropping a constraint such as `Field(le=100)` would leave it unchecked.
        if len(notes) < len(inner[1:]):
            raise TypeError("Annotated may add only a description")
        return _of_type(inner[0]) | {"description": " ".join(notes)}
    if origin in (typing.Required, typing.NotRequired):
        return _of_type(inner[0])
    if hint is Any:
        return {}
    if origin in _SCALARS:
        return {"type": _SCALARS[origin]}
    if origin is Literal and all(type(value) in _SCALARS for value in inner):
        kinds = sorted({_SCALARS[type(value)] for value in inner})
        return {"type": kinds[0] if len(kinds) == 1 else kinds, "enum": list(inner)}
    if origin in (Union, types.UnionType):
        return {"anyOf": [_of_type(one) for one in inner]}
    if origin in (list, Sequence):
        return {"type": "array", "items": _of_type(inner[0]) if inner else {}}
    if origin in (dict, Mapping) and inner[:1] in ((), (str,)):
        return {"type": "object", "additionalProperties": _of_type(inner[1]) if inner else {}}
    if hasattr(hint, "__required_keys__"):
        members = typing.get_type_hints(hint, include_extras=True)
        properties = {name: _of_type(member) for name, member in members.items()}
        return _object(properties, sorted(hint.__required_keys__))
    raise TypeError(f"{getattr(hint, '__name__', hint)} is not a JSON type")
