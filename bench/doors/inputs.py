"""Real text and files, cut or repeated to a size."""

import functools
import itertools
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Inputs:
    text_from: Path
    html_from: Path | None
    tree_from: Path

    @functools.cached_property
    def whole_text(self) -> str:
        files = sorted(self.text_from.rglob("*.md")) or [self.text_from]
        # A write that holds a mask is refused, and the docs show some.
        return "\n".join(file.read_text() for file in files).replace("[masked:", "[shown:")

    def text(self, size: int, turn: int = 0) -> str:
        """Its last line differs for each turn, so that no effect repeats an earlier one."""
        last = f"\nThis was turn {turn}.\n"
        return cut(self.whole_text, size - len(last)) + last

    def records(self, count: int) -> list[dict[str, Any]]:
        lines = itertools.cycle(line[:200] for line in self.whole_text.splitlines() if line)
        return [{"id": at, "tenant": "acme", "body": next(lines)} for at in range(count)]

    def tools(self, count: int) -> list[dict[str, Any]]:
        schema = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
        return [
            {"name": f"read_{record['id']}", "description": record["body"], "inputSchema": schema}
            for record in self.records(count)
        ]

    def plant(self, root: Path, count: int) -> None:
        """Copies so many source files, in their folders."""
        for copy, file in itertools.islice(self._copies(), count):
            place = root / f"copy{copy}" / file.relative_to(self.tree_from)
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, place)

    def _copies(self) -> Iterator[tuple[int, Path]]:
        kinds = {".c", ".go", ".h", ".js", ".md", ".py", ".rs", ".ts"}
        files = sorted(one for one in self.tree_from.rglob("*") if one.suffix in kinds)
        if not (files := list(filter(Path.is_file, files))):
            raise ValueError(f"{self.tree_from} has no source files")
        return ((copy, file) for copy in itertools.count() for file in files)


def cut(text: str, size: int) -> str:
    whole = text.encode()
    return (whole * (size // len(whole) + 1))[:size].decode(errors="ignore")


def encode(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()
