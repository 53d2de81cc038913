//! The answers on performance, transfer and recursion, and whether the gain per token grows during
//! a run.

use rase_core::{
    stats::{Observation, Outcome, mean},
    text::counted,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{ArmFindings, CellRecord, Finding, Results, finding::Correction};
use crate::analysis::Point;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Answers {
    pub model: String,
    pub arm: String,
    /// Whether the result is better than the baseline.
    pub performance: Answer,
    /// Whether the gain holds on other tasks.
    pub transfer: Answer,
    /// Whether the last improver beats the first, at an equal budget.
    pub recursion: Answer,
    pub returns: Returns,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Answer {
    #[serde(flatten)]
    pub finding: Finding,
    /// The reason for the outcome, in words.
    pub reason: String,
}

impl From<Finding> for Answer {
    fn from(finding: Finding) -> Self {
        Self { reason: finding.meaning().to_owned(), finding }
    }
}

impl Answer {
    fn unmeasured(why: &str) -> Self {
        Self { finding: Finding::unmeasured(), reason: format!("not measured, as {why}") }
    }
}

impl Answers {
    pub(super) fn of(results: &Results, model: usize, first: &ArmFindings) -> Self {
        let has_transfer = !results.design.terms.transfer_tasks.is_empty();
        Self {
            model: first.model.clone(),
            arm: first.arm.clone(),
            performance: first.performance.clone().into(),
            transfer: match has_transfer {
                true => first.transfer.clone().into(),
                false => Answer::unmeasured("no task was set aside with `transfer`"),
            },
            recursion: recursion(results, model),
            returns: Returns::of(results, model),
        }
    }

    pub fn each(&self) -> [(&'static str, &Answer); 3] {
        [
            ("Performance", &self.performance),
            ("Transfer", &self.transfer),
            ("Recursion", &self.recursion),
        ]
    }
}

fn recursion(results: &Results, model: usize) -> Answer {
    let design = results.design;
    if design.starts == 0 {
        return Answer::unmeasured("`recursion` is off");
    } else if !design.tests_recursion() {
        return Answer::unmeasured("the first arm never rewrites its improver");
    }
    let cells = || results.of(model, 0);
    let tokens =
        cells().flat_map(|cell| cell.recursion_runs.iter().flatten()).map(|run| run.tokens).sum();
    // All starts of a seed are tested on the same rows, so more starts, like more seeds, do not
    // reduce the sampling error of those rows.
    let correction = Correction {
        comparisons: design.models.len(),
        reuse: design.terms.reuse() * design.starts as f64,
    };
    let finding = Finding::of(cells().map(CellRecord::recursion), correction, tokens).clamped(1.0);
    let rewritten = cells().filter(|cell| cell.run.improvers.is_some()).count();
    let reason = match rewritten {
        0 if finding.outcome != Outcome::Broken => "no run adopted a rewritten improver".to_owned(),
        _ => {
            let runs = counted(design.seeds.len(), "run");
            format!("{}; {rewritten} of {runs} adopted a rewritten improver", finding.meaning())
        }
    };
    Answer { finding, reason }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Trend {
    Growing,
    Shrinking,
    Unresolved,
}

/// The training gain per 10,000 tokens, in the first and in the last half of a run's generations.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Returns {
    pub trend: Trend,
    pub early: Option<f64>,
    pub late: Option<f64>,
    /// The 95% confidence interval of `late` minus `early`.
    pub interval: Option<[f64; 2]>,
    /// The number of runs that had at least two generations.
    pub n: usize,
    /// The trend, in words.
    pub finding: String,
}

/// The gain per 10,000 tokens in the early and the late half of the search. With an odd number of
/// generations, the middle one is in neither half.
fn rates(course: &[Point]) -> Option<[f64; 2]> {
    let searched = course.get(1..)?;
    let rate = |points: &[Point]| {
        let gain: f64 = points.iter().filter_map(|point| Some(point.gain?.value)).sum();
        let tokens: u64 = points.iter().filter_map(|point| point.tokens).sum();
        (tokens > 0).then(|| 10_000.0 * gain / tokens as f64)
    };
    let half = searched.len() / 2;
    Some([rate(&searched[..half])?, rate(&searched[searched.len() - half..])?])
}

impl Returns {
    fn of(results: &Results, model: usize) -> Self {
        let runs = Vec::from_iter(results.of(model, 0).filter_map(|cell| rates(&cell.run.course)));
        let changes =
            runs.iter().map(|[early, late]| Some(Observation { value: late - early, error: 0.0 }));
        let correction = Correction { comparisons: results.design.models.len(), reuse: 0.0 };
        let change = Finding::of(changes, correction, 0);
        let [early, late] = [0, 1].map(|half| mean(runs.iter().map(|rates| rates[half])));
        let (trend, words) = match change.outcome {
            Outcome::Improved => (Trend::Growing, "growing"),
            Outcome::Regressed => (Trend::Shrinking, "shrinking"),
            _ => (Trend::Unresolved, "not shown to grow or to shrink"),
        };
        let finding = match early.zip(late) {
            Some((early, late)) => format!(
                "{words}: 10,000 tokens gained {early:+.3} in training early and {late:+.3} late, a \
                 change of {change:.3}"
            ),
            None => "not measured, as no run had two generations".to_owned(),
        };
        Self { trend, early, late, interval: change.interval, n: runs.len(), finding }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_halves_leave_out_the_baseline_and_the_middle() {
        let point = |(gain, tokens): (f64, u64)| Point {
            gain: Some(gain.into()),
            tokens: Some(tokens),
            ..Point::default()
        };
        let course =
            [(9.0, 1), (0.5, 5_000), (0.25, 10_000), (9.0, 1), (0.0, 10_000), (0.25, 10_000)]
                .map(point);
        assert_eq!(rates(&course), Some([0.5, 0.125]));
        assert_eq!(rates(&course[..2]), None);
        assert_eq!(rates(&[]), None);
    }
}
