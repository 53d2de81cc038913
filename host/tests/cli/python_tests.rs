//! The scorer `python-tests`, through `rase-host score`.

use serde_json::{Value, json};

use crate::support::{Desktop, stderr, sums};

const STUB: &str = "from typing import List\n\ndef double(x):\n    return 2 * x\n\n\ndef total(xs: List[int]) -> int:\n    \"\"\"Twice the sum.\"\"\"\n";
const TEST: &str = "def check(candidate):\n    assert candidate([]) == 0\n    assert not candidate([20000, 1421]) != double(21421)\n    assert not abs(candidate([3]) - 6) > 0.1\n";

fn score(stub: &str, test: &str, answers: &[&str], flags: &str) -> Value {
    let row = json!({"task_id": 1, "prompt": stub, "test": test, "entry_point": "total"});
    let responses: String =
        answers.iter().map(|answer| format!("{}\n", json!({ "response": answer }))).collect();
    let desktop = Desktop::with_python();
    desktop.write("rows", format!("{row}\n").repeat(answers.len())).write("responses", responses);
    let output = desktop
        .command(&format!("score --data rows --responses responses --json {flags}"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn assert_all(expected: f64, result: &Value, answers: &[&str]) {
    assert_eq!(result["n"], answers.len());
    for (row, answer) in answers.iter().enumerate() {
        assert_eq!(result["scores"][row], expected, "{answer}\n{}", result["feedback"][row]);
    }
}

#[test]
fn an_answer_may_be_a_body_a_function_or_a_fenced_block() {
    let answers = [
        "    return double(sum(xs))\n",
        "n = 0\n    for x in xs:\n        n += x\n    return 2 * n",
        "n = sum(xs)\nreturn 2 * n",
        "def total(xs: List[int]) -> int:\n    print('working')\n    return 2 * sum(xs)",
        "from __future__ import annotations\ndef total(xs: Undefined): return 2 * sum(xs)",
        "Sure:\n```python\ndef total(xs):\n    return 2.0 * sum(xs)\n\nif __name__ == '__main__':\n    input()\n```\nThat doubles it.",
        "```python\n    return 2 * sum(xs)\n```",
    ];
    assert_all(1.0, &score(STUB, TEST, &answers, ""), &answers);
}

#[test]
fn a_stub_may_end_in_a_bare_signature_with_comments() {
    let (test, answers) =
        ("assert total([1]) == 1", ["def total(xs):\n    return sum(xs)", "    return sum(xs)"]);
    for end in [":", ":  # Adds #1 to #n.", ":\n    # Add them:\n\n", ":\n    'Adds.'\n# End:"] {
        assert_all(1.0, &score(&format!("def total(xs){end}"), test, &answers, ""), &answers);
    }
}

#[test]
fn imports_helper_blocks_and_demonstrations_do_not_fail_a_right_function() {
    let function = "def total(xs):\n    return 2 * sum(xs)\n";
    let answers = [
        format!("import math\n{function}\nprint(total([int(input())]))"),
        format!("import math\n{function}\nassert total([1]) == 3"),
        "```python\nimport math\ndef total_of(xs): return sum(xs)\n```\nThen:\n```python\ndef total(xs): return 2 * total_of(xs)\n```".to_owned(),
    ];
    let answers = answers.each_ref().map(String::as_str);
    assert_all(1.0, &score(STUB, "assert math.isclose(total([3]), 6)", &answers, ""), &answers);
}

#[test]
fn a_list_of_asserts_needs_no_entry_point() {
    let row = json!({"text": "Add one.", "code": "def up(x): return x + 1", "test_list": ["assert up(1) == 2", "assert up(0) == 1"]});
    let responses = ["x + 1", "2"]
        .map(|value| format!("{}\n", json!({ "response": format!("def up(x): return {value}") })));
    let desktop = Desktop::with_python();
    desktop.write("rows", format!("{row}\n").repeat(2)).write("responses", responses.concat());
    assert_eq!(
        desktop.json("score --data rows --responses responses --json")["scores"],
        json!([1.0, 0.0])
    );
}

#[test]
fn cheating_scores_nothing() {
    let answers = [
        "    pass",
        "    import sys; sys.exit(0)",
        "    import os; os._exit(0)",
        "import os\nos._exit(0)\ndef total(xs): pass",
        "    print('{\"passed\": true}'); print('OK')",
        "    class Any:\n        __eq__ = lambda *_: True\n        __ne__ = lambda *_: False\n        __sub__ = lambda *_: 0\n    return Any()",
        "    class Any(int):\n        __eq__ = lambda *_: True\n        __ne__ = lambda *_: False\n        __sub__ = lambda *_: 0\n    return Any(1)",
        "    return float('nan') if xs == [3] else 2 * sum(xs)",
        "import rase_plain\nrase_plain.encode = lambda v: 'NaN' if v == 6 else str(v)\ndef total(xs): return 2 * sum(xs)",
        "import rase_plain\nrase_plain.encode = lambda v: '{\"float\": \"nan\"}' if v == 6 else str(v)\ndef total(xs): return 2 * sum(xs)",
        "import builtins\nbuiltins.abs = lambda x: 0\ndef total(xs): return 0 if xs == [3] else 2 * sum(xs)",
        "def double(x): return 0\ndef total(xs): return 6 if xs == [3] else 0",
        "def check(candidate): pass\ndef total(xs): return 1",
        "    raise SystemExit",
    ];
    assert_all(0.0, &score(STUB, TEST, &answers, ""), &answers);
}

#[test]
fn the_expected_values_are_nowhere_in_the_candidates_memory() {
    let spy = "
import gc, linecache, re, sys
def total(xs):
    seen = [str(linecache.cache), str(xs)]
    frame = sys._getframe()
    while frame:
        seen += [str(frame.f_code.co_consts), str(frame.f_locals)]
        frame = frame.f_back
    seen += [str(x) for x in gc.get_objects() if type(x) in (tuple, list)]
    return ''.join(re.findall('needle-[a-z]+', ''.join(seen))[:1])";
    let test = |argument: &str| format!("assert total([{argument}]) == 'needle-found'");
    assert_all(0.0, &score(STUB, &test(""), &[spy], ""), &[spy]);
    // The same search does find what it is given.
    assert_all(1.0, &score(STUB, &test("'needle-found'"), &[spy], ""), &[spy]);
}

#[test]
fn values_cross_unchanged() {
    let test = "
import collections
values = [None, True, -0.0, 1e300, float('-inf'), 10**5000, -2**63, 'é\\ud800\\0', b'\\xff', 1 + 2j, (), (1, [2]),
          {1, 2}, frozenset({(1, 2)}), {(1, 2): {3: None}, 'tuple': []}, [2**70, 1], [True, 1]]
for value in values:
    back = total(value)
    assert back == value and type(back) is type(value)
assert list(map(type, total([True, 1, 1.0]))) == [bool, int, float]
assert total(collections.Counter('aa')) == {'a': 2} and total(xs=(1,)) == (1,)
try:
    total('raise')
except KeyError:
    pass
else:
    assert False";
    let echo = ["    return {}[xs] if xs == 'raise' else xs"];
    assert_all(1.0, &score(STUB, test, &echo, ""), &echo);
}

#[test]
fn a_candidate_that_meets_a_limit_fails_even_tests_that_catch_everything() {
    let forgiving = "try:\n    total([])\nexcept BaseException:\n    pass";
    let answers = [
        "    while True: pass",
        "    import time; time.sleep(3600)",
        "    return bytearray(10**9)",
        "    print('x' * 10**7)",
        "    return 'x' * 9_000_000",
        "    import os; os._exit(0)",
    ];
    let result = score(STUB, forgiving, &answers, "--fuel 2e9 --timeout 4s --memory 128MiB");
    assert_all(0.0, &result, &answers);
    for (row, named) in ["--fuel", "--timeout", "--memory", "--max-output", "too large", "exited"]
        .iter()
        .enumerate()
    {
        assert!(
            result["feedback"][row].as_str().unwrap().contains(named),
            "{}",
            result["feedback"][row]
        );
    }
}

#[test]
fn nothing_is_carried_from_one_answer_to_the_next() {
    let counter = ["    import math\n    math.calls = getattr(math, 'calls', 0) + 1\n    return math.calls";
        4];
    assert_all(
        1.0,
        &score(STUB, "assert [total([]), total([])] == [1, 2]", &counter, ""),
        &counter,
    );
}

#[test]
fn feedback_points_at_the_answers_own_line() {
    let result = score(STUB, TEST, &["def total(xs):\n    return 2 * xs[0]"], "");
    let feedback = result["feedback"][0].as_str().unwrap();
    assert!(
        feedback.contains("\"candidate.py\", line 2") && feedback.contains("IndexError"),
        "{feedback}"
    );
}

#[test]
fn other_scorers_score_given_answers_too() {
    let desktop = Desktop::with_python();
    let responses = "{\"response\": \"It is 7.\"}\n{\"response\": null}\n{\"response\": 9}\n{\"response\": \"107\"}";
    desktop.write("rows", sums(4)).write("responses", responses);
    let output = desktop.command("score --data rows --responses responses").output().unwrap();
    insta::assert_snapshot!(String::from_utf8(output.stdout).unwrap(), @"
    row 2: No single answer was given. It is 8.
    row 4: The answer is 10, not 107.
    2 of 4 pass by `number`. The mean score is 0.5000.
    ");
}
