"""Turns a call's arguments into flags, and into the files that those name."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._errors import InputError
from ._values import line, plain_row

StrPath = str | os.PathLike[str]
Prompts = Mapping[str, str] | StrPath

_ROW_OPTIONS = {
    "data": "data",
    "held_out_data": "held-out-data",
    "val_data": "held-out-data",
    "sealed_data": "sealed-data",
    "test_data": "sealed-data",
}
_LOOKS_LIKE_A_FILE = re.compile(r"\S+\.(md|txt|json|py)")


def flags_of(options: Mapping[str, Any]) -> list[str]:
    """A list repeats its flag, True is a switch, and None and False are left out."""
    flags = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, (list, tuple)) else [given]:
            if value is True:
                flags.append(flag)
            elif value is not None and value is not False:
                flags.append(
                    f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}"
                )
    return flags


class Inputs:
    """Writes into `folder` what the caller gave as objects."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files = 0
        self._rows: dict[str, Any] = {}

    def with_row_files(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Returns `options` with a file in place of each set of rows."""
        return {
            _ROW_OPTIONS.get(name, name): self._rows_file(name, value)
            if name in _ROW_OPTIONS
            else value
            for name, value in options.items()
        }

    def original_row(self, row: Any) -> Any:
        """The caller's own object for a row that the host sends, with values that JSON lacks."""
        original = self._rows.get(_key(row), row)
        # A trial that changes its row must not change the later trials.
        return dict(original) if type(original) is dict else original

    def reword(self, message: str) -> str:
        """Puts the call's own arguments in the place of the flags and files that the host names."""
        head, first_error, traceback = message.partition("The first error was:")
        file = re.escape(str(self._folder)) + r"/\d+/(\w+)\.\w+"
        head = re.sub(file, r"`\1`", re.sub(file + ", line", r"`\1`, row", head))
        head = re.sub(
            r"(?<![\w/-])--([a-z][a-z-]*)", lambda flag: flag[1].replace("-", "_") + "=", head
        )
        return head + first_error + traceback

    def prompts_file(self, prompts: Prompts) -> StrPath:
        if isinstance(prompts, (str, os.PathLike)):
            if not os.path.exists(prompts):
                raise InputError(
                    "`prompts` names no file or folder. "
                    'Give the texts by name, as in {"answer": "Be brief."}'
                )
            return prompts
        return self._write("prompts.json", json.dumps(dict(prompts)))

    def skill_file(self, skill: StrPath) -> StrPath:
        """A str is the skill's text, unless it is the name of a file."""
        if isinstance(skill, str) and not (
            os.path.exists(skill) or _LOOKS_LIKE_A_FILE.fullmatch(skill)
        ):
            return self._write("skill.txt", skill)
        return skill

    def _rows_file(self, name: str, data: Any) -> StrPath | None:
        if data is None or isinstance(data, (str, os.PathLike)):
            return data
        lines = []
        for number, row in enumerate(_rows_of(name, data), start=1):
            fields = plain_row(row, number)
            if not isinstance(fields, dict):
                raise InputError(f"row {number} of `{name}` is {type(row).__name__}. Give dicts")
            self._rows.setdefault(_key(fields), row)
            lines.append(line(fields))
        return self._write(f"{name}.jsonl", "".join(lines))

    def _write(self, name: str, text: str) -> Path:
        self._files += 1
        path = self._folder / str(self._files) / name
        path.parent.mkdir()
        path.write_text(text, encoding="utf-8")
        return path


def _key(row: Any) -> str:
    # The host sends an integer of over 64 bits as a float.
    as_sent = json.loads(json.dumps(row), parse_int=lambda n: float(n) if len(n) > 18 else int(n))
    return json.dumps(as_sent, sort_keys=True)


def _rows_of(name: str, data: Any) -> Iterable[Any]:
    # These are the methods of a Polars and of a pandas DataFrame.
    if hasattr(data, "to_dicts"):
        return list(data.to_dicts())
    if hasattr(data, "iterrows"):
        return list(data.to_dict("records"))
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise InputError(f"`{name}` must be a list of dicts, a DataFrame or a path")
    return data
