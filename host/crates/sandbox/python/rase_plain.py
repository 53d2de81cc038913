"""Plain data to and from JSON, as `wit/exec.wit` describes it."""

import json
import math
from collections.abc import Callable
from typing import Any, NoReturn

_LARGEST_INT = 2**63 - 1
_AS_IT_IS = {str, bool, type(None)}


class Keywords(dict[str, object]):
    """The keyword arguments of a call."""


def _pairs(mapping: dict[Any, Any]) -> list[list[object]]:
    return [[_tagged(key), _tagged(value)] for key, value in mapping.items()]


def _items(values: Any) -> list[object]:
    items = list(values)
    types = set(map(type, items))
    # Long lists are nearly always flat, and those need no loop in Python.
    if types <= _AS_IT_IS or (types == {int} and max(map(abs, items)) <= _LARGEST_INT):
        return items
    return [_tagged(item) for item in items]


def _refuse_nan(_: object = None) -> NoReturn:
    raise ValueError("NaN is not plain data")


def _tagged(value: object) -> object:
    """A subclass crosses as its base, without its methods."""
    if value is None or isinstance(value, (str, bool)):
        return value
    if isinstance(value, int):
        return value if abs(value) <= _LARGEST_INT else {"int": hex(value)}
    if isinstance(value, float):
        if math.isnan(value):
            _refuse_nan()
        return value if math.isfinite(value) else {"float": repr(value)}
    if isinstance(value, list):
        return _items(value)
    for kind in (tuple, set, frozenset):
        if isinstance(value, kind):
            return {kind.__name__: _items(value)}
    if isinstance(value, dict):
        return {"keywords" if isinstance(value, Keywords) else "dict": _pairs(value)}
    if isinstance(value, (bytes, bytearray)):
        return {"bytes": value.hex()}
    if isinstance(value, complex):
        return {"complex": _items((value.real, value.imag))}
    raise TypeError(f"a value of type {type(value).__name__} is not plain data")


_BUILDERS: dict[str, Callable[[Any], object]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "keywords": Keywords,
    "int": lambda digits: int(digits, 16),
    "float": {"inf": math.inf, "-inf": -math.inf}.__getitem__,
    "bytes": bytes.fromhex,
    "complex": lambda parts: complex(parts[0] + 0.0, parts[1] + 0.0),
}


def _untagged(pairs: list[tuple[str, Any]]) -> object:
    [(tag, content)] = pairs
    return _BUILDERS[tag](content)


_write = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
decode = json.JSONDecoder(object_pairs_hook=_untagged, parse_constant=_refuse_nan).decode


def encode(value: object) -> str:
    return _write(_tagged(value))
