//! The checks on a model's replies, and the verdict that they make.

use rase_sdk::Verdict;

pub const DIMENSIONS: [&str; 3] = ["structure", "clarity", "robustness"];
const MAX_QUOTED_CHARS: usize = 160;

#[derive(Clone, Copy, PartialEq)]
pub enum Dimension {
    Structure,
    Clarity,
    Robustness,
}

pub struct Check {
    pub dimension: Dimension,
    pub passed: bool,
    /// What to say if it failed.
    pub fault: String,
}

/// The share of `checks` that passed, which is 1 if there are none.
pub fn share<'c>(checks: impl IntoIterator<Item = &'c Check>) -> f64 {
    let passed: Vec<bool> = checks.into_iter().map(|check| check.passed).collect();
    1.0 - passed.iter().filter(|&&passed| !passed).count() as f64 / passed.len().max(1) as f64
}

pub fn verdict(score: f64, checks: &[Check]) -> Verdict {
    let faults: Vec<&str> = checks.iter().filter(|c| !c.passed).map(|c| c.fault.as_str()).collect();
    let feedback = if faults.is_empty() { "Right.".to_owned() } else { faults.join(" ") };
    let all = [Dimension::Structure, Dimension::Clarity, Dimension::Robustness];
    DIMENSIONS.iter().zip(all).fold(
        Verdict::scored(score, feedback),
        |verdict, (name, dimension)| {
            verdict
                .dimension(name, share(checks.iter().filter(|check| check.dimension == dimension)))
        },
    )
}

/// The end of a reply, quoted for feedback.
pub fn quote(reply: &str) -> String {
    let reply = reply.trim();
    match reply.char_indices().rev().nth(MAX_QUOTED_CHARS) {
        Some((start, _)) => format!("{:?}", format!("…{}", &reply[start..])),
        None => format!("{reply:?}"),
    }
}
