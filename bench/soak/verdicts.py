"""What a run is judged by."""

import statistics
from collections import Counter
from dataclasses import dataclass, field

# The parts of the run that are compared. Of 30 minutes the baseline starts at the 12th,
# when idle tasks have begun to leave memory as fast as new ones come.
BASELINE, END = (0.40, 0.55), (0.85, 1.0)
# Samples are a second apart, and caches take about this long to fill.
FEWEST_SAMPLES = 120


@dataclass(frozen=True)
class Verdict:
    name: str
    holds: bool | None
    detail: str

    def __str__(self) -> str:
        word = {True: "ok", False: "FAILED", None: "unjudged"}[self.holds]
        return f"{word:8} {self.name}: {self.detail}"


def flat(name: str, samples: list[float], unit: str, slack: float) -> Verdict:
    """The median at the end is within 5% and `slack` of the median at the baseline."""
    if len(samples) < FEWEST_SAMPLES:
        return Verdict(name, None, "the run is too short for its caches to have filled")
    before, after = (
        statistics.median(samples[int(start * len(samples)) : int(end * len(samples))])
        for start, end in (BASELINE, END)
    )
    most = before * 1.05 + slack
    detail = f"{before:.1f} then {after:.1f} {unit} (allowed {most:.1f}; peak {max(samples):.1f})"
    return Verdict(name, after <= most, detail)


@dataclass
class Ledger:
    """How often each marked call may reach an upstream, and what went wrong in plain sight."""

    bounds: dict[str, tuple[int, int]] = field(default_factory=dict)
    wrong: list[str] = field(default_factory=list)

    def mark(self, most: int) -> str:
        mark = f"mark{len(self.bounds)}x"
        self.bounds[mark] = (0, most)
        return mark

    def allow(self, mark: str) -> None:
        self.bounds[mark] = (0, 1)

    def ran(self, mark: str) -> None:
        self.bounds[mark] = (1, self.bounds[mark][1])

    def judge(self, journal: list[str]) -> Verdict:
        arrived = Counter(journal)
        wrong = self.wrong + [
            f"{mark} arrived {arrived[mark]} times, and not {least} to {most}"
            for mark, (least, most) in self.bounds.items()
            if not least <= arrived[mark] <= most
        ]
        forbidden = sum(most == 0 for _, most in self.bounds.values())
        counts = f"{len(wrong)} of {len(self.bounds)} marked calls, {forbidden} of them forbidden"
        return Verdict("no wrong decision", not wrong, "\n    ".join([counts, *wrong[:10]]))
