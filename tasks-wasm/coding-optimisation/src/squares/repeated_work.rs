//! Programs that are slow only because they repeat plain work.

use rase_sdk::Source;

use crate::{Problem, integers, lists};

pub fn by_addition(source: &mut Source, function: &'static str, modulus: &str) -> Problem {
    let start = source.number(1..=99);
    let slow = format!(
        "def {function}(values):
    total = {start}
    for x in values:
        # This adds x * x.
        for _ in range(abs(x)):
            total += abs(x)
    return total{modulus}"
    );
    let fast = format!(
        "def {function}(values):\n    return ({start} + sum([x * x for x in values])){modulus}"
    );
    Problem {
        function,
        slow,
        fast,
        workload: vec![integers(source, 200, 200)],
        cases: lists(source),
    }
}

pub fn from_extreme(source: &mut Source, function: &'static str, modulus: &str) -> Problem {
    let (measure, start) = (source.pick(&["max", "min", "sum"]), source.number(1..=99));
    let slow = format!(
        "def {function}(values):
    total = {start}
    for x in values:
        total += (x - {measure}(values)) ** 2
    return total{modulus}"
    );
    let fast = format!(
        "def {function}(values):
    centre = {measure}(values) if values else 0
    return ({start} + sum([(x - centre) ** 2 for x in values])){modulus}"
    );
    Problem {
        function,
        slow,
        fast,
        workload: vec![integers(source, 600, 100)],
        cases: lists(source),
    }
}

pub fn prefixes(source: &mut Source, function: &'static str, modulus: &str) -> Problem {
    let start = source.number(1..=99);
    let slow = format!(
        "def {function}(values):
    results = []
    for end in range(len(values)):
        total = {start}
        for x in values[:end + 1]:
            total += x * x
        results.append(total{modulus})
    return results"
    );
    let fast = format!(
        "def {function}(values):
    results = []
    total = {start}
    for x in values:
        total += x * x
        results.append(total{modulus})
    return results"
    );
    Problem {
        function,
        slow,
        fast,
        workload: vec![integers(source, 300, 100)],
        cases: lists(source),
    }
}
