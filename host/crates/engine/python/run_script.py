"""Runs one script of a skill as a command would, in the sandbox, and returns what it printed."""

import contextlib
import importlib.machinery
import io
import json
import linecache
import os
import posixpath
import sys
import traceback
from types import ModuleType
from typing import Any


class _Importer:
    """Imports the skill's own modules, from beside the script or from the top of the skill."""

    def __init__(self, sources: dict[str, str], folder: str) -> None:
        self._sources, self._folders = sources, [folder, ""]

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        loader: Any = self
        for stem in (posixpath.join(folder, *name.split(".")) for folder in self._folders):
            is_package = any(path.startswith(f"{stem}/") for path in self._sources)
            if is_package or f"{stem}.py" in self._sources:
                origin = f"{stem}/__init__.py" if is_package else f"{stem}.py"
                return importlib.machinery.ModuleSpec(
                    name, loader, origin=origin, is_package=is_package
                )
        return None

    def create_module(self, _: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self.run(str(module.__spec__ and module.__spec__.origin), module)

    def run(self, path: str, module: ModuleType) -> None:
        source, module.__file__ = self._sources.get(path, ""), path
        linecache.cache[path] = (0, None, source.splitlines(keepends=True), path)
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))


def main(text: str) -> str:
    request = json.loads(text)
    path, call, sources = request["path"], request["call"], request["sources"]
    for name, content in request["files"].items():
        os.makedirs(posixpath.dirname(name) or ".", exist_ok=True)
        with open(name, "w", encoding="utf-8", newline="") as file:
            file.write(content)
    importer: Any = _Importer(sources, posixpath.dirname(path))
    sys.meta_path.insert(0, importer)
    sys.argv = [path, *map(str, call.get("arguments", []))]
    sys.stdin = io.TextIOWrapper(io.BytesIO(call.get("stdin", "").encode()), "utf-8")
    sys.modules["__main__"] = script = ModuleType("__main__")
    printed = io.BytesIO()
    output = io.TextIOWrapper(printed, "utf-8", "backslashreplace", write_through=True)
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        try:
            importer.run(path, script)
        except SystemExit as stop:
            if stop.code:
                print(f"(It exited with {stop.code}.)")
        except Exception as error:
            report = traceback.TracebackException.from_exception(error)
            report.stack[:] = [frame for frame in report.stack if frame.filename in sources]
            print(*report.format(), sep="")
    return printed.getvalue().decode(errors="replace") or "(It printed nothing.)"
