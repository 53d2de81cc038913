//! Sums of squares: over a series, over pairs, and over ranges of a list.

mod pairs;
mod repeated_work;

use rase_sdk::{
    Level, Source,
    exec::{Value, json},
};

use self::{
    pairs::{ordered, polynomial, residues, slices},
    repeated_work::{by_addition, from_extreme, prefixes},
};
use crate::{Family, Problem, every_constant, integers};

const NAMES: [&str; 4] = ["sum_of_squares", "square_total", "energy", "squared_sum"];

pub struct Squares;

impl Family for Squares {
    const ID: &str = "sum-of-squares";
    const SUMMARY: &str = "Speed up a Python program that sums squares";

    fn problem(source: &mut Source) -> Problem {
        type Form = fn(&mut Source, &'static str, &str) -> Problem;
        let forms = source.by_level::<&[Form]>(
            &[by_addition, from_extreme, prefixes],
            &[series, polynomial, ranges, ordered],
            &[ordered, residues, slices, ranges],
        );
        let reduces = source.chance(source.by_level(0.3, 0.5, 1.0));
        let modulus =
            if reduces { format!(" % {}", source.number(1000..=99_999)) } else { String::new() };
        let function = source.pick(&NAMES);
        source.pick(forms)(source, function, &modulus)
    }
}

/// A test of `X`.
fn condition(source: &mut Source) -> String {
    let (divisor, bound) = (source.number(3..=9), source.number(20..=60));
    match source.index(4) {
        0 => format!("X % {divisor} != {}", source.number(0..=divisor - 1)),
        1 => format!("X > -{bound}"),
        2 => format!("X <= {bound}"),
        _ => format!("abs(X) >= {}", bound / 2),
    }
}

fn series(source: &mut Source, function: &'static str, modulus: &str) -> Problem {
    let (start, step, offset) = (source.number(0..=9), source.number(1..=4), source.number(1..=20));
    let slow = format!(
        "def {function}(n):
    total = 0
    for i in range({start}, n + 1, {step}):
        square = 0
        for _ in range(i + {offset}):
            square += i + {offset}
        total += square
    return total{modulus}"
    );
    let first = start + offset;
    let fast = format!(
        "def {function}(n):
    m = len(range({start}, n + 1, {step}))
    squares = (m - 1) * m * (2 * m - 1) // 6
    total = m * {first} ** 2 + {first} * {step} * m * (m - 1) + {step} ** 2 * squares
    return total{modulus}"
    );
    let sizes = [-3, 0, start - 1, start, start + 1, start + step, source.number(10..=25)];
    let large = (200.0 * (step as f64).sqrt()) as i64 + source.number(0..=40);
    Problem {
        function,
        slow,
        fast,
        workload: vec![json!(large)],
        cases: sizes.map(|n| vec![json!(n)]).to_vec(),
    }
}

fn ranges(source: &mut Source, function: &'static str, modulus: &str) -> Problem {
    let condition = condition(source);
    let [of_item, of_x] = ["values[i]", "x"].map(|name| condition.replace('X', name));
    let end = source.pick(&["right", "right + 1"]);
    let clamps = source.level == Level::Hard;
    let guard = if clamps { "0 <= i < len(values) and " } else { "" };
    let slow = format!(
        "def {function}(values, queries):
    results = []
    for left, right in queries:{}
        total = 0
        for i in range(left, {end}):
            if {guard}{of_item}:
                total += values[i] ** 2
        results.append(total{modulus})
    return results",
        if clamps { "" } else { "  # both are indices of values" }
    );
    let fast = format!(
        "def {function}(values, queries):
    from itertools import accumulate
    prefix = list(accumulate([x * x if {of_x} else 0 for x in values], initial=0))
    size = len(values)
    results = []
    for left, right in queries:
        start = left if left > 0 else 0
        stop = {end} if {end} < size else size
        total = prefix[stop] - prefix[start] if start < stop else 0
        results.append(total{modulus})
    return results"
    );
    let mut cases = vec![
        vec![json!([]), json!([])],
        vec![integers(source, 1, 100), json!([[0, 0]])],
        vec![integers(source, 8, 100), json!([[0, 7], [2, 5], [3, 3], [2, 5]])],
        vec![integers(source, 8, 100), json!([[7, 0], [4, 3]])],
        vec![every_constant(), json!([[0, 130]])],
    ];
    cases.extend(
        clamps.then(|| vec![integers(source, 6, 100), json!([[-2, 3], [2, 9], [7, 9], [-4, -2]])]),
    );
    let queries: Value =
        (0..70).map(|_| json!([source.number(0..=40), source.number(250..=299)])).collect();
    Problem { function, slow, fast, workload: vec![integers(source, 300, 100), queries], cases }
}
