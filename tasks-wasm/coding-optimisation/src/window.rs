//! A measure of every window of a list, worked out afresh for each.

use rase_sdk::{Source, exec::json};

use crate::{Family, Problem, integers};

const NAMES: [&str; 4] = ["sliding_window", "window_stats", "scan_windows", "rolling"];

pub struct Window;

/// Python for one measure, without its indentation.
struct Measure {
    /// Sets `value` from `window`.
    slow: String,
    /// Fills `results` from `values` and `k`.
    fast: String,
}

fn total(source: &mut Source) -> Measure {
    let constant = source.number(2..=60);
    let term = source
        .pick(&["X * (X + C)", "abs(X - C)", "X % C", "(X + C)", "(X > C)"])
        .replace('C', &constant.to_string());
    let of = |name: &str| term.replace('X', name);
    Measure {
        slow: format!("value = 0\nfor x in window:\n    value += {}", of("x")),
        fast: format!(
            "terms = [{} for x in values]\nvalue = sum(terms[:k])\nresults = [value]\n\
             for old, new in zip(terms, terms[k:]):\n    value += new - old\n    results.append(value)",
            of("x")
        ),
    }
}

fn extreme(source: &mut Source) -> Measure {
    let (beats, loses) = source.pick(&[(">", "<="), ("<", ">=")]);
    let constant = source.number(2..=60).to_string();
    let term = source.pick(&["X + C", "abs(X - C)", "X % C"]).replace('C', &constant);
    let of = |name: &str| term.replace('X', name);
    Measure {
        slow: format!(
            "value = None\nfor x in window:\n    if value is None or {0} {beats} value:\n        value = {0}",
            of("x")
        ),
        fast: format!(
            "from collections import deque\nterms = [{} for x in values]\nqueue = deque()\nresults = []\n\
             for i, term in enumerate(terms):\n    while queue and terms[queue[-1]] {loses} term:\n        \
             queue.pop()\n    queue.append(i)\n    if queue[0] <= i - k:\n        queue.popleft()\n    \
             if i >= k - 1:\n        results.append(terms[queue[0]])",
            of("x")
        ),
    }
}

fn distinct(source: &mut Source) -> Measure {
    let term = format!("x {} {}", source.pick(&["//", "%"]), source.number(3..=90));
    Measure {
        slow: format!("seen = set()\nfor x in window:\n    seen.add({term})\nvalue = len(seen)"),
        fast: format!(
            "terms = [{term} for x in values]\ncounts = {{}}\nresults = []\nfor i, term in enumerate(terms):\n    \
             counts[term] = counts.get(term, 0) + 1\n    if i >= k:\n        old = terms[i - k]\n        \
             counts[old] -= 1\n        if not counts[old]:\n            del counts[old]\n    \
             if i >= k - 1:\n        results.append(len(counts))"
        ),
    }
}

impl Family for Window {
    const ID: &str = "sliding-window";
    const SUMMARY: &str = "Speed up a Python program that scans windows of a list";

    fn problem(source: &mut Source) -> Problem {
        type Draw = fn(&mut Source) -> Measure;
        let measures =
            source.by_level::<&[Draw]>(&[total], &[total, extreme, distinct], &[extreme, distinct]);
        let measure = source.pick(measures)(source);
        let (finish, empty) = source.pick(&[
            ("results", "[]"),
            ("results[::-1]", "[]"),
            ("sum(results)", "0"),
            ("[min(results), max(results)]", "None"),
            ("[results.index(max(results)), max(results)]", "-1"),
        ]);
        let function = source.pick(&NAMES);
        let indent =
            |code: &str, depth: usize| code.replace('\n', &format!("\n{}", " ".repeat(depth)));
        let head = format!(
            "def {function}(values, k):\n    if k <= 0 or k > len(values):\n        return {empty}"
        );
        let slow = format!(
            "{head}
    results = []
    for start in range(len(values) - k + 1):
        window = values[start:start + k]
        {}
        results.append(value)
    return {finish}",
            indent(&measure.slow, 8)
        );
        let fast = format!("{head}\n    {}\n    return {finish}", indent(&measure.fast, 4));
        let shapes = [(0, 1), (3, 0), (3, -1), (3, 4), (1, 1), (6, 6), (7, 1), (9, 2), (14, 4)];
        let mut cases =
            shapes.map(|(count, k)| vec![integers(source, count, 100), json!(k)]).to_vec();
        cases.push(vec![json!([5, 5, -70, 5, 5, 5, 90]), json!(3)]);
        let workload = vec![integers(source, 440, 1000), json!(source.number(200..=240))];
        Problem { function, slow, fast, workload, cases }
    }
}
