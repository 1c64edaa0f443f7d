"""The lines of the Markdown table."""

from .timing import Figures, Row

HEAD = """\
| Job | Yardstick | Small | ms | Ratio | Large | ms | Ratio | Growth of time, for that of input |
|---|---|--:|--:|--:|--:|--:|--:|--:|"""


def line(row: Row, small: Figures, large: Figures | None = None) -> str:
    cells = [row.name, row.yardstick]
    for figures in filter(None, (small, large)):
        ratio = _short(figures.remit / figures.plain)
        if row.target and figures is small:
            ratio += f" (target {row.target})"
        cells += [_size(figures.size, row.unit), _short(figures.remit * 1000), ratio]
    if large:
        cells.append(f"{_short(large.remit / small.remit)} for {large.size / small.size:,.0f}")
    else:
        cells += [""] * 4
    return f"| {' | '.join(cells)} |"


def _short(number: float) -> str:
    places = 0 if number >= 20 else 1 if number >= 1 else 2 if number >= 0.1 else 3
    return f"{number:,.{places}f}"


def _size(size: int, unit: str) -> str:
    if not size:
        return ""
    if unit == "B" and size >= 1000:
        return f"{size / 1000:,g} KB"
    return f"{size:,} {unit.removesuffix('s') if size == 1 else unit}"
