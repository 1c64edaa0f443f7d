"""Times each door and feature on a small and a large input, beside the same job without Remit."""

import argparse
import os
import re
import sys
from pathlib import Path

from .inputs import Inputs
from .rows import ROWS
from .site import TOP, Setup
from .table import HEAD, line
from .timing import measure


def main() -> None:
    release = TOP / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
    parser = argparse.ArgumentParser("bench/doors/run", description=__doc__)
    option = parser.add_argument
    option(
        "rows", nargs="*", metavar="ROW", help="only rows whose names match one of these regexes"
    )
    option("--remit", type=Path, default=release / "remit", help="by default, a release build")
    option("--library", type=Path, help="remit-bench-doors; by default, the one beside --remit")
    option("--text", type=Path, default=TOP / "docs", help="a text file, or a folder of Markdown")
    option("--html", type=Path, help="a web page; by default, the text as HTML")
    option("--tree", type=Path, default=TOP / "crates", help="a folder of source files")
    option("--seconds", type=float, default=1.0, help="the time for each input of each row")
    option("--scale", type=float, default=1.0, help="multiplies the size of each large input")
    given = parser.parse_args()

    rows = [row for row in ROWS if re.search("|".join(given.rows), row.name, re.IGNORECASE)]
    if not rows:
        parser.error("no such row; there are " + "; ".join(row.name for row in ROWS))
    library = given.library or given.remit.with_name("remit-bench-doors")
    inputs = Inputs(given.text, given.html, given.tree)
    setup = Setup(given.remit.resolve(), library.resolve(), inputs)

    print(HEAD)
    failed = False
    for row in rows:
        large = round(row.large * given.scale)
        sizes = [row.small, large] if large > row.small else [row.small]
        try:
            figures = [measure(row, setup, size, given.seconds) for size in sizes]
        except (OSError, ValueError, LookupError) as error:
            print(f"{row.name}: {error!r:.2000}", file=sys.stderr)
            failed = True
        else:
            print(line(row, *figures), flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
