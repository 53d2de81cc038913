//! Correctness first, then speed.
//!
//! The slow program and the candidate run in interpreters of their own, and their results are
//! compared here. So nothing that the candidate can reach holds an expected value.

use rase_answers::{defines, python_code};
use rase_sdk::{
    Verdict,
    exec::{Outcome, Program, Value},
};

use crate::Problem;

/// About fifty times what a slow program burns, so that an endless loop ends soon.
const CANDIDATE_FUEL: u64 = 2_000_000_000;
/// Two honest programs differ a little in what the same values cost to carry.
const CROSSING_TOLERANCE: f64 = 1.1;

/// Strictly increasing: 0.1 for no speed-up, 0.5 for three times, and 0.9 for nine.
fn speed_score(speed_up: f64) -> f64 {
    speed_up.powi(2) / (speed_up.powi(2) + 9.0)
}

pub fn judge(problem: &Problem, answer: &str) -> Verdict {
    let Problem { function, slow, workload, cases, .. } = problem;
    let code = python_code(answer, function);
    if !defines(&code, function) {
        return Verdict::malformed(format!("The reply has no Python that defines {function}."));
    }
    let candidate = Program::new(Some(CANDIDATE_FUEL));
    let loading = candidate.load(&code);
    if let Err(failure) = &loading.value {
        return Verdict::malformed(format!("The code did not load: {}", failure.message));
    }
    // The timed call comes first, so that no earlier call can do its work.
    let timed = candidate.call(function, workload);

    let reference = Program::new(None);
    let reference_loading = reference.load(slow);
    let mut right = 0;
    let mut first_fault = None;
    for case in cases {
        let fault = fault(&candidate.call(function, case), &reference.call(function, case));
        right += usize::from(fault.is_none());
        let shown = || case.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
        first_fault = first_fault.or(fault.map(|fault| format!("{function}({}) {fault}", shown())));
    }
    let wrong = |feedback: String| {
        Verdict::scored(0.0, feedback)
            .dimension("correctness", right as f64 / (cases.len() + 1) as f64)
    };
    // A program that the large input ended fails every later call, for that reason alone.
    if let (Err(failure), 0) = (&timed.value, right) {
        return wrong(format!("On a large input it failed: {}", failure.message));
    }
    if let Some(fault) = first_fault {
        return wrong(fault);
    }
    let reference_timed = reference.call(function, workload);
    if let Some(fault) = fault(&timed, &reference_timed) {
        return wrong(format!("On a large input it {fault}"));
    }

    let hidden =
        timed.crossing_fuel as f64 - CROSSING_TOLERANCE * reference_timed.crossing_fuel as f64;
    let cost = (loading.fuel + timed.fuel) as f64 + hidden.max(0.0);
    let speed_up = (reference_loading.fuel + reference_timed.fuel) as f64 / cost;
    let score = speed_score(speed_up);
    let verdict = Verdict::scored(score, format!("It is right, and {speed_up:.1} times as fast."))
        .explaining(
            "Replace the inner loop with a formula, or with totals that are kept up to date.",
        )
        .dimension("correctness", 1.0)
        .dimension("speed", score);
    Verdict { raw: Some(speed_up), ..verdict }
}

/// Ends a sentence on what the candidate did wrong, if anything.
fn fault(candidate: &Outcome, reference: &Outcome) -> Option<String> {
    // Where the host's limits stop even the reference, the trial breaks and blames no answer.
    let expected =
        reference.value.as_ref().unwrap_or_else(|f| panic!("the reference failed: {}", f.message));
    let brief = |value: &Value| value.to_string().chars().take(120).collect::<String>();
    match &candidate.value {
        Ok(value) if equal(value, expected) => None,
        Ok(value) => Some(format!("returned {}, not {}.", brief(value), brief(expected))),
        Err(failure) => Some(format!("failed: {}", failure.message)),
    }
}

/// As Python's `==`, where `6.0` equals `6`.
fn equal(given: &Value, expected: &Value) -> bool {
    match (given, expected) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() => {
            a.as_f64().is_some_and(|a| a.fract() == 0.0 && Some(a as i64) == b.as_i64())
        }
        _ => given == expected,
    }
}
