"""Takes the place of `rase_stdlib` in the scientific runtime, which can import at any time.

What is imported here is in the snapshot, so it costs a program neither time nor fuel.
"""

import importlib
import sys
from typing import Any

_PRELOADED = """
    array base64 bisect collections copy csv dataclasses datetime decimal difflib enum fractions
    functools hashlib heapq inspect itertools logging marshal math operator pathlib pickle random re
    shutil statistics string struct tempfile textwrap typing unicodedata uuid
    numpy numpy.fft numpy.linalg numpy.ma numpy.polynomial numpy.random
    scipy.cluster scipy.fft scipy.integrate scipy.interpolate scipy.linalg scipy.ndimage
    scipy.optimize scipy.signal scipy.sparse scipy.spatial scipy.special scipy.stats
"""


def _pass_arrays_as_lists() -> None:
    plain: Any = sys.modules["rase_plain"]
    numpy, tagged = sys.modules["numpy"], plain._tagged
    numpy_types = (numpy.ndarray, numpy.generic)

    def tagged_or_listed(value: Any) -> object:
        return tagged(value.tolist() if isinstance(value, numpy_types) else value)

    plain._tagged = tagged_or_listed


def preload() -> None:
    for name in _PRELOADED.split():
        importlib.import_module(name)
    _pass_arrays_as_lists()
