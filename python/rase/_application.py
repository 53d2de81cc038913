"""Runs the caller's `app` and `metric` for the host's requests."""

import asyncio
import contextvars
import inspect
import threading
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, SupportsFloat

from ._values import plain

App = Callable[[dict[str, str], Any], Any]
Metric = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Output:
    """What `app` may return in place of a bare value. `metric` is given only the `value`."""

    value: Any
    trace: Any = None
    """What each stage did, for the improver to read. Where it maps a prompt's name to a dict with
    `input` and `output`, that stage's successes can become examples in its prompt."""
    tokens: int | None = None
    """The tokens that the application's own model calls used."""


@dataclass(frozen=True)
class Score:
    """What `metric` may return in place of a bare number."""

    value: float
    """From 0 to 1."""
    feedback: str | None = None
    """What was wrong. The improver reads it, for training rows only."""


class Application:
    """Answers requests, each in a thread of its own. The host limits how many are open."""

    def __init__(
        self, app: App | None, metric: Metric | None, original_row: Callable[[Any], Any]
    ) -> None:
        self._app, self._metric, self._original_row = app, metric, original_row
        self._context = contextvars.copy_context()
        # The caller's thread is blocked, and in a notebook already has a running loop.
        self._loop = asyncio.new_event_loop()
        self._loop_thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._loop_thread.start()
        self._threads: list[threading.Thread] = []
        self.first_error: BaseException | None = None

    def start(self, request: dict[str, Any], done: Callable[[dict[str, Any] | None], None]) -> None:
        """Calls `done` with the reply, or with None if the caller's code was interrupted."""

        def work() -> None:
            try:
                done({"id": request["id"], **self._context.copy().run(self._answer, request)})
            except KeyboardInterrupt:
                done(None)

        self._threads = [thread for thread in self._threads if thread.is_alive()]
        self._threads.append(threading.Thread(target=work, daemon=True))
        self._threads[-1].start()

    def is_busy(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)

    def wait(self) -> None:
        for thread in self._threads:
            thread.join()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._loop_thread.join(timeout=1)
        if not self._loop.is_running():
            self._loop.close()

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        reply: dict[str, Any] = {}
        try:
            row, value = self._original_row(request["row"]), request.get("output")
            if self._app:
                returned = self._call(self._app, request["prompts"], row)
                output = returned if isinstance(returned, Output) else Output(returned)
                value, tokens = output.value, output.tokens and max(int(output.tokens), 0)
                # In the protocol, a reply with no output says that the application failed.
                shown = "" if plain(value) is None else plain(value)
                reply = {"output": shown, "trace": plain(output.trace), "tokens": tokens}
            if self._metric:
                reply |= _score_fields(self._call(self._metric, row, value))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.first_error = self.first_error or error
            reply["error"] = _traceback_of(error)
        return reply

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        returned = function(*arguments)
        if not inspect.isawaitable(returned):
            return returned
        value, error = asyncio.run_coroutine_threadsafe(_settled(returned), self._loop).result()
        if error:
            raise error
        return value


async def _settled(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    """Catches what would otherwise stop the event loop, such as `SystemExit`."""
    try:
        return await awaitable, None
    except BaseException as error:
        return None, error


def _score_fields(returned: Any) -> dict[str, Any]:
    # This also reads a dict, and a DSPy `Prediction`, with `score` and `feedback`.
    fields = plain(returned)
    if isinstance(returned, Score):
        fields["score"] = fields["value"]
    elif not isinstance(fields, dict):
        fields = {"score": float(returned) if isinstance(returned, SupportsFloat) else None}
    score, feedback = fields.get("score"), fields.get("feedback")
    if not isinstance(score, (int, float)) or not 0 <= score <= 1:
        raise ValueError(f"`metric` must return a number from 0 to 1, or a Score, not {returned!r}")
    return {"score": float(score), "feedback": None if feedback is None else str(feedback)}


def _traceback_of(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
    return "".join(report.format())
