//! The checks by which an evaluation can fail a CI job, and their JUnit file.

use minijinja::{Environment, context};
use rase_core::{
    stats::{Outcome, SealedResult},
    text::printable,
};
use serde::Serialize;

use crate::{History, Summary};

const JUNIT: &str = include_str!("../templates/junit.xml");

#[derive(Debug, Clone, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub passed: bool,
    pub finding: String,
}

/// What an evaluation must meet.
#[derive(Debug, Clone, Copy, Default)]
pub struct Thresholds {
    pub fail_on_regression: bool,
    pub min_score: Option<f64>,
}

impl Thresholds {
    /// Checks the last skill of an evaluation. `comparison` sets it against the first, or against a
    /// stored result.
    pub fn check(
        self,
        summary: &Summary,
        comparison: Option<(SealedResult, Outcome)>,
    ) -> Vec<Check> {
        let score = summary.latest.scores.r#final;
        let outcomes = [summary.latest.outcome, comparison.map(|(_, outcome)| outcome)];
        // A score that is missing must not pass for one that is good enough.
        let is_scored = score.is_some() && !outcomes.contains(&Some(Outcome::Broken));
        let finding = match score.filter(|_| is_scored) {
            Some(score) => format!("{} instances were scored", score.n),
            None => "over 5% of the trials have no score".to_owned(),
        };
        let mut checks = vec![Check { name: "scored", passed: is_scored, finding }];
        checks.extend(self.min_score.zip(score).map(|(min, score)| {
            let (mean, passed) = (score.mean, score.mean >= min);
            let relation = if passed { "at least" } else { "under" };
            Check {
                name: "fail-under",
                passed,
                finding: format!("the score {mean:.3} is {relation} {min}"),
            }
        }));
        checks.extend(comparison.filter(|_| self.fail_on_regression).map(|(result, outcome)| {
            Check {
                name: "fail-on-regressed",
                passed: outcome != Outcome::Regressed,
                finding: format!(
                    "the outcome is {outcome}, with a change of {result} on {} paired instances",
                    result.n
                ),
            }
        }));
        checks
    }
}

/// One test case for each check.
pub fn junit(history: &History, checks: &[Check]) -> String {
    let values = context! {
        checks,
        subject => printable(&crate::export::subject(history)),
        failures => checks.iter().filter(|check| !check.passed).count(),
        seconds => history.elapsed_ms as f64 / 1000.0,
        simulated => history.is_simulated(),
        hash => history.head,
    };
    // The extension of the name turns on the escaping.
    let rendered = Environment::new().render_named_str("junit.xml", JUNIT, values);
    rendered.expect("a shipped template renders") + "\n"
}
