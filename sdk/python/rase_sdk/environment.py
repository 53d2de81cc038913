"""A task on which the model acts over several turns. Its tools are methods, marked with `@tool`.

The host drives the turns, so an environment never calls a model.
"""

import copy
import inspect
import json
import typing
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeVar

from rase_sdk import Instance, Task, Verdict

__all__ = ["Action", "Call", "Done", "Environment", "Tool", "tool"]

State = TypeVar("State")
Method = TypeVar("Method", bound=Callable[..., str])

_JSON_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
}


class Done(str):
    """An observation that ends the episode."""


@dataclass(init=False)
class Call:
    name: str
    arguments: dict[str, Any]

    def __init__(self, name: str, /, **arguments: object) -> None:
        self.name, self.arguments = name, arguments


Action = Call | str
"""A tool call, or a reply with no call in it."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """The JSON Schema of the object that holds a call's arguments."""


def tool(method: Method) -> Method:
    """Offers a method to the model, described by its docstring and its type annotations.

    The method takes the state, which it may change, and then the call's arguments. It returns what
    the model is told.
    """
    vars(method)["is_tool"] = True
    return method


def _schema(annotation: Any) -> dict[str, Any]:
    kind, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if kind is Literal:
        return {**_schema(type(arguments[0])), "enum": list(arguments)}
    if kind not in _JSON_TYPES:
        raise TypeError(f"a tool takes str, int, float, bool, list, dict or Literal, not {kind}")
    items = {"items": _schema(arguments[0]) if arguments else {}} if kind is list else {}
    return {"type": _JSON_TYPES[kind], **items}


def _describe(name: str, method: Callable[..., str]) -> Tool:
    _, *parameters = inspect.signature(method, eval_str=True).parameters.values()
    schema = {
        "type": "object",
        "properties": {
            each.name: _schema(str if each.annotation is each.empty else each.annotation)
            for each in parameters
        },
        "required": [each.name for each in parameters if each.default is each.empty],
    }
    return Tool(name, inspect.getdoc(method) or "", schema)


def _script(actions: Sequence[Action]) -> str:
    return json.dumps(
        [{"call": vars(a)} if isinstance(a, Call) else {"message": a} for a in actions]
    )


class Environment(Task[State]):
    """A generator of episodes, their rules and their evaluator.

    `prompt` gives the first message, with the first state as its key. The host makes every call in
    a fresh sandbox, so all that an episode must remember is in its state. That is an object that
    can be changed in place, such as a dict or a dataclass.
    """

    max_turns: ClassVar[int] = 8
    """From 1 to 50."""

    @abstractmethod
    def verdict(self, state: State) -> Verdict:
        """Scores the state in which an episode ended, or ran out of turns."""

    @abstractmethod
    def oracle(self, start: State) -> Sequence[Action]:
        """Actions that score 1, for `plugin check` and `--dry-run`. No improver sees them."""

    def mistakes(self, start: State) -> Sequence[Sequence[Action]]:
        """Plausible attempts that do not succeed."""
        return []

    def message(self, state: State, text: str) -> str:
        """Answers a reply that has no call in it."""
        return "Nothing happens. Call a tool."

    def tools(self, start: State) -> Sequence[Tool]:
        members = {name: it for base in type(self).__mro__[::-1] for name, it in vars(base).items()}
        marked = [name for name, member in members.items() if getattr(member, "is_tool", False)]
        return [_describe(name, getattr(self, name)) for name in marked]

    def step(self, state: State, action: Action) -> str:
        """The host has checked a call's name and arguments against `tools`."""
        if not isinstance(action, Call):
            return self.message(state, action)
        method: Callable[..., str] = getattr(self, action.name)
        return method(state, **action.arguments)

    def play(self, start: State, actions: Sequence[Action]) -> Verdict:
        """Plays `actions` natively, for tests. Unlike the host, it checks no arguments."""
        state = copy.deepcopy(start)
        for action in actions[: self.max_turns]:
            if isinstance(self.step(state, action), Done):
                break
        return self.verdict(state)

    def evaluate(self, instance: Instance[State], answer: str) -> Verdict:
        raise TypeError("this task is an environment, which needs a later rase-host")

    def right_answers(self, instance: Instance[State]) -> Sequence[str]:
        return [_script(self.oracle(instance.key))]

    def wrong_answers(self, instance: Instance[State]) -> Sequence[str]:
        return [_script(actions) for actions in self.mistakes(instance.key)]
