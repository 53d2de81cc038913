"""The bridge from the environments in an author's `task.py` to `wit/environment.wit`."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import rase_sdk
from rase_bridge import check_returned, text
from rase_sdk import environment as sdk
from rase_task import (
    Catalog,
    Evaluator,
    Generator,
    SelfCheck,
    read_key,
    using_task,
    write_key,
    write_verdict,
)
from wit_world.exports import environment
from wit_world.imports import types

__all__ = ["Catalog", "Environment", "Evaluator", "Generator", "SelfCheck"]


@contextlib.contextmanager
def _using_environment(id: str) -> Iterator[sdk.Environment[Any]]:
    with using_task(id) as task:
        if not isinstance(task, sdk.Environment):
            raise TypeError(f"`{id}` is no environment")
        yield task


class Environment:
    def max_turns(self, id: str) -> int | None:
        with using_task(id) as task:
            return max(int(task.max_turns), 0) if isinstance(task, sdk.Environment) else None

    def start(self, id: str, instance: types.Instance) -> environment.Opening:
        with _using_environment(id) as task:
            tools = [
                environment.Tool(
                    name=text(tool.name, "a tool's name"),
                    description=text(tool.description, "a tool's description"),
                    parameters=json.dumps(tool.parameters),
                )
                for tool in task.tools(read_key(instance.key))
            ]
            return environment.Opening(state=instance.key, tools=tools)

    def step(self, id: str, written: str, given: environment.Action) -> environment.Transition:
        with _using_environment(id) as task:
            state = read_key(written)
            action = (
                sdk.Call(given.value.name, **json.loads(given.value.arguments))
                if isinstance(given, environment.Action_Call)
                else given.value
            )
            observation = task.step(state, action)
            return environment.Transition(
                state=write_key(state),
                observation=text(observation, "what a tool returns"),
                done=isinstance(observation, sdk.Done),
            )

    def finish(self, id: str, written: str) -> types.Verdict:
        with _using_environment(id) as task:
            verdict = task.verdict(read_key(written))
            check_returned(verdict, rase_sdk.Verdict, "verdict")
            return write_verdict(task, verdict)
