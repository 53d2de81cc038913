"""Runs on both sides of an evaluator's relay: beside the program, and in the evaluator.

Only plain data crosses. An array goes as a marked list, and the other side makes a new one of it.
The names are unusual because they share the program's namespace.
"""


def _rase_pack(value: object) -> object:
    import sys

    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray):
        return ("__array__", value.tolist())
    if isinstance(value, dict):
        return {key: _rase_pack(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_rase_pack(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _rase_unpack(value: object) -> object:
    import sys

    match value:
        case tuple(("__array__", items)):
            return sys.modules["numpy"].array(items)
        case dict():
            return {key: _rase_unpack(item) for key, item in value.items()}
        case list() | tuple():
            return type(value)(_rase_unpack(item) for item in value)
    return value


def _rase_describe(name: str) -> object:
    if name not in globals():
        return ("absent",)
    value = globals()[name]
    return ("function",) if callable(value) else ("value", _rase_pack(value))


def _rase_call(name: str, arguments: tuple[object, ...], keywords: dict[str, object]) -> object:
    given = [_rase_unpack(value) for value in arguments]
    named = {key: _rase_unpack(value) for key, value in keywords.items()}
    return _rase_pack(globals()[name](*given, **named))
