import asyncio
import collections
import json
import os
import signal
import threading
import zlib

import pytest

import rase

PROMPTS = {"parse": "Read it.\n\nText: {question}\n", "add": "Add the numbers."}


def app(prompts, row):
    """Adds more reliably with each rule in `parse`. The other prompt does nothing."""
    asked = prompts["parse"].format(question=row["question"])
    is_right = zlib.crc32(row["question"].encode()) % 100 < 20 + 15 * asked.count("Mind")
    value = row["n"] + 7 if is_right else 0
    return rase.Output(value, trace={"parsed": f"step-{row['n']}"}, tokens=10)


def metric(row, output):
    return rase.Score(output == row["answer"], feedback=f"Off by {row['answer'] - output}.")


@pytest.fixture
def call(model, rows):
    given = {"prompts": PROMPTS, "app": app, "metric": metric, "data": rows, "max_calls": 500}
    return given | model.options


def journal(folder):
    lines = (folder / "journal.jsonl").read_text().splitlines()
    return [json.loads(line)["entry"]["event"] for line in lines]


def test_the_prompt_that_pays_is_improved_and_gets_most_turns(call):
    result = rase.optimize(**call | {"max_calls": 900})

    assert result.outcome == "improved"
    assert 0 < result.low < result.gain < result.high
    assert result.baseline == PROMPTS
    assert "Mind" in result.prompts["parse"]
    assert result.prompts["parse"].count("{question}") == 1
    remarks = [event["remark"] for event in journal(result.folder) if "remark" in event]
    turns = collections.Counter(own["text"] for own in remarks if own["kind"] == "prompt")
    assert turns["parse"] > turns["add"] > 0
    solver = result.summary["cost_by_role"]["solver"]
    assert solver["prompt_tokens"] == 10 * solver["calls"]


def test_a_result_shows_its_verdict_and_differences_and_loads_again(call, model):
    model.write = lambda turns: f"Mind <b>point</b> {len(model.requests)}."
    result = rase.optimize(**call)

    assert "Outcome:  improved" in repr(result)
    assert "The prompt `parse`, against the baseline:" in repr(result)
    assert repr(result).splitlines()[-1].startswith("Next:")
    assert "&lt;b&gt;point" in result._repr_html_()
    loaded = rase.load(result.folder)
    assert (loaded.prompts, loaded.gain) == (result.prompts, result.gain)


def test_the_improver_reads_traces_and_feedback_of_training_rows_only(call, model):
    result = rase.optimize(**call)

    sent = str(model.requests)
    assert '"parsed":"step-' in sent
    assert "Off by" in sent
    sealed = str([event.get("instance") for event in journal(result.folder / "sealed")])
    tested = [row["question"] for row in call["data"] if row["question"] in sealed]
    assert len(tested) >= 30
    assert [question for question in tested if question in sent] == []


@pytest.mark.parametrize("written", ["<instructions>Mind it.</instructions>", "Mind {this}."])
def test_the_app_never_gets_a_prompt_with_other_placeholders(call, model, written):
    model.write = lambda turns: written
    seen = set()

    def watched(prompts, row):
        seen.add(prompts["parse"])
        return app(prompts, row)

    result = rase.optimize(**call | {"app": watched, "generations": 4})

    assert {text.count("{") for text in seen} == {1}
    rejections = {
        event["proposal"]["rejection"] for event in journal(result.folder) if "proposal" in event
    }
    assert rejections & {"lost-placeholder", "new-placeholder"}


def test_a_traced_step_that_succeeded_becomes_an_example(call):
    def traced(prompts, row):
        step = {"input": f"in-{row['n']}", "output": f"out-{row['n']}"}
        is_right = row["n"] % 2 == 0 or "=> out-" in prompts["add"]
        return rase.Output(row["answer"] if is_right else 0, trace={"add": step})

    result = rase.optimize(**call | {"app": traced})

    assert "Example: in-" in result.prompts["add"]
    assert result.outcome == "improved"


def test_the_labels_are_also_tried_after_the_input(model):
    rows = [{"text": f"Review {n}", "label": ["bad", "good"][n % 2]} for n in range(100)]

    def reads_the_end(prompts, row):
        return prompts["only"].endswith(
            "{text}\n\nReply with one of these and nothing else: bad, good"
        )

    given = {"prompts": {"only": "Rate it.\n\nText: {text}"}, "app": reads_the_end, "data": rows}
    result = rase.optimize(**given, metric=lambda _, ok: ok, max_calls=200, **model.options)

    assert result.gain == 1.0


