"""One Markdown table: a row for each piece of work, and two columns for each record."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from timing import Job, Timing


@dataclass
class Results:
    """The measurements on one record, by the name of their row."""

    title: str = ""
    medians: dict[str, Timing] = field(default_factory=dict)
    while_indexing: dict[str, Timing] = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)

    def add(self, timings: Sequence[Timing]) -> None:
        for timing in timings:
            self.medians.setdefault(timing.job.name, timing)

    def cells(self, name: str) -> list[str]:
        median, tail = self.medians.get(name), self.while_indexing.get(name)
        return [
            _duration(median) if median else self.figures.get(name, ""),
            f"{tail.p95 / tail.baseline:.1f}×" if tail else "",
        ]


def _duration(timing: Timing) -> str:
    seconds, ratio = timing.median, timing.median / timing.baseline
    if seconds >= 1:
        return f"{seconds:.1f} s, {ratio:,.0f}×"
    return f"{seconds * 1000:.0f} ms, {ratio:.{2 if ratio < 3 else 1}f}×"


def _target(job: Job) -> str:
    parts = [" / ".join(f"{most:g}" for most in job.target if most) + "×"] if job.target else []
    return ", ".join(parts + ([job.rival.label] if job.rival else []))


def _misses(job: Job, everything: Sequence[Results]) -> Iterator[str]:
    """A rival counts with its best time at any size."""
    rivals = [each.medians.get(job.rival.job) for each in everything] if job.rival else []
    best = min((rival.median / rival.baseline for rival in rivals if rival), default=None)
    for results in everything:
        median, tail = results.medians.get(job.name), results.while_indexing.get(job.name)
        if median and job.target and median.median / median.baseline > job.target.median:
            yield "median"
        if tail and job.target and tail.p95 / tail.baseline > job.target.p95:
            yield "p95"
        if median and best and median.median / median.baseline > job.rival.share * best:
            yield job.rival.label


def table(everything: Sequence[Results]) -> str:
    timings = [
        timing
        for each in everything[::-1]
        for timing in (each.medians | each.while_indexing).values()
    ]
    jobs = {timing.job.name: timing.job for timing in timings}
    heads = [head for each in everything for head in (f"Median, {each.title}", "p95, indexing")]
    rows = [["Work", *heads, "Target", "Missed"], ["---", *["--:"] * len(heads), "---", "---"]]
    for name in [*jobs, *{name: None for each in everything for name in each.figures}]:
        job = jobs.get(name)
        verdict = (
            [_target(job), ", ".join(sorted({*_misses(job, everything)}))] if job else [""] * 2
        )
        rows.append([name, *(cell for each in everything for cell in each.cells(name)), *verdict])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
