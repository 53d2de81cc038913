from dataclasses import dataclass

from rase_sdk import Instance, Source, Verdict
from rase_sdk.environment import Call, Done, Environment, tool


@dataclass
class Safe:
    number: int
    code: str
    is_open: bool = False


class MyTask(Environment[Safe]):
    """Open a safe whose code is written down backwards."""

    id = "my-task"
    max_turns = 4
    max_reply_tokens = 64

    def prompt(self, source: Source) -> Instance[Safe]:
        code = "".join(source.sample("123456789", source.by_level(3, 4, 6)))
        safe = Safe(source.randrange(10_000, 100_000), code)
        return Instance(f"Read the note for safe {safe.number}, and open it.", key=safe)

    @tool
    def read_note(self, safe: Safe, number: int) -> str:
        """Show the note for a safe."""
        return f"It says {safe.code[::-1]}." if number == safe.number else "There is no such safe."

    @tool
    def enter(self, safe: Safe, code: str) -> str:
        """Enter the code. There is one try."""
        safe.is_open = code == safe.code
        return Done("It opens." if safe.is_open else "It stays shut.")

    def verdict(self, safe: Safe) -> Verdict:
        if safe.is_open:
            return Verdict(1.0, "Right.")
        return Verdict(0.0, "The safe is shut. A note has the code written backwards.")

    def oracle(self, safe: Safe) -> list[Call]:
        return [Call("read_note", number=safe.number), Call("enter", code=safe.code)]
