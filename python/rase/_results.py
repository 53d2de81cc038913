"""What the calls return."""

import html
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Outcome = Literal["improved", "regressed", "no-movement", "unresolved", "broken"]


@dataclass(frozen=True, repr=False)
class _Report:
    folder: Path
    """The folder with the journal and `report.html`."""
    summary: dict[str, Any]
    """All that the command's `--json` prints."""
    text: str
    """The verdict, as the command prints it."""

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.text)}</pre>"


@dataclass(frozen=True, repr=False)
class Result(_Report):
    """A finished search. The figures are from test rows that the search never saw."""

    prompts: dict[str, str]
    """The best prompts, by name. A run on a skill has the one name `skill`."""
    baseline: dict[str, str]
    outcome: Outcome
    gain: float | None
    """The change of the mean score. It is None if no budget or rows were left for a test."""
    low: float | None
    high: float | None
    """The ends of the gain's 95% interval."""


@dataclass(frozen=True, repr=False)
class Evaluation(_Report):
    """The mean score on `n` instances, with its 95% interval. It is None if none was scored."""

    n: int
    mean: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True, repr=False)
class Comparison(_Report):
    """The gain of the second side over the first, on the same `n` instances."""

    n: int
    outcome: Outcome
    gain: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Execution:
    """A script that ran in the sandbox. One that fails is no error: see `status`."""

    status: str
    """One of `ok`, `error`, `out-of-fuel`, `out-of-memory`, `timeout` and `output-limit`."""
    stdout: str
    stderr: str
    fuel: int = field(compare=False)


def from_event(event: dict[str, Any]) -> Result | Evaluation | Comparison:
    summary = event["summary"]
    report = (Path(summary["run_folder"]).absolute(), summary, event["text"])

    def interval(test: dict[str, float] | None) -> list[float | None]:
        return [(test or {}).get(key) for key in ("gain", "low", "high")]

    if "sealed" in summary:
        prompts = (event["prompts"], event["baseline"])
        gain, low, high = interval(summary["sealed"])
        return Result(*report, *prompts, summary["outcome"], gain, low, high)
    if summary["comparison"]:
        gain, low, high = interval(summary["comparison"])
        return Comparison(*report, summary["comparison"]["n"], summary["outcome"], gain, low, high)
    return Evaluation(*report, summary["n"], summary["mean"], summary["low"], summary["high"])
