"""Compiles a task's modules once, and starts each call from the compiled code."""

import marshal
import traceback
from typing import Any


def compile_all(files: list[list[str]]) -> dict[str, bytes] | str:
    """Takes each module's name, file name and source. Returns their code, or else the error."""
    try:
        codes = {name: compile(text, file, "exec", dont_inherit=True) for name, file, text in files}
    except (SyntaxError, ValueError) as error:
        return "".join(traceback.format_exception_only(error)).rstrip()
    return {name: marshal.dumps(code) for name, code in codes.items()}


def main(codes: dict[str, bytes], request: str) -> Any:
    adapter: dict[str, Any] = {"__name__": "rase_script"}
    exec(marshal.loads(codes["rase_script"]), adapter)
    return adapter["main"](codes, request)
