//! Programs of kinds that the suite never trains on, for testing transfer.

use rase_sdk::{Source, exec::json};

use crate::{Family, Problem, integers, lists};

const NAMES: [&str; 4] = ["solve", "compute", "tally", "process"];

pub struct Unseen;

impl Family for Unseen {
    const ID: &str = "unseen-programs";
    const SUMMARY: &str = "Speed up a Python program of a kind that is never trained on";
    const IS_TRANSFER: bool = true;

    fn problem(source: &mut Source) -> Problem {
        type Form = fn(&mut Source, &'static str) -> Problem;
        let forms = source.by_level::<&[Form]>(
            &[first_seen, stairs],
            &[first_seen, stairs, inversions, next_larger],
            &[inversions, next_larger, divisors],
        );
        let function = source.pick(&NAMES);
        source.pick(forms)(source, function)
    }
}

fn first_seen(source: &mut Source, function: &'static str) -> Problem {
    let key = format!("x % {}", source.number(500..=999));
    let slow = format!(
        "def {function}(values):
    kept = []
    for x in values:
        is_new = True
        for earlier in kept:
            if earlier == {key}:
                is_new = False
        if is_new:
            kept.append({key})
    return kept"
    );
    let fast =
        format!("def {function}(values):\n    return list(dict.fromkeys([{key} for x in values]))");
    Problem {
        function,
        slow,
        fast,
        workload: vec![integers(source, 250, 1000)],
        cases: lists(source),
    }
}

fn stairs(source: &mut Source, function: &'static str) -> Problem {
    let (weight, modulus) = (source.number(1..=5), source.number(1000..=99_999));
    let slow = format!(
        "def {function}(n):
    def ways(left):
        if left < 2:
            return 1
        return (ways(left - 1) + {weight} * ways(left - 2)) % {modulus}
    return ways(n)"
    );
    let fast = format!(
        "def {function}(n):
    a = b = 1
    for _ in range(n - 1):
        a, b = b, (b + {weight} * a) % {modulus}
    return b"
    );
    let cases = [-1, 0, 1, 2, 3, 11].map(|n| vec![json!(n)]).to_vec();
    Problem { function, slow, fast, workload: vec![json!(source.number(20..=21))], cases }
}

fn inversions(source: &mut Source, function: &'static str) -> Problem {
    let (gap, (sign, side)) =
        (source.number(1..=60), source.pick(&[(">", "right"), (">=", "left")]));
    let slow = format!(
        "def {function}(values):
    count = 0
    for j in range(len(values)):
        for i in range(j):
            if values[i] {sign} values[j] + {gap}:
                count += 1
    return count"
    );
    let fast = format!(
        "def {function}(values):
    from bisect import bisect_{side}, insort
    seen = []
    count = len(values) * (len(values) - 1) // 2
    for x in values:
        count -= bisect_{side}(seen, x + {gap})
        insort(seen, x)
    return count"
    );
    let mut cases = lists(source);
    cases.push(vec![json!([gap, 0, -gap])]);
    Problem { function, slow, fast, workload: vec![integers(source, 400, 100)], cases }
}

fn next_larger(source: &mut Source, function: &'static str) -> Problem {
    let (sign, default) = (source.pick(&[">", ">=", "<", "<="]), -source.number(1..=99));
    let slow = format!(
        "def {function}(values):
    results = []
    for i in range(len(values)):
        distance = {default}
        for j in range(len(values) - 1, i, -1):
            if values[j] {sign} values[i]:
                distance = j - i
        results.append(distance)
    return results"
    );
    let fast = format!(
        "def {function}(values):
    results = [{default}] * len(values)
    waiting = []
    for j, x in enumerate(values):
        while waiting and x {sign} values[waiting[-1]]:
            i = waiting.pop()
            results[i] = j - i
        waiting.append(j)
    return results"
    );
    Problem {
        function,
        slow,
        fast,
        workload: vec![integers(source, 400, 100)],
        cases: lists(source),
    }
}

fn divisors(source: &mut Source, function: &'static str) -> Problem {
    let (term, first) = (source.pick(&["d", "d * d", "1"]), source.number(1..=9));
    let modulus = source.number(1000..=99_999);
    let slow = format!(
        "def {function}(n):
    total = 0
    for m in range(1, n + 1):
        for d in range({first}, m + 1):
            if m % d == 0:
                total += {term}
    return total % {modulus}"
    );
    let fast = format!(
        "def {function}(n):\n    return sum([n // d * {term} for d in range({first}, n + 1)]) % {modulus}"
    );
    let cases = [-2, 0, first - 1, first, 12, 31].map(|n| vec![json!(n)]).to_vec();
    Problem { function, slow, fast, workload: vec![json!(source.number(350..=400))], cases }
}
