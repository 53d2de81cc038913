//! Sums over all pairs of a list, or all of its slices.

use rase_sdk::{Source, exec::json};

use super::condition;
use crate::{Problem, integers, lists};

/// The slow program, with `body` run for each pair `a`, `b` that passes `condition`.
fn over_pairs(function: &str, condition: &str, body: &str, modulus: &str) -> String {
    let [of_a, of_b] = ["a", "b"].map(|name| condition.replace('X', name));
    format!(
        "def {function}(values):
    total = 0
    for i, a in enumerate(values):
        for b in values[i + 1:]:
            if {of_a} and {of_b}:
                total += {body}
    return total{modulus}"
    )
}

/// `fast` sets `total` from the list `kept`.
fn problem(
    source: &mut Source,
    function: &'static str,
    modulus: &str,
    [body, fast]: [&str; 2],
) -> Problem {
    let condition = condition(source);
    let fast = format!(
        "def {function}(values):\n    kept = [x for x in values if {}]\n    {}\n    return total{modulus}",
        condition.replace('X', "x"),
        fast.replace('\n', "\n    ")
    );
    let slow = over_pairs(function, &condition, body, modulus);
    Problem {
        function,
        slow,
        fast,
        workload: vec![integers(source, 260, 100)],
        cases: lists(source),
    }
}

pub fn polynomial(source: &mut Source, function: &'static str, modulus: &str) -> Problem {
    let (sign, formula) = source.pick(&[
        ("-", "len(kept) * sum(squares) - sum(kept) ** 2"),
        ("+", "(len(kept) - 2) * sum(squares) + sum(kept) ** 2"),
        ("*", "(sum(squares) ** 2 - sumprod(squares, squares)) // 2"),
    ]);
    let fast =
        format!("from math import sumprod\nsquares = [x * x for x in kept]\ntotal = {formula}");
    problem(source, function, modulus, [&format!("(a {sign} b) ** 2"), &fast])
}

pub fn ordered(source: &mut Source, function: &'static str, modulus: &str) -> Problem {
    let (body, weights) = source.pick(&[
        ("abs(a * a - b * b)", "range(1 - n, n, 2)"),
        ("max(a * a, b * b)", "range(n)"),
        ("min(a * a, b * b)", "range(n - 1, -1, -1)"),
    ]);
    let fast = format!(
        "from math import sumprod\nn = len(kept)\ntotal = sumprod(sorted([x * x for x in kept]), {weights})"
    );
    problem(source, function, modulus, [body, &fast])
}

pub fn residues(source: &mut Source, function: &'static str, modulus: &str) -> Problem {
    let divisor = source.pick(&[5, 10, 13, 17, 25]);
    let fast = format!(
        "from collections import Counter\ncounts = Counter([x * x % {divisor} for x in kept])\n\
         total = sum([n * (counts[-r % {divisor}] - (2 * r % {divisor} == 0)) for r, n in counts.items()]) // 2"
    );
    problem(source, function, modulus, [&format!("(a * a + b * b) % {divisor} == 0"), &fast])
}

pub fn slices(source: &mut Source, function: &'static str, modulus: &str) -> Problem {
    let offset = source.number(1..=20);
    let slow = format!(
        "def {function}(values):
    total = 0
    for start in range(len(values)):
        running = 0
        for x in values[start:]:
            running += x - {offset}
            total += running * running
    return total{modulus}"
    );
    let fast = format!(
        "def {function}(values):
    from itertools import accumulate
    from math import sumprod
    sums = list(accumulate([x - {offset} for x in values], initial=0))
    total = len(sums) * sumprod(sums, sums) - sum(sums) ** 2
    return total{modulus}"
    );
    let mut cases = lists(source);
    cases.push(vec![json!([offset, offset])]);
    Problem { function, slow, fast, workload: vec![integers(source, 260, 100)], cases }
}
