"""Runs a user's `evaluate(program_path)`, with the program in an interpreter of its own.

The module `candidate` stands in for the program, and so does the file at `program_path`.
"""

import inspect
import json
import linecache
import math
import numbers
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import rase_plain
from wit_world.imports import relay

_FILE = "evaluator.py"
_PROGRAM_PATH = "/program.py"
_STAND_IN = "from candidate import __getattr__\n"


class CandidateError(Exception):
    """The program raised an exception or met a limit."""


@dataclass
class EvaluationResult:
    metrics: dict[str, object]
    artifacts: dict[str, object] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, metrics: dict[str, object]) -> "EvaluationResult":
        return cls(metrics)


def _ask_host(operation: str, arguments: object) -> Any:
    return json.loads(relay.call_candidate(json.dumps({operation: arguments})))


class _Candidate:
    def __init__(self, source: str, proxy: str) -> None:
        self.failure: str | None = None
        self._sources = [source, proxy]
        self._handle: int | None = None
        self._load_failure: CandidateError | None = None
        self._proxy: dict[str, Any] = {}
        exec(proxy, self._proxy)

    def get(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        match self._call("_rase_describe", name):
            case ("value", value):
                return value
            case ("function",):
                return self._function(name)
        raise AttributeError(f"the program does not define {name}")

    def _function(self, name: str) -> Callable[..., object]:
        return lambda *arguments, **keywords: self._call("_rase_call", name, arguments, keywords)

    def _call(self, function: str, *arguments: object) -> Any:
        self._load()
        text = rase_plain.encode([self._proxy["_rase_pack"](value) for value in arguments])
        returned = self._perform("call", function, text)
        try:
            return self._proxy["_rase_unpack"](rase_plain.decode(returned))
        except Exception:
            raise self._failed("it returned something that is not plain data") from None

    def _load(self) -> None:
        if self._handle is None:
            self._handle = _ask_host("new", None)
            try:
                self._perform("load", self._sources[0])
                self._perform("load", f"exec(compile({self._sources[1]!r}, '<relay>', 'exec'))")
            except CandidateError as error:
                self._load_failure = error
        if self._load_failure:
            raise self._load_failure

    def _perform(self, operation: str, *arguments: str) -> Any:
        value = _ask_host(operation, [self._handle, *arguments])["value"]
        if "Err" in value:
            lines = value["Err"]["message"].splitlines()
            raise self._failed("\n".join(line for line in lines if '"<relay>"' not in line))
        return value["Ok"]

    def _failed(self, message: str) -> CandidateError:
        self.failure = self.failure or message
        return CandidateError(message)


def _add_module(name: str, **members: object) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members)
    return module


def _load_evaluator(source: str, **candidate: object) -> ModuleType:
    _add_module("candidate", CandidateError=CandidateError, **candidate)
    _add_module("openevolve", __path__=[])
    _add_module("openevolve.evaluation_result", EvaluationResult=EvaluationResult)
    linecache.cache[_FILE] = (len(source), None, source.splitlines(keepends=True), _FILE)
    module = _add_module("evaluator", __file__=f"/{_FILE}")
    exec(compile(source, _FILE, "exec", dont_inherit=True), vars(module))
    return module


def _describe_error(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename == _FILE]
    return "".join(report.format(chain=False)).rstrip()


def describe(source: str) -> str:
    """Returns the evaluator's docstring, or why it cannot be loaded."""

    def get(name: str) -> Callable[..., None]:
        if name.startswith("__"):
            raise AttributeError(name)
        return lambda *_, **__: None

    try:
        module = _load_evaluator(source, __getattr__=get, __source__="")
        inspect.signature(module.evaluate).bind(_PROGRAM_PATH)
    except (Exception, SystemExit) as error:
        return json.dumps({"Err": _describe_error(error)})
    return json.dumps({"Ok": inspect.cleandoc(module.__doc__ or "")})


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _read(result: Any) -> dict[str, object]:
    fields = getattr(result, "metrics", result)
    if not isinstance(fields, dict):
        fields = {"combined_score": fields}
    metrics = {str(name): float(value) for name, value in fields.items() if _is_number(value)}
    # A value that is missing or not finite must not let the other metrics stand in for it.
    if "combined_score" in fields:
        value = metrics.get("combined_score", math.nan)
    else:
        value = sum(metrics.values()) / len(metrics) if metrics else math.nan
    finite = {name: number for name, number in metrics.items() if math.isfinite(number)}
    others = {**fields, **getattr(result, "artifacts", {})}
    notes = [f"{name}: {note}" for name, note in others.items() if str(name) not in finite]
    if not math.isfinite(value):
        return {"value": None, "metrics": [], "notes": [*notes, "It got no finite value."]}
    return {"value": value, "metrics": list(finite.items()), "notes": notes}


def evaluate(source: str, program: str, proxy: str) -> str:
    candidate = _Candidate(program, proxy)
    with open(_PROGRAM_PATH, "w") as file:
        file.write(_STAND_IN)
    report: dict[str, object] = {"value": None, "metrics": [], "notes": []}
    try:
        module = _load_evaluator(source, __getattr__=candidate.get, __source__=program)
        report = _read(module.evaluate(_PROGRAM_PATH))
    except CandidateError:
        pass
    except (Exception, SystemExit) as error:
        report["notes"] = [f"The evaluator refused it:\n{_describe_error(error)}"]
    # The program's own text may hold lone surrogates, which the host's strings cannot.
    text = json.dumps({**report, "failure": candidate.failure}, ensure_ascii=False)
    return text.encode(errors="replace").decode()
