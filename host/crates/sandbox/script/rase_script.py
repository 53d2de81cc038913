"""Runs a task's source in the Python runtime, through the bridge that a built task uses.

The bridge is written for the bindings of the `task` world. This module stands in for those
bindings, and passes their records to and from the host as JSON.
"""

import importlib.machinery
import json
import linecache
import marshal
import sys
import traceback
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

import wit_world.exports
import wit_world.imports
from componentize_py_types import Err
from wit_world.imports import relay

_AUTHORS_FILE = "task.py"
_LEVELS = ["Easy", "Medium", "Hard"]


class _Modules:
    """Imports modules from their compiled code."""

    def __init__(self, codes: dict[str, bytes]) -> None:
        self._codes = codes

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name not in self._codes:
            return None
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader, is_package=name == "rase_sdk")

    def create_module(self, _: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        code = marshal.loads(self._codes[module.__name__])
        module.__file__ = code.co_filename
        exec(code, vars(module))


def _record(*names: str) -> Callable[..., SimpleNamespace]:
    """A constructor whose positional arguments have these names."""
    return lambda *values, **named: SimpleNamespace(
        **dict(zip(names, values, strict=False)), **named
    )


def _ask_host(operation: str, arguments: object) -> Any:
    response = relay.call_candidate(json.dumps({operation: arguments}, default=vars))
    return json.loads(response, object_hook=lambda fields: SimpleNamespace(**fields))


def _unwrap(result: Any) -> Any:
    if hasattr(result, "Err"):
        raise Err(result.Err)
    return result.Ok


class _Program:
    def __init__(self, fuel: int | None) -> None:
        self._handle = _ask_host("new", fuel)

    def __del__(self) -> None:
        _ask_host("drop", self._handle)

    def load(self, source: str) -> Any:
        return self._outcome("load", source)

    def call(self, function: str, arguments: str) -> Any:
        return self._outcome("call", function, arguments)

    def test(self, source: str, function: str) -> Any:
        return self._outcome("test", source, function)

    def _outcome(self, operation: str, *arguments: str) -> Any:
        outcome = _ask_host(operation, [self._handle, *arguments])
        failure = getattr(outcome.value, "Err", None)
        outcome.value = Err(failure) if failure else SimpleNamespace(value=outcome.value.Ok)
        return outcome


class _Row(SimpleNamespace):
    pass


class _Call(SimpleNamespace):
    pass


def _install_bindings() -> None:
    namespace = SimpleNamespace
    vars(wit_world.imports).update(
        types=namespace(
            Field=namespace,
            Instance=_record("prompt", "key", "group", "variant"),
            Dimension=_record("name", "score"),
            Verdict=namespace,
        ),
        log=namespace(
            Severity=namespace(INFO=0, WARNING=1),
            write=lambda _, line: print(line, file=sys.stderr),
        ),
        exec=namespace(Program=_Program),
        judge=namespace(
            Submission=_record("purpose", "facts", "original", "reference", "text"),
            assess=lambda submission: _unwrap(_ask_host("assess", submission)),
        ),
        probe=namespace(
            Request=_record("system", "user", "max_reply_tokens", "simulated_reply"),
            send=lambda requests: _unwrap(_ask_host("send", requests)),
        ),
    )
    vars(wit_world.exports).update(
        catalog=namespace(
            TaskInfo=namespace,
            Anchor=_record("name", "raw", "score"),
            ArtifactKind=namespace(SKILL="Skill", PROGRAM="Program"),
            Origin=namespace(GENERATED="Generated", ROWS="Rows"),
        ),
        generator=namespace(Source=namespace, Source_Row=_Row),
        self_check=namespace(Samples=namespace),
        environment=namespace(
            Tool=namespace,
            Opening=namespace,
            Transition=namespace,
            Action=namespace,
            Action_Call=_Call,
        ),
    )
    # The runtime has the standard library already.
    vars(sys.modules["rase_stdlib"]).update(preload=lambda: None)


def _source(given: dict[str, Any]) -> SimpleNamespace:
    if "Row" in given:
        return _Row(value=[SimpleNamespace(**cell) for cell in given["Row"]])
    level = SimpleNamespace(value=_LEVELS.index(given["Drawn"]["level"]))
    return SimpleNamespace(value=SimpleNamespace(seed=given["Drawn"]["seed"], level=level))


def _action(given: dict[str, Any]) -> SimpleNamespace:
    if "Call" in given:
        return _Call(value=SimpleNamespace(**given["Call"]))
    return SimpleNamespace(value=given["Message"])


def _environments() -> Any:
    return importlib.import_module("rase_environment").Environment()


def _describe(bridge: ModuleType) -> object:
    tasks = bridge.Catalog().describe()
    imports = [name for name in ("exec", "judge", "probe") if f"rase_sdk.{name}" in sys.modules]
    turns = {task.id: _environments().max_turns(task.id) for task in tasks}
    max_turns = {id: count for id, count in turns.items() if count is not None}
    return {"tasks": tasks, "imports": imports, "max_turns": max_turns}


def _perform(bridge: ModuleType, request: dict[str, Any]) -> object:
    task, instance = request["id"], SimpleNamespace(**request.get("instance", {}))
    match request["call"]:
        case "generate":
            return bridge.Generator().generate(task, [], _source(request["source"]))
        case "evaluate":
            return bridge.Evaluator().evaluate(task, [], instance, request["answer"])
        case "samples":
            return bridge.SelfCheck().sample_answers(task, [], instance)
        case "start":
            return _environments().start(task, instance)
        case "step":
            return _environments().step(task, request["state"], _action(request["action"]))
        case "finish":
            return _environments().finish(task, request["state"])
    return _describe(bridge)


def _describe_failed_import(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename == _AUTHORS_FILE]
    return "".join(report.format()).rstrip()


def main(codes: dict[str, bytes], text: str) -> str:
    request = json.loads(text)
    _install_bindings()
    lines = request["source_text"].splitlines(keepends=True)
    linecache.cache[_AUTHORS_FILE] = (0, None, lines, _AUTHORS_FILE)
    finder: Any = _Modules(codes)
    sys.meta_path.insert(0, finder)
    try:
        bridge = importlib.import_module("rase_task")
    except (Exception, SystemExit) as error:
        return json.dumps({"Err": _describe_failed_import(error)})
    try:
        return json.dumps({"Ok": _perform(bridge, request)}, default=vars)
    except Err as error:
        return json.dumps({"Err": error.value})
