"""Runs the default runtime's Python in the scientific runtime, which is not a component.

That code is written for the bindings of the `runtime` world. This module stands in for them, and
exchanges their values with the host as JSON on a file descriptor.
"""

import enum
import gc
import io
import json
import os
import sys
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace
from typing import Any

_CHANNEL = 5
_LOAD_ORDER = ["rase_stdlib", "rase_heap", "rase_model", "rase_plain", "rase_runtime"]
# The wheel's own frames and this module's, which lie under the interpreter's.
_OWN_FRAMES = 4

# A program may replace these in their modules.
_read, _write = os.read, os.write
_encode = json.JSONEncoder(default=vars).encode
_decode = json.JSONDecoder(object_hook=lambda fields: SimpleNamespace(**fields)).decode
_interpreter: Any = None


class Err(Exception):
    def __init__(self, value: object) -> None:
        self.value = value

    def __class_getitem__(cls, _: object) -> type["Err"]:
        return cls


class Purpose(enum.Enum):
    MODULE = "Module"
    SCRIPT = "Script"
    TESTS = "Tests"


@dataclass
class Raised:
    kind: str
    traceback: str


@dataclass
class Message:
    speaker: str
    text: str


@dataclass
class Request:
    messages: list[Message]
    temperature: float | None
    max_reply_tokens: int | None


@dataclass
class Invalid:
    value: str


class Spent:
    pass


def _receive() -> Any:
    pieces = []
    while piece := _read(_CHANNEL, 1 << 16):
        pieces.append(piece)
    return _decode(b"".join(pieces).decode())


def _call_host(call: object) -> Any:
    _write(_CHANNEL, _encode(call).encode())
    return _receive()


def _call_candidate(arguments: str) -> Any:
    result = _call_host({"call_candidate": arguments})
    if hasattr(result, "Err"):
        raise Err(result.Err)
    return result.Ok


def _ask(requests: list[Request]) -> Any:
    match _call_host({"ask": requests}):
        case SimpleNamespace(Ok=replies):
            return replies
        case SimpleNamespace(Err=SimpleNamespace(Invalid=reason)):
            raise Err(Invalid(reason))
        case SimpleNamespace(Err="Spent"):
            raise Err(Spent())
    raise Err(None)


def _add_module(name: str, **members: object) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members)
    package, _, own_name = name.rpartition(".")
    if package:
        setattr(sys.modules[package], own_name, module)
    return module


def _install_bindings() -> None:
    _add_module("componentize_py_types", Err=Err)
    for package in ("wit_world", "wit_world.exports", "wit_world.imports"):
        _add_module(package, __path__=[])
    _add_module("wit_world.exports.interpreter", Purpose=Purpose, Raised=Raised)
    _add_module("wit_world.imports.relay", call_candidate=_call_candidate)
    _add_module(
        "wit_world.imports.model",
        Speaker=SimpleNamespace(SYSTEM="System", USER="User", ASSISTANT="Assistant"),
        Message=Message,
        Request=Request,
        Reply=SimpleNamespace,
        Refusal_Invalid=Invalid,
        Refusal_Spent=Spent,
        ask=_ask,
        calls_left=lambda: _call_host("calls_left"),
    )


def _unbuffer_output() -> None:
    """A program that meets a limit has no chance to flush."""
    for number, name, errors in ((1, "stdout", "strict"), (2, "stderr", "backslashreplace")):
        file = io.FileIO(number, "w", closefd=False)
        stream = io.TextIOWrapper(file, "utf-8", errors, write_through=True)
        vars(sys).update({name: stream, f"__{name}__": stream})


def start(sources: dict[str, str]) -> None:
    global _interpreter
    _install_bindings()
    _unbuffer_output()
    for name in _LOAD_ORDER:
        file = f"rase/{name}.py"
        exec(compile(sources[name], file, "exec"), vars(_add_module(name, __file__=file)))
    _interpreter = sys.modules["rase_runtime"].Interpreter()
    sys.setrecursionlimit(sys.getrecursionlimit() + _OWN_FRAMES)
    gc.freeze()
    _write(_CHANNEL, b"null")


def step() -> None:
    function, *arguments = _receive()
    if function == "stage_source":
        arguments[-1] = Purpose(arguments[-1])
    try:
        reply = {"Ok": getattr(_interpreter, function)(*arguments) or "null"}
    except Err as error:
        reply = {"Err": error.value}
    _write(_CHANNEL, _encode(reply).encode())
