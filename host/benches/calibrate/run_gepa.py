"""Runs the `gepa` package with its default settings, against a server with Ollama's API.

Usage: run_gepa.py ADDRESS ROWS BASELINE CALLS VALIDATION_ROWS SEED

It prints the best instructions. The task's and the reflection's calls both count towards CALLS.
GEPA stops only between iterations, so it may make a few more.
"""

import http.client
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gepa


class Model:
    def __init__(self, address: str, seed: int) -> None:
        self.connection = http.client.HTTPConnection(address)
        self.seed = seed
        self.calls = 0

    def answer(self, messages: Sequence[Any]) -> str:
        self.calls += 1
        request = {"messages": messages, "options": {"seed": self.seed * 100_000 + self.calls}}
        self.connection.request("POST", "/api/chat", json.dumps(request).encode())
        return str(json.load(self.connection.getresponse())["message"]["content"])

    def reflect(self, prompt: str) -> str:
        return self.answer([{"role": "user", "content": prompt}])


class Silent:
    def log(self, message: str) -> None:
        """Keeps GEPA's progress out of the result."""


def main() -> None:
    address, file, baseline = sys.argv[1:4]
    calls, validation_rows, seed = map(int, sys.argv[4:])
    rows = [
        {"input": row["input"], "answer": row["target"], "additional_context": {}}
        for row in map(json.loads, Path(file).read_text().splitlines())
    ]
    model = Model(address, seed)
    result = gepa.optimize(
        seed_candidate={"instructions": baseline},
        trainset=rows[validation_rows:],
        valset=rows[:validation_rows],
        task_lm=model.answer,
        reflection_lm=model.reflect,
        stop_callbacks=lambda _: model.calls >= calls,
        logger=Silent(),
        seed=seed,
    )
    print(result.best_candidate["instructions"])


if __name__ == "__main__":
    main()
