"""The run's judge model, for scoring a written prompt by what it makes a model do.

Importing this module makes the component ask for `probe`, which a user must then allow with
`--grant judge`. It works only inside the host, so keep it out of native tests. `wit/probe.wit`
describes it.
"""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass

with contextlib.suppress(ModuleNotFoundError):
    from wit_world.imports import probe as host


@dataclass(frozen=True)
class Request:
    system: str
    user: str
    simulated_reply: str
    """What the simulated model replies, in `--dry-run` and in `plugin check`."""
    max_reply_tokens: int = 128


@dataclass(frozen=True)
class Reply:
    text: str
    complete: bool
    """False if it was cut off, or the request did not fit the context."""


def send(requests: Iterable[Request]) -> list[Reply]:
    """Once in an evaluation, with at most four requests."""
    sent = [host.Request(r.system, r.user, r.max_reply_tokens, r.simulated_reply) for r in requests]
    return [Reply(reply.text, reply.complete) for reply in host.send(sent)]
