"""Writing what was given in Python as the gateway's files, which the gateway then checks."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ._answers import Json
from ._errors import Error
from ._function import Function
from ._http import Place
from ._tool import AnyTool, functions_of

HOST_KEY = "REMIT_HOST_KEY"
APPROVER_KEY = "REMIT_APPROVER_KEY"
DEFINITIONS = "tools.json"
PERMIT_ALL = "permit (principal, action, resource);\n"


def write_config(
    folder: Place,
    tools: Iterable[AnyTool],
    *,
    policy: str | None = None,
    settings: Mapping[str, Any] | None = None,
    upstream: str = "app",
) -> Path:
    """Writes remit.toml, policy.cedar and tools.json for `remit serve`, and gives the first."""
    functions = functions_of(tools).values()
    config: Json = {
        "policy": "policy.cedar",
        "hosts": {"app": {"key": {"env": HOST_KEY}}},
        "approvers": {"lead": {"key": {"env": APPROVER_KEY}}},
    }
    if functions:
        contracts = {one.name: one.contract for one in functions if one.contract}
        config["upstreams"] = {upstream: {"host": {"definitions": DEFINITIONS}, "tools": contracts}}
    lines = "".join(_lines(_merged(config, settings or {}, ""), ""))

    path = Path(folder, "remit.toml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(lines, "utf-8")
    path.with_name("policy.cedar").write_text(PERMIT_ALL if policy is None else policy, "utf-8")
    write_definitions(path.parent, functions)
    return path


def write_definitions(folder: Path, functions: Iterable[Function]) -> Path:
    path = folder / DEFINITIONS
    path.write_text(json.dumps([one.definition for one in functions], indent=2) + "\n", "utf-8")
    return path


def _merged(ours: Mapping[str, Any], theirs: Mapping[str, Any], above: str) -> Json:
    merged = dict(ours)
    for name, value in theirs.items():
        if isinstance(value, Mapping) and isinstance(merged.get(name), Mapping):
            merged[name] = _merged(merged[name], value, f"{above}{name}.")
        elif merged.setdefault(name, value) != value:
            raise Error(f"`{above}{name}` is set already; take it out of `settings`")
    return merged


def _lines(table: Mapping[str, Any], above: str) -> Iterator[str]:
    """A whole dotted key on each line, so that the line which an error quotes names its tool."""
    for name, value in table.items():
        key = above + _key(name)
        if isinstance(value, Mapping) and value:
            yield from _lines(value, f"{key}.")
        else:
            yield f"{key} = {_value(value, key)}\n"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _text(name)


def _value(value: object, key: str) -> str:
    match value:
        case bool() | int() | float():
            return json.dumps(value)
        case str():
            return _text(value)
        case os.PathLike():
            return _text(str(Path(value).absolute()).replace("${", "$${"))
        case list() | tuple():
            return f"[{', '.join(_value(item, key) for item in value)}]"
        case Mapping():
            pairs = (f"{_key(name)} = {_value(item, key)}" for name, item in value.items())
            return f"{{{', '.join(pairs)}}}"
    raise TypeError(f"`{key}` holds a {type(value).__name__}, which remit.toml cannot")


def _text(text: str) -> str:
    # JSON's escapes are TOML's, but for surrogate pairs and a bare DEL.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
