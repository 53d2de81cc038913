"""Runs one command of `rase-host`, and speaks its JSON Lines protocol."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from . import _binary
from ._application import Application
from ._errors import Error, InputError, Interrupted
from ._progress import Progress
from ._values import line

_BAD_INPUT, _INTERRUPTED = 2, 130
# Once its input is closed, the host has this long to record the replies that it was sent.
_SECONDS_TO_RECORD = 1


def error_for(status: int, message: str, folder: Path | None = None) -> BaseException:
    if status == _INTERRUPTED:
        return Interrupted(folder)
    message = message.strip().removeprefix("error: ").partition("\n\nUsage:")[0]
    message = message.partition("\n\nFor more information")[0]
    kind = InputError if status == _BAD_INPUT else Error
    return kind(message or f"rase-host ended with status {status}", folder)


class HostProcess:
    def __init__(
        self, arguments: list[str], application: Application | None, progress: Progress
    ) -> None:
        self._application, self._progress = application, progress
        self._process = subprocess.Popen(
            [_binary.find(), *arguments, "--jsonl"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            # An application's host reads its input for replies. Any other stops when that closes.
            env=None if application else {**os.environ, "RASE_STOP_WITH_PARENT": "1"},
            # Ctrl-C must reach only this process, which lets the running trials finish first.
            start_new_session=True,
        )
        self._events: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._input_lock = threading.Lock()
        self._folder: Path | None = None
        self._resumable_folder: Path | None = None
        self._open_streams = 2
        self._early_stderr: list[str] | None = []
        self._error = ""
        self._result: dict[str, Any] | None = None
        for stream, is_events in ((self._process.stdout, True), (self._process.stderr, False)):
            threading.Thread(target=self._read, args=(stream, is_events), daemon=True).start()

    def result(self, reword: Callable[[str], str] = str) -> dict[str, Any]:
        """Serves the command to its end, and returns its `result` event. An error's message
        passes through `reword`."""
        try:
            while self._open_streams:
                self._handle(self._events.get())
        except KeyboardInterrupt:
            self._finish_trials()
            raise Interrupted(self._folder) from None
        finally:
            self._progress.close()
            self._stop()
        if self._process.returncode == 0 and self._result:
            return self._result
        message = self._error or "\n".join(self._early_stderr or [])
        error = error_for(self._process.returncode, reword(message), self._resumable_folder)
        if self._application and isinstance(error, InputError):
            raise error from self._application.first_error
        raise error

    def _read(self, stream: IO[str], is_events: bool) -> None:
        try:
            for text in stream:
                self._events.put(
                    json.loads(text) if is_events else {"type": "stderr", "text": text}
                )
        finally:
            stream.close()
            self._events.put({"type": "closed"})

    def _handle(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "closed"}:
                self._open_streams -= 1
            case {"type": "interrupted"}:
                raise KeyboardInterrupt
            # Before any event, only a refusal of the flags goes there, and that is raised.
            case {"type": "stderr"} if self._early_stderr is not None:
                self._early_stderr.append(event["text"].rstrip())
            case {"type": "stderr"}:
                self._progress.write(event["text"].rstrip())
            case {"type": "trial" | "score"} if self._application:
                self._application.start(event, self._reply)
            case {"type": "result"}:
                self._result = event
            case {"type": "message", "kind": "error"}:
                self._error = event["text"]
            case {"type": "stopped"}:
                self._resumable_folder = Path(event["folder"]).absolute()
            case {"type": "started"}:
                self._folder = Path(event["folder"]).absolute()
                for text in self._early_stderr or []:
                    self._progress.write(text)
                self._early_stderr = None
                self._progress.show(event)
            case _:
                self._progress.show(event)

    def _reply(self, reply: dict[str, Any] | None) -> None:
        if reply is None:
            self._events.put({"type": "interrupted"})
            return
        # If the host has ended, its own error says why.
        with self._input_lock, contextlib.suppress(OSError, ValueError):
            assert self._process.stdin
            self._process.stdin.write(line(reply))
            self._process.stdin.flush()

    def _finish_trials(self) -> None:
        if self._application and self._application.is_busy():
            self._progress.write(
                "Waiting for the trials that are running. Ctrl-C again drops them."
            )
            with contextlib.suppress(KeyboardInterrupt):
                self._application.wait()

    def _stop(self) -> None:
        process = self._process
        with self._input_lock, contextlib.suppress(OSError):
            assert process.stdin
            process.stdin.close()
        try:
            process.wait(_SECONDS_TO_RECORD)
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGINT)
            process.wait()
