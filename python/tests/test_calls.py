import datetime
import io
import sys
from pathlib import Path

import pandas
import pytest

import rase

PROMPTS = {"only": "Be brief."}


def echo(prompts, row):
    return row["answer"] if "brief" in prompts["only"] else None


def exact(row, output):
    return output == row["answer"]


def test_rows_reach_the_app_as_the_caller_gave_them():
    rows = [
        {"When": datetime.date(2026, 1, n), "tags": {"a": [n]}, "big": 10**30} for n in range(1, 9)
    ]
    seen = []
    rase.evaluate(
        prompts=PROMPTS, app=lambda _, row: seen.append(row), metric=lambda *_: 1, data=rows
    )
    assert sorted(seen, key=lambda row: row["When"]) == rows


def test_rows_that_differ_in_an_object_or_a_shared_id_are_all_scored():
    class Image:
        def __repr__(self):
            return "<Image 28x28>"

    images = [{"image": Image(), "label": n % 2} for n in range(20)]
    documents = [{"question": f"Part {n % 5}?", "doc_id": n // 5, "id": n} for n in range(20)]
    for rows in (images, documents):
        seen = []
        rase.evaluate(
            prompts=PROMPTS,
            app=lambda _, row, to=seen: to.append(row),
            metric=lambda *_: 1,
            data=rows,
        )
        assert len(seen) == 20
        assert all(row in seen for row in rows)


def test_rows_that_are_left_out_are_reported_even_when_quiet(rows, capsys):
    rase.evaluate(prompts=PROMPTS, app=echo, metric=exact, data=rows + rows[:3], verbose=False)
    assert "3 of the rows repeat an earlier input" in capsys.readouterr().err


def test_an_app_that_never_works_cannot_pass_a_comparison(rows):
    calls = []

    def expired(prompts, row):
        calls.append(row)
        raise PermissionError(f"no key for {row['question']}")

    with pytest.raises(rase.InputError, match="no key for What is"):
        rase.compare(
            PROMPTS, {"only": "Hi."}, app=expired, metric=exact, data=rows, fail_on="regressed"
        )
    assert len(calls) == 16
    assert "What is" not in next(Path().glob("results/*/journal.jsonl")).read_text()


def test_a_data_frame_and_a_file_are_rows(rows, tmp_path):
    frame = pandas.DataFrame(rows)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    for data in (frame, tmp_path / "rows.csv"):
        scored = rase.evaluate(prompts=PROMPTS, app=echo, metric=exact, data=data)
        assert (scored.n, scored.mean) == (150, 1.0)


def test_a_built_in_scorer_can_take_the_place_of_a_metric(rows):
    def in_words(prompts, row):
        return f"So the answer is {row['answer']}."

    assert rase.evaluate(prompts=PROMPTS, app=in_words, scorer="number", data=rows).mean == 1.0


def test_a_stored_evaluation_is_not_paid_for_again(rows):
    worse = {"only": "Ramble."}
    both = rase.compare(PROMPTS, worse, app=echo, metric=exact, data=rows)
    stored = rase.evaluate(prompts=PROMPTS, app=echo, metric=exact, data=rows, dry_run=True)
    one = rase.compare(
        worse, against=stored.folder, dry_run=True, app=echo, metric=exact, data=rows
    )

    assert (both.outcome, both.gain, both.summary["model_calls"]) == ("regressed", -1, 300)
    assert (one.outcome, one.gain, one.summary["model_calls"]) == ("regressed", -1, 150)
    assert rase.load(stored.folder).mean == 1.0


def test_a_missed_threshold_raises(rows):
    with pytest.raises(rase.Error, match="the score 0.000 is under 0.5"):
        rase.evaluate(
            prompts={"only": "Ramble."}, app=echo, metric=exact, data=rows, fail_under=0.5
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"max_cals": 5}, "max_calls="),
        ({"max_calls": "many"}, "invalid value 'many'"),
        ({"prompts": "Be brief."}, "Give the texts by name"),
        ({"prompts": {"../x": "Hi."}}, "cannot name a prompt"),
        ({"app": None}, "give both"),
        ({"metric": None}, "needs a `metric`"),
        ({"metric": lambda *_: 7}, "from 0 to 1, or a Score, not 7"),
        ({"metric": lambda *_: None}, "from 0 to 1, or a Score, not None"),
        ({"data": ["a", "b"]}, "row 1 of `data` is str"),
        ({"data": [{"q": 1, "answer": 1, "gold": 2}]}, "^`data`, row 1: .* with target_field="),
        ({"data": "absent.csv"}, "absent.csv"),
    ],
)
def test_bad_input_names_its_cause(rows, change, message):
    call = {"prompts": PROMPTS, "app": echo, "metric": exact, "data": rows, "dry_run": True}
    with pytest.raises(rase.InputError, match=message):
        rase.optimize(**call | change)


def test_a_terminal_gets_a_progress_bar_and_a_log_does_not(rows, monkeypatch):
    for is_terminal in (True, False):
        stream = io.StringIO()
        monkeypatch.setattr(stream, "isatty", lambda answer=is_terminal: answer)
        monkeypatch.setattr(sys, "stderr", stream)
        rase.evaluate(prompts=PROMPTS, app=echo, metric=exact, data=rows)
        assert ("/150 [" in stream.getvalue()) == is_terminal
        assert "Columns:" in stream.getvalue()


def test_execute_runs_in_the_sandbox():
    assert rase.execute("print(input()[::-1])", stdin="abc").stdout == "cba\n"
    denied = rase.execute("open('/etc/passwd')")
    assert denied.status == "error"
    assert 'File "script.py", line 1' in denied.stderr
    assert rase.execute("while True: pass", fuel="1e8").status == "out-of-fuel"
    with pytest.raises(rase.InputError, match="--memory"):
        rase.execute("pass", memory="lots")
