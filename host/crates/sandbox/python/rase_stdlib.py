"""Brings the standard library into the runtime.

The runtime is a snapshot of an interpreter and has no files, so only what is imported while it
is built exists afterwards.
"""

import contextlib
import importlib
import importlib.machinery
import pkgutil
import sys
import warnings
from typing import NoReturn

# These act when imported, or need a screen, a terminal or an installation.
_LEFT_OUT = {
    "__main__",
    "_pyrepl",
    "antigravity",
    "ensurepip",
    "idlelib",
    "pydoc_data",
    "this",
    "tkinter",
    "turtle",
    "turtledemo",
    "venv",
}


def _import_with_submodules(name: str) -> None:
    if _LEFT_OUT.intersection(name.split(".")):
        return
    # A module that needs what WASI lacks fails in a way of its own.
    with contextlib.suppress(Exception):
        module = importlib.import_module(name)
        for submodule in pkgutil.iter_modules(getattr(module, "__path__", [])):
            _import_with_submodules(f"{name}.{submodule.name}")


class _Absent:
    """The last finder, which says why there is no other."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> NoReturn:
        if name.partition(".")[0] in sys.stdlib_module_names:
            reason = "this part of the standard library cannot work in the sandbox"
        else:
            reason = "only the standard library is available in the sandbox"
        raise ModuleNotFoundError(f"No module named {name!r}: {reason}", name=name)


def preload() -> None:
    with warnings.catch_warnings(action="ignore"):
        for name in sorted(sys.stdlib_module_names):
            _import_with_submodules(name)
    sys.path.clear()
    sys.meta_path[:] = [importlib.machinery.BuiltinImporter, _Absent]
