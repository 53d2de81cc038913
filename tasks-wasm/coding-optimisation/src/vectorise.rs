//! `vectorise`: two nested loops over a list, to be rewritten with numpy.

use rase_sdk::Source;

use crate::{Family, Problem, integers, judge::Timing, lists};

pub struct Vectorise;

/// An expression in `a` and `b`: on two numbers, and then on two arrays.
fn term(source: &mut Source) -> [String; 2] {
    let (small, modulus) = (source.number(2..=9), source.number(11..=59));
    let same = |text: String| [text.clone(), text];
    match source.number(0..=4) {
        0 => same(format!("abs(a - b) // {small}")),
        1 => same(format!("(a * b + {small}) % {modulus}")),
        2 => same(format!("(a ^ b) & {modulus}")),
        3 => [format!("max(a - b, {small}) * a"), format!("np.maximum(a - b, {small}) * a")],
        _ => [format!("min(a * b, {modulus})"), format!("np.minimum(a * b, {modulus})")],
    }
}

fn condition(source: &mut Source) -> String {
    let constant = source.number(-40..=40);
    match source.number(0..=2) {
        0 => format!("a + b > {constant}"),
        1 => format!("abs(a - b) <= {}", constant + 50),
        _ => format!("a * b >= {constant}"),
    }
}

impl Family for Vectorise {
    const ID: &str = "vectorise";
    const SUMMARY: &str = "Rewrite nested loops with numpy";
    const NEEDS_NUMPY: bool = true;
    const TIMINGS: [Timing; 3] = [Timing {
        calls: 1,
        tolerance: 1.5,
        advice: "Broadcast a column against a row, so that no loop is left in Python. Ask for \
                 np.int64, because the default integer has 32 bits here.",
    }; 3];

    fn problem(source: &mut Source) -> Problem {
        let ([term, on_arrays], condition) = (term(source), condition(source));
        // The hard level's sum is too large for numpy's default integer.
        let weight = source.number(100_000..=999_999);
        let (slow, fast) = source.by_level(
            (
                format!(
                    "total = 0\nfor a in values:\n    for b in values:\n        total += {term}\nreturn total"
                ),
                format!("return int(({on_arrays}).sum())"),
            ),
            (
                format!(
                    "totals = []\nfor a in values:\n    total = 0\n    for b in values:\n        if {condition}:\n            total += {term}\n    totals.append(total)\nreturn totals"
                ),
                format!("return (({on_arrays}) * ({condition})).sum(axis=1).tolist()"),
            ),
            (
                format!(
                    "total = 0\nfor i, a in enumerate(values):\n    for j, b in enumerate(values):\n        if j > i and {condition}:\n            total += ({term}) * (j - i) * {weight}\nreturn total"
                ),
                format!(
                    "places = np.arange(len(values))\ngaps = np.maximum(places - places[:, None], 0)\nreturn int((({on_arrays}) * ({condition}) * gaps).sum()) * {weight}"
                ),
            ),
        );
        let define =
            |body: &str| format!("def pairwise(values):\n    {}", body.replace('\n', "\n    "));
        let fast = format!("b = np.array(values, dtype=np.int64)\na = b[:, None]\n{fast}");
        Problem {
            function: "pairwise",
            slow: define(&slow),
            fast: format!("import numpy as np\n\n\n{}", define(&fast)),
            workload: vec![integers(source, 300, 100)],
            cases: lists(source),
        }
    }
}
