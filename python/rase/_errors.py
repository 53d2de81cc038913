"""Why a call gave no result."""

from pathlib import Path


def _with_remedy(message: str, folder: Path | None) -> str:
    remedy = f"\nNo work is lost. To go on, repeat the call with resume={str(folder)!r}"
    return message + remedy if folder else message


class Error(Exception):
    """The work failed. If it can be resumed, `folder` is the value for `resume=`."""

    def __init__(self, message: str, folder: Path | None = None) -> None:
        super().__init__(_with_remedy(message, folder))
        self.folder = folder


class InputError(Error, ValueError):
    """An argument, a file, or the caller's own code must change before the work can succeed."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the work. If it had begun, `folder` is the value for `resume=`."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(_with_remedy("interrupted", folder))
        self.folder = folder
