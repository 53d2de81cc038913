"""Turns the caller's objects into JSON."""

import dataclasses
import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def _printed(value: object) -> str:
    # An address would differ when the run is resumed, and means nothing to a model.
    return _ADDRESS.sub("", str(value))


def plain(value: Any, describe: Callable[[object], str] = _printed) -> Any:
    """The nearest JSON value. `describe` gives the text for an object with no such form."""

    def convert(value: Any) -> Any:
        if value is None or isinstance(value, (bool, int)):
            return value
        if isinstance(value, str):
            # A lone surrogate is not UTF-8.
            return value.encode(errors="backslashreplace").decode()
        if isinstance(value, float):
            return value if math.isfinite(value) else None
        if isinstance(value, (list, tuple)):
            return [convert(item) for item in value]
        if isinstance(value, (set, frozenset)):
            return sorted((convert(item) for item in value), key=str)
        if isinstance(value, Mapping) or callable(getattr(value, "items", None)):
            return {convert(str(key)): convert(item) for key, item in value.items()}
        if dataclasses.is_dataclass(value):
            names = [field.name for field in dataclasses.fields(value)]
            return {name: convert(getattr(value, name)) for name in names}
        # These are the methods of NumPy's values and of Pydantic's models.
        for method in ("tolist", "model_dump"):
            if callable(getattr(value, method, None)):
                return convert(getattr(value, method)())
        return convert(describe(value))

    return convert(value)


def plain_row(row: Any, number: int) -> Any:
    """Like `plain`. An object with no text of its own, such as an image, is named by its row, so
    that rows which differ only in such objects are not taken for repeats."""

    def describe(value: object) -> str:
        has_text = type(value).__str__ is not object.__str__
        return _printed(value) if has_text else f"<{type(value).__name__} of row {number}>"

    return plain(row, describe)


def line(value: Any) -> str:
    return json.dumps(plain(value), ensure_ascii=False) + "\n"
