"""Shows a run's plan, and then a progress bar in a terminal or a notebook."""

import sys
from typing import Any

from tqdm.auto import tqdm


class Progress:
    """`verbose` is True for every line, False for only the notices, and None for the plan too."""

    def __init__(self, verbose: bool | None) -> None:
        self._verbose = verbose
        self._has_started = False
        self._bar: Any = None

    def show(self, event: dict[str, Any]) -> None:
        if event["type"] == "started":
            self._has_started = True
        elif event["type"] == "progress":
            self._advance(event)
        elif event["type"] == "message":
            is_plan = self._verbose is None and not self._has_started
            if event["kind"] == "notice" or self._verbose or is_plan:
                self.write(event["text"])

    def write(self, text: str) -> None:
        tqdm.write(text, file=sys.stderr)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _advance(self, event: dict[str, Any]) -> None:
        if self._bar is None:
            is_seen = sys.stderr.isatty() or "ipykernel" in sys.modules
            is_hidden = self._verbose is False or not is_seen
            self._bar = tqdm(
                total=event["expected_calls"],
                initial=event["calls"],
                unit="call",
                leave=False,
                disable=is_hidden,
            )
        self._bar.total = event["expected_calls"]
        self._bar.set_description(f"Generation {event['generation']}", refresh=False)
        self._bar.update(event["calls"] - self._bar.n)