def test_an_example_with_braces_survives_formatting(model):
    rows = [{"question": f"Visit town {n}.", "answer": {"city": f"c{n}"}} for n in range(100)]

    def formatting(prompts, row):
        return '=> {"city":"c' in prompts["only"].format(question=row["question"])

    given = {"prompts": {"only": "Extract: {question}"}, "app": formatting, "data": rows}
    result = rase.optimize(**given, metric=lambda _, shown: shown, max_calls=200, **model.options)

    assert result.gain == 1.0


def test_plain_functions_run_concurrently(call):
    barrier = threading.Barrier(2, timeout=60)

    def waiting(prompts, row):
        barrier.wait()
        return row["answer"]

    scored = rase.evaluate(
        prompts=PROMPTS, app=waiting, metric=metric, data=call["data"], concurrency=2
    )
    assert (scored.n, scored.mean) == (150, 1.0)


def test_async_functions_run_concurrently_inside_a_running_loop(rows):
    arrived = []

    async def waiting(prompts, row):
        arrived.append(row)
        while len(arrived) < 4:
            await asyncio.sleep(0.001)
        return row["answer"]

    async def scoring(row, output):
        return output == row["answer"]

    async def notebook():
        return rase.evaluate(
            prompts=PROMPTS, app=waiting, metric=scoring, data=rows, request_timeout="60s"
        )

    assert asyncio.run(notebook()).mean == 1.0


@pytest.mark.parametrize("name", ["app", "metric"])
def test_code_that_always_raises_stops_the_run_before_any_call(call, model, name):
    def faulty(*_):
        return {}["misspelt"]

    with pytest.raises(rase.InputError) as raised:
        rase.optimize(**call | {name: faulty})

    assert 'return {}["misspelt"]' in str(raised.value)
    assert isinstance(raised.value.__cause__, KeyError)
    assert raised.value.folder is None
    assert model.requests == []


def test_an_exception_on_some_rows_scores_zero_and_is_shown_once(rows, capsys):
    def flaky(prompts, row):
        if row["n"] % 3 == 0:
            raise RuntimeError("no luck")
        return row["answer"]

    scored = rase.evaluate(prompts=PROMPTS, app=flaky, metric=metric, data=rows, verbose=False)

    assert scored.mean == pytest.approx(2 / 3)
    assert capsys.readouterr().err.count('raise RuntimeError("no luck")') == 1


@pytest.fixture
def interruptible():
    # A shell's background job starts with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("share", [0.1, 0.9])
def test_ctrl_c_stops_and_the_same_call_goes_on_without_repeating_a_trial(call, model, share):
    model.write = lambda turns: f"Mind point {zlib.crc32(str(turns).encode())}."
    unbroken = rase.optimize(**call)
    after = int(share * unbroken.summary["cost_by_role"]["solver"]["calls"])
    trials, lock = [], threading.Lock()

    def counted(prompts, row):
        with lock:
            trials.append((json.dumps(prompts), row["n"]))
            if len(trials) == after:
                os.kill(os.getpid(), signal.SIGINT)
        return app(prompts, row)

    with pytest.raises(rase.Interrupted) as raised:
        rase.optimize(**call | {"app": counted})
    result = rase.optimize(**call | {"app": counted}, resume=raised.value.folder)

    assert result.folder == raised.value.folder
    assert len(trials) == result.summary["cost_by_role"]["solver"]["calls"]
    assert (result.prompts, result.gain) == (unbroken.prompts, unbroken.gain)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"prompts": {**PROMPTS, "add": "Sum."}}, "other prompts"),
        ({"seed": 1}, "other settings"),
        ({"model": "other"}, "another model"),
    ],
)
def test_resuming_with_another_call_is_refused(call, change, named):
    first = rase.optimize(**call, generations=1)
    with pytest.raises(rase.InputError, match=named):
        rase.optimize(**call | change, generations=1, resume=first.folder)


def test_a_skill_is_answered_by_the_model_and_scored_by_the_metric(model, rows):
    def write(turns):
        if not turns[-1].startswith("What is"):
            return "Mind the sum."
        return str(int(turns[-1].split()[2]) + 7) if "Mind" in turns[0] else "No idea."

    model.write = write
    outputs = set()

    def scoring(row, output):
        outputs.add(output)
        return output == str(row["answer"])

    result = rase.optimize(
        skill="Answer.", metric=scoring, data=rows, max_calls=400, **model.options
    )

    assert (result.outcome, result.gain) == ("improved", 1.0)
    assert "Mind the sum." in result.prompts["skill"]
    assert "" not in outputs


def test_without_app_or_metric_it_is_a_run(rows):
    result = rase.optimize(skill="Answer.", data=rows, dry_run=True, generations=1)
    assert result.summary["simulated"]
    assert result.baseline == {"skill": "Answer."}
