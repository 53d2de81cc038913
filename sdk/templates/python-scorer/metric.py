"""A scorer for `--scorer metric.py`. It runs in the sandbox, with only the standard library."""

import re


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def score(row: dict[str, str], answer: str) -> float | dict[str, object]:
    """Returns a score from 0 to 1, alone or with feedback for the improver to read.

    `row` has `input`, `target` and the file's other columns, all as text.
    """
    wanted, given = words(row["target"]), words(answer)
    if wanted == given:
        return 1.0
    return {
        "score": len(wanted & given) / len(wanted | given),
        "feedback": f"Missing: {sorted(wanted - given)}. Not wanted: {sorted(given - wanted)}.",
    }
