"""Finds the `rase-host` program."""

import contextlib
import importlib.metadata
import os
import shutil

from ._errors import Error

_NAME = "rase-host"
_VARIABLE = "RASE_HOST_BINARY"


def find() -> str:
    """The wheel's own program comes before the path, which may lack it or have another version."""
    if named := os.environ.get(_VARIABLE):
        return named
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files(_NAME) or []:
            if file.name == _NAME and os.path.isfile(path := str(file.locate())):
                return os.path.normpath(path)
    if on_path := shutil.which(_NAME):
        return on_path
    raise Error(f"{_NAME} is not installed. Run `pip install {_NAME}`, or name it in {_VARIABLE}")
