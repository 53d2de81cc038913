"""Loads the bridge from the host's first request. This is the first code that the runtime runs."""


def _start() -> None:
    import json
    import os
    import sys
    import types

    request = json.loads(b"".join(iter(lambda: os.read(5, 1 << 16), b"")))
    bridge = sys.modules["rase_scientific"] = types.ModuleType("rase_scientific")
    exec(compile(request["bridge"], "rase/scientific.py", "exec"), vars(bridge))
    bridge.start(dict(request["modules"]))


_start()
