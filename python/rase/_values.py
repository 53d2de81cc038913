"""Turns the caller's objects into JSON."""

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any


def plain(value: Any) -> Any:
    """The nearest JSON value. An object with no such form becomes its `str`."""
    if value is None or isinstance(value, (bool, int)):
        return value
    if isinstance(value, str):
        # A lone surrogate is not UTF-8.
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return sorted((plain(item) for item in value), key=str)
    if isinstance(value, Mapping) or callable(getattr(value, "items", None)):
        return {plain(str(key)): plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return {own.name: plain(getattr(value, own.name)) for own in dataclasses.fields(value)}
    # These are the methods of NumPy's values and of Pydantic's models.
    for method in ("tolist", "model_dump"):
        if callable(getattr(value, method, None)):
            return plain(getattr(value, method)())
    return plain(str(value))


def line(value: Any) -> str:
    return json.dumps(plain(value), ensure_ascii=False) + "\n"
