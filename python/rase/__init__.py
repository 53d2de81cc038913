"""Improves the prompts of your application, and tests whether the gain is real.

    result = rase.optimize(prompts={"answer": "Be brief."}, app=app, metric=metric, data=rows)
    print(result)

The search runs in the `rase-host` program, which this package installs and starts. Your `app` and
`metric` run in your own process.
"""

from ._api import compare, evaluate, execute, load, optimize
from ._application import Output, Score
from ._errors import Error, InputError, Interrupted
from ._results import Comparison, Evaluation, Execution, Result

__all__ = [
    "Comparison",
    "Error",
    "Evaluation",
    "Execution",
    "InputError",
    "Interrupted",
    "Output",
    "Result",
    "Score",
    "compare",
    "evaluate",
    "execute",
    "load",
    "optimize",
]
