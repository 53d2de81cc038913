"""The package's calls. Each runs one command of `rase-host`."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from . import _binary, _results
from ._application import App, Application, Metric
from ._arguments import Inputs, Prompts, StrPath, flags_of
from ._errors import InputError
from ._host import HostProcess, error_for
from ._progress import Progress
from ._results import Comparison, Evaluation, Execution, Result

_Report = TypeVar("_Report", Result, Evaluation, Comparison)


def optimize(
    *,
    prompts: Prompts | None = None,
    app: App | None = None,
    metric: Metric | None = None,
    data: Any = None,
    skill: StrPath | None = None,
    resume: StrPath | None = None,
    verbose: bool | None = None,
    **options: Any,
) -> Result:
    """Searches for better prompts, and tests them on rows that the search never saw.

    Args:
        prompts: The texts to improve, by name, or a folder with a file for each.
        app: `app(prompts, row)` returns the output, or an `Output`. It may be async.
        metric: `metric(row, output)` returns a number from 0 to 1, or a `Score`. It may be async.
            Without it, give a `scorer`, or with a `skill` let one be chosen.
        data: The rows, as dicts, a DataFrame or a path.
        skill: In place of `prompts` and `app`, one prompt that `model` answers with: its text, or
            its file.
        resume: The folder of a run that the same call began, to go on with.
        verbose: True shows every step, and False only notices. The default shows the plan and a
            progress bar.
        **options: Any flag of `rase-host run`, with underscores, such as `backend`, `model` and
            `max_calls`. With an `app`, the model is the improver.
    """
    given = _one_of(prompts, skill, app)
    options |= {"data": data, "resume": resume}
    return _expect(Result, _run_job("run", given, app, metric, verbose, options))


def evaluate(
    *,
    prompts: Prompts | None = None,
    app: App | None = None,
    metric: Metric | None = None,
    data: Any = None,
    skill: StrPath | None = None,
    resume: StrPath | None = None,
    verbose: bool | None = None,
    **options: Any,
) -> Evaluation:
    """Scores the prompts or the skill on every row. It takes the arguments of `optimize`, and any
    flag of `rase-host eval`."""
    if options.get("against") or options.get("skill_module"):
        raise InputError("that option makes a comparison. Give it to `compare`")
    given = _one_of(prompts, skill, app)
    options |= {"data": data, "resume": resume}
    return _expect(Evaluation, _run_job("eval", given, app, metric, verbose, options))


def compare(
    *sides: Prompts,
    app: App | None = None,
    metric: Metric | None = None,
    data: Any = None,
    resume: StrPath | None = None,
    verbose: bool | None = None,
    **options: Any,
) -> Comparison:
    """Measures the gain of the second of two `sides` over the first, on the same rows.

    With an `app`, each side is a set of prompts, and otherwise a skill. With `against=`, the folder
    of a stored evaluation is the first side, and is not paid for again.
    """
    has_first = options.get("against") or (options.get("skill_module") and len(sides) == 1)
    if len(sides) != (1 if has_first else 2):
        raise InputError("give two sides to compare, or one and a stored evaluation as `against`")
    options |= {"data": data, "resume": resume}
    return _expect(Comparison, _run_job("eval", sides, app, metric, verbose, options))


def load(folder: StrPath) -> Result | Evaluation | Comparison:
    """Reads a finished run or evaluation from its folder. It calls no model."""
    process = HostProcess(["show", os.path.abspath(folder)], None, Progress(verbose=False))
    return _results.from_event(process.result())


def execute(code: str, *, stdin: str = "", **limits: Any) -> Execution:
    """Runs Python source in the sandbox, with no files and no network.

    `limits` are flags of `rase-host exec`: `fuel`, `memory`, `timeout` and `max_output`,
    as in `memory="64MiB"` and `timeout="5s"`.
    """
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "script.py")
        script.write_text(code, encoding="utf-8")
        command = [_binary.find(), "exec", str(script), "--json", *flags_of(limits)]
        ended = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
    if not ended.stdout:
        raise error_for(ended.returncode, ended.stderr)
    printed = json.loads(ended.stdout)
    stderr = printed["stderr"].replace(str(script), script.name)
    return Execution(printed["status"], printed["stdout"], stderr, printed["fuel"])


def _one_of(prompts: Prompts | None, skill: StrPath | None, app: App | None) -> list[Prompts]:
    if (prompts is None) != (app is None) or (prompts is not None and skill is not None):
        raise InputError("give both `prompts` and `app`, or else only a `skill`")
    return [given for given in (prompts, skill) if given is not None]


def _expect(kind: type[_Report], report: Result | Evaluation | Comparison) -> _Report:
    if not isinstance(report, kind):
        raise InputError(f"{report.folder} holds no {kind.__name__}. Read it with `load`")
    return report


def _run_job(
    command: str,
    sides: Sequence[Any],
    app: App | None,
    metric: Metric | None,
    verbose: bool | None,
    options: dict[str, Any],
) -> Result | Evaluation | Comparison:
    _check(sides, app, metric, options)
    with contextlib.ExitStack() as cleanup:
        inputs = Inputs(Path(cleanup.enter_context(tempfile.TemporaryDirectory())))
        options = inputs.with_row_files(options)
        if app:
            options["prompts"] = [inputs.prompts_file(side) for side in sides]
        else:
            options["skill"] = [inputs.skill_file(side) for side in sides]
        application = None
        if app or metric:
            application, options["app"] = Application(app, metric, inputs.original_row), "-"
            cleanup.callback(application.close)
        process = HostProcess([command, *flags_of(options)], application, Progress(verbose))
        return _results.from_event(process.result(inputs.reword))


def _check(
    sides: Sequence[Any], app: App | None, metric: Metric | None, options: dict[str, Any]
) -> None:
    if not all(function is None or callable(function) for function in (app, metric)):
        raise InputError("`app` and `metric` must be functions. A scorer's id or file is `scorer`")
    if metric and options.get("scorer"):
        raise InputError("give `metric` or `scorer`, and not both")
    if app and not metric and not options.get("scorer"):
        raise InputError('an `app` needs a `metric`, or a built-in one such as scorer="exact"')
    if (app or metric) and options["data"] is None:
        raise InputError("an `app` or a `metric` needs rows. Give them as `data`")
    if not app and not all(isinstance(side, (str, os.PathLike)) for side in sides):
        raise InputError("a skill is a text or a path. Named prompts need an `app`")
