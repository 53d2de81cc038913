//! A measure of every window of a list, worked out afresh for each.

use rase_sdk::{Source, exec::json};

use crate::{Family, Problem, every_constant, integers};

const NAMES: [&str; 4] = ["sliding_window", "window_stats", "scan_windows", "rolling"];

/// Sets `results` to the sums of every `width` neighbours in `terms`.
const WINDOW_SUMS: &str = "from itertools import accumulate\nfrom operator import sub\n\
    sums = list(accumulate(terms, initial=0))\nresults = list(map(sub, sums[width:], sums))";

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
        fast: format!("terms = [{} for x in values]\nwidth = k\n{WINDOW_SUMS}", of("x")),
    }
}

fn extreme(source: &mut Source) -> Measure {
    let (beats, best) = source.pick(&[(">", "max"), ("<", "min")]);
    let constant = source.number(2..=60).to_string();
    let term = source.pick(&["X + C", "abs(X - C)", "X % C"]).replace('C', &constant);
    let of = |name: &str| term.replace('X', name);
    Measure {
        slow: format!(
            "value = None\nfor x in window:\n    if value is None or {0} {beats} value:\n        value = {0}",
            of("x")
        ),
        fast: format!(
            "from itertools import accumulate\nterms = [{} for x in values]\nheads, tails = [], []\n\
             for start in range(0, len(terms), k):\n    block = terms[start:start + k]\n    \
             heads += accumulate(block, {best})\n    tails += list(accumulate(block[::-1], {best}))[::-1]\n\
             results = list(map({best}, tails, heads[k - 1:]))",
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

fn steps(source: &mut Source) -> Measure {
    let constant = source.number(2..=60).to_string();
    let term =
        source.pick(&["abs(b - a) // C", "(b > a + C)", "a * b % C"]).replace('C', &constant);
    Measure {
        slow: format!("value = 0\nfor a, b in zip(window, window[1:]):\n    value += {term}"),
        fast: format!(
            "terms = [{term} for a, b in zip(values, values[1:])]\nwidth = k - 1\n{WINDOW_SUMS}"
        ),
    }
}

fn weighted(source: &mut Source) -> Measure {
    let first = source.number(1..=40);
    Measure {
        slow: format!(
            "value = 0\nfor weight, x in enumerate(window, {first}):\n    value += weight * x"
        ),
        fast: format!(
            "from itertools import accumulate\nsums = list(accumulate(values, initial=0))\n\
             twice = list(accumulate(sums, initial=0))\nlast = k + {first}\n\
             results = [last * high - {first} * low - after + before\n           \
             for low, high, before, after in zip(sums, sums[k:], twice[1:], twice[k + 1:])]"
        ),
    }
}

fn quantile(source: &mut Source) -> Measure {
    let place = format!("{} * (k - 1) // 40", source.number(4..=36));
    Measure {
        slow: format!("value = sorted(window)[{place}]"),
        fast: format!(
            "from bisect import bisect_left, insort\nwindow = sorted(values[:k])\nplace = {place}\n\
             results = [window[place]]\nfor old, new in zip(values, values[k:]):\n    \
             del window[bisect_left(window, old)]\n    insort(window, new)\n    results.append(window[place])"
        ),
    }
}

impl Family for Window {
    const ID: &str = "sliding-window";
    const SUMMARY: &str = "Speed up a Python program that scans windows of a list";

    fn problem(source: &mut Source) -> Problem {
        type Draw = fn(&mut Source) -> Measure;
        let measures = source.by_level::<&[Draw]>(
            &[total],
            &[total, steps, extreme, distinct],
            &[steps, extreme, weighted, quantile],
        );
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
        // These have ties, negative totals, and every value that a constant can be.
        let special = [
            (json!([5, 5, -70, 5, 5, 5, 90]), 3),
            (json!([9, 9, 1, 0, 3, 3, 7, 7, 8, 9]), 3),
            (json!([7, 7, 7, 7]), 2),
            (json!([-1, -1, -1]), 2),
            (every_constant(), 130),
        ];
        cases.extend(special.map(|(values, k)| vec![values, json!(k)]));
        let workload = vec![integers(source, 440, 1000), json!(source.number(200..=240))];
        Problem { function, slow, fast, workload, cases }
    }
}
