"""The bridge from the classes in an author's `task.py` to the `task` world of `wit/plugin.wit`."""

import ast
import base64
import contextlib
import pickle
import random
from collections.abc import Iterator
from typing import Any

import rase_bridge
import rase_sdk
from rase_bridge import check_returned, text
from wit_world.exports import catalog, generator, self_check
from wit_world.imports import types

_PICKLED = "pickle:"
_LEVELS: tuple[rase_sdk.Level, ...] = ("easy", "medium", "hard")
_TASKS: list[rase_sdk.Task[Any]] = rase_bridge.find("task", rase_sdk.Task)


@contextlib.contextmanager
def using_task(id: str) -> Iterator[rase_sdk.Task[Any]]:
    with rase_bridge.reporting():
        yield next(task for task in _TASKS if task.id == id)


def write_key(key: object) -> str:
    """As a literal where it can be, so that a person can read it in a journal."""
    with contextlib.suppress(ValueError, SyntaxError):
        if ast.literal_eval(repr(key)) == key:
            return repr(key)
    return _PICKLED + base64.b64encode(pickle.dumps(key)).decode()


def read_key(written: str) -> Any:
    if written.startswith(_PICKLED):
        return pickle.loads(base64.b64decode(written.removeprefix(_PICKLED)))
    return ast.literal_eval(written)


def _read_instance(instance: types.Instance) -> rase_sdk.Instance[Any]:
    key = read_key(instance.key)
    return rase_sdk.Instance(instance.prompt, key, instance.group, instance.variant)


def _optional_text(value: object, what: str) -> str | None:
    return None if value is None else text(value, what)


def write_verdict(task: rase_sdk.Task[Any], verdict: rase_sdk.Verdict) -> types.Verdict:
    parts = dict(verdict.dimensions)
    if len(task.dimensions) == 1:
        parts.setdefault(task.dimensions[0], verdict.score)
    return types.Verdict(
        score=float(verdict.score),
        success=bool(verdict.success),
        well_formed=bool(verdict.well_formed),
        dimensions=[types.Dimension(str(name), float(x)) for name, x in parts.items()],
        feedback=text(verdict.feedback, "feedback"),
        expected=_optional_text(verdict.expected, "`expected`"),
        raw=None if verdict.raw is None else float(verdict.raw),
    )


def _describe(task: rase_sdk.Task[Any]) -> catalog.TaskInfo:
    return catalog.TaskInfo(
        id=text(task.id, "`id`"),
        version=str(task.version),
        category=text(task.category, "`category`"),
        summary=rase_bridge.summary(task),
        kind=catalog.ArtifactKind.PROGRAM if task.baseline else catalog.ArtifactKind.SKILL,
        origin=catalog.Origin.ROWS if task.reads_rows else catalog.Origin.GENERATED,
        optional=bool(task.optional or task.reads_rows),
        dimensions=[text(name, "a dimension") for name in task.dimensions],
        max_reply_tokens=int(task.max_reply_tokens),
        baseline=_optional_text(task.baseline, "`baseline`"),
        anchors=[catalog.Anchor(a.name, float(a.raw), float(a.score)) for a in task.anchors],
    )


_DESCRIPTIONS = [_describe(task) for task in _TASKS]


class Catalog:
    def describe(self) -> list[catalog.TaskInfo]:
        return _DESCRIPTIONS


class Generator:
    def generate(
        self, id: str, config: list[types.Field], given: generator.Source
    ) -> types.Instance:
        if isinstance(given, generator.Source_Row):
            source = rase_sdk.Source(row={cell.name: cell.value for cell in reversed(given.value)})
        else:
            source = rase_sdk.Source(given.value.seed, _LEVELS[given.value.level.value])
            random.seed(given.value.seed)
        with using_task(id) as task:
            made = task.prompt(source)
            check_returned(made, rase_sdk.Instance, "prompt")
            return types.Instance(
                text(made.prompt, "a prompt"),
                write_key(made.key),
                _optional_text(made.group, "a group"),
                _optional_text(made.variant, "a variant"),
            )


class Evaluator:
    def evaluate(
        self, id: str, config: list[types.Field], instance: types.Instance, answer: str
    ) -> types.Verdict:
        with using_task(id) as task:
            verdict = task.evaluate(_read_instance(instance), answer)
            check_returned(verdict, rase_sdk.Verdict, "evaluate")
            return write_verdict(task, verdict)


class SelfCheck:
    def sample_answers(
        self, id: str, config: list[types.Field], instance: types.Instance
    ) -> self_check.Samples:
        with using_task(id) as task:
            own = _read_instance(instance)
            return self_check.Samples(
                good=[text(answer, "an answer") for answer in task.right_answers(own)],
                bad=[text(answer, "an answer") for answer in task.wrong_answers(own)],
            )


rase_bridge.settle()
