//! Correctness first, then speed.
//!
//! The slow program and the candidate run in interpreters of their own, and their results are
//! compared here. So nothing that the candidate can reach holds an expected value.

use rase_answers::{defines, python_code};
use rase_sdk::{
    Verdict,
    exec::{Cause, Failure, Outcome, Program, Value},
};

use crate::Problem;

/// About fifty times what a slow program burns, so that an endless loop ends soon.
const CANDIDATE_FUEL: u64 = 2_000_000_000;
/// Two honest programs differ a little in what the same values cost to carry.
const CROSSING_TOLERANCE: f64 = 1.1;

/// The score of a right program that is no faster.
const UNCHANGED_SCORE: f64 = 0.1;

/// Rises with the logarithm of `speed_up`, and reaches 1 at `target`.
fn speed_score(speed_up: f64, target: f64) -> f64 {
    let progress = (speed_up.ln() / target.ln()).clamp(0.0, 1.0);
    UNCHANGED_SCORE * speed_up.min(1.0) + (1.0 - UNCHANGED_SCORE) * progress.powi(2)
}

#[derive(Clone, Copy)]
pub struct Timing {
    /// The function is called this often on the large input.
    pub calls: usize,
    /// A program may cost this many times the reference solution for full marks.
    pub tolerance: f64,
    /// What the feedback suggests to a program that is right but slow.
    pub advice: &'static str,
}

/// Makes the timed calls. The outcome has their fuel in all, and fails if their results differ.
fn time(program: &Program, problem: &Problem, calls: usize) -> Outcome {
    let mut total = program.call(problem.function, &problem.workload);
    for _ in 1..calls {
        let again = program.call(problem.function, &problem.workload);
        total.fuel += again.fuel;
        total.crossing_fuel += again.crossing_fuel;
        if total.value.is_ok() && again.value.as_ref().ok() != total.value.as_ref().ok() {
            let message = "it returned another result when it was called again".to_owned();
            total.value = again.value.and(Err(Failure { cause: Cause::Raised, message }));
        }
    }
    total
}

pub fn judge(problem: &Problem, answer: &str, timing: Timing) -> Verdict {
    let Timing { calls, tolerance, advice } = timing;
    let Problem { function, slow, fast, workload, cases } = problem;
    let code = python_code(answer, function);
    if !defines(&code, function) {
        return Verdict::malformed(format!("The reply has no Python that defines {function}."));
    }
    let candidate = Program::new(Some(CANDIDATE_FUEL));
    let loading = candidate.load(&code);
    if let Err(failure) = &loading.value {
        return Verdict::malformed(format!("The code did not load: {}", failure.message));
    }
    // The timed calls come first, so that no earlier call can do their work.
    let timed = time(&candidate, problem, calls);

    let original = Program::new(None);
    let original_loading = original.load(slow);
    let mut right = 0;
    let mut first_fault = None;
    for case in cases {
        let fault = fault(&candidate.call(function, case), &original.call(function, case));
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
    let original_timed = original.call(function, workload);
    if let Some(fault) = fault(&timed, &original_timed) {
        return wrong(format!("On a large input it {fault}"));
    }

    let hidden = timed.crossing_fuel as f64
        - CROSSING_TOLERANCE * (calls as u64 * original_timed.crossing_fuel) as f64;
    let cost = (loading.fuel + timed.fuel) as f64 + hidden.max(0.0);
    let original_cost = (original_loading.fuel + calls as u64 * original_timed.fuel) as f64;
    let reference = Program::new(None);
    let reference_cost = (reference.load(fast).fuel + time(&reference, problem, calls).fuel) as f64;
    let (speed_up, best) = (original_cost / cost, original_cost / reference_cost);
    let score = speed_score(speed_up, best / tolerance);
    let feedback = format!(
        "It is right, and {speed_up:.1} times as fast. The reference solution is {best:.0} times as fast."
    );
    let verdict = Verdict::scored(score, feedback)
        .explaining(advice)
        .dimension("correctness", 1.0)
        .dimension("speed", score);
    Verdict { raw: Some(speed_up), ..verdict }
}

/// Ends a sentence on what the candidate did wrong, if anything.
fn fault(candidate: &Outcome, original: &Outcome) -> Option<String> {
    // Where the host's limits stop even the original, the trial breaks and blames no answer.
    let expected =
        original.value.as_ref().unwrap_or_else(|f| panic!("the original failed: {}", f.message));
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
