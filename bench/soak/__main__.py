"""The command line."""

import argparse
import asyncio
import os
import subprocess
import sys
from pathlib import Path

from . import flood, refusals, soak
from .verdicts import Verdict

ROOT = Path(__file__).resolve().parents[2]


def built() -> Path:
    cargo = ["cargo", "build", "--release", "--locked", "-p", "remit"]
    subprocess.run(cargo, cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/remit"


async def run(part: str, remit: Path, minutes: float, only: str) -> list[Verdict]:
    if part == "soak":
        return await soak.run(remit, minutes * 60)
    floods = await flood.run(remit, only) if part != "refusals" else []
    return floods + (await refusals.run(remit, only) if part != "flood" else [])


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="bench/soak/run", description="Exits 1 if a verdict fails."
    )
    parts = ["soak", "quick", "flood", "refusals"]
    about = "`quick` is `flood` and `refusals`, and needs a quiet machine"
    parser.add_argument("part", nargs="?", choices=parts, default="soak", help=about)
    parser.add_argument("--minutes", type=float, default=30, help="of the soak (default: 30)")
    parser.add_argument("--remit", type=Path, metavar="FILE", help="default: a release build")
    parser.add_argument("--only", default="", metavar="TEXT", help="floods or refusals so named")
    given = parser.parse_args()
    remit = (given.remit or built()).resolve()
    verdicts = asyncio.run(run(given.part, remit, given.minutes, given.only))
    print(*verdicts, sep="\n")
    return int(not verdicts or any(verdict.holds is False for verdict in verdicts))


sys.exit(main())
