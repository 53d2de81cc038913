"""Builds the chat messages for an input, with the bank's nearest rows as worked examples.

Load the exported JSON as `skill`, and send `messages(skill, text)` to the model.
"""

import math
import re
from collections import Counter
from typing import Any

SEPARATORS = re.compile("[\x00-/:-`{-\xbf\u2000-\u206f\u3000-\u3003]+")


def terms(text: str) -> list[str]:
    """Splits text into words, or into pairs of characters in a script that has no spaces."""
    found: list[str] = []
    for word in filter(None, SEPARATORS.split(text.lower())):
        is_unspaced = len(word) > 1 and max(word) >= "\u0e00"
        found += [word[i : i + 2] for i in range(len(word) - 1)] if is_unspaced else [word]
    return found


def nearest(rows: list[dict[str, str]], text: str, count: int) -> list[dict[str, str]]:
    """Returns the rows with the highest BM25 scores, nearest first."""
    counts = [Counter(terms(row["prompt"])) for row in rows]
    lengths = [sum(row.values()) for row in counts]
    mean_length, scores = sum(lengths) / len(rows), [0] * len(rows)
    for term in set(terms(text)):
        holders = [i for i, row in enumerate(counts) if term in row]
        rarity = math.log(1 + (len(rows) - len(holders) + 0.5) / (len(holders) + 0.5))
        for i in holders:
            norm = 0.25 + 0.75 * (lengths[i] / mean_length)
            scores[i] += int(1e6 * rarity * counts[i][term] / (counts[i][term] + 1.2 * norm))
    return [rows[i] for i in sorted(range(len(rows)), key=lambda i: -scores[i])[:count]]


def messages(skill: dict[str, Any], text: str) -> list[dict[str, str]]:
    retrieval = skill["retrieval"]
    turns = list(retrieval["opening"])
    for row in reversed(nearest(retrieval["bank"]["rows"], text, retrieval["nearest"])):
        turns.append({"role": "user", "content": row["prompt"].join(retrieval["around_example"])})
        turns.append({"role": "assistant", "content": row["answer"]})
    return [*turns, {"role": "user", "content": text.join(retrieval["around_input"])}]
