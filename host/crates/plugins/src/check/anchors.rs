//! Measures a program task's anchors again, by running the programs that define them.

use rase_core::{Anchor, stats::mean};
use serde::Serialize;

use super::{Finding, Reviewer, Rule, cases::Case, quote};

/// An honest anchor is further off than this about once in a thousand checks.
const STANDARD_ERRORS: f64 = 3.7;
/// Extra tolerance for results that hardly vary, as a share of the distance to the next anchor.
const SLACK: f64 = 0.02;

#[derive(Debug, Serialize)]
pub struct Measurement {
    pub name: String,
    pub stated: f64,
    pub measured: f64,
    pub standard_error: f64,
}

impl Reviewer {
    pub(super) async fn measure_anchors(&mut self, cases: &[Case]) -> Result<(), Finding> {
        let (anchors, baseline) =
            (self.task.info().anchors.clone(), self.task.info().baseline.clone());
        let fits = |Case { samples, .. }: &Case| {
            samples.good.len() + 1 == anchors.len() && samples.good.first() == baseline.as_ref()
        };
        if !cases.iter().all(fits) {
            let message = "its good samples must be one program for each anchor but the last, the baseline first";
            self.fail(Rule::Anchors, message.to_owned());
            return Ok(());
        }
        let bound = &anchors[anchors.len() - 1];
        for (place, Anchor { name, raw: stated, .. }) in
            anchors[..anchors.len() - 1].iter().enumerate()
        {
            let (mut raws, mut scores) = (Vec::new(), Vec::new());
            for Case { instance, samples, .. } in cases {
                let verdict = self.evaluate(instance, &samples.good[place]).await?;
                let Some(raw) = verdict.raw else {
                    let message =
                        format!("its `{name}` program fails: {}", quote(&verdict.feedback));
                    self.fail(Rule::ReferenceAnswer, message);
                    return Ok(());
                };
                if (raw - bound.raw) * (bound.raw - stated) > 1e-9 {
                    self.fail(
                        Rule::Anchors,
                        format!("its `{name}` program passes the bound, at {raw}"),
                    );
                }
                if verdict.expected.is_some() {
                    let message =
                        "it reveals an answer, which an improver could then copy".to_owned();
                    self.fail(Rule::ReferenceAnswer, message);
                }
                raws.push(raw);
                scores.push(verdict.score);
            }
            let measured = mean(raws.iter().copied()).unwrap_or(0.0);
            let variance = mean(raws.iter().map(|raw| (raw - measured).powi(2))).unwrap_or(0.0);
            let standard_error = (variance / (raws.len() - 1).max(1) as f64).sqrt();
            let allowed =
                STANDARD_ERRORS * standard_error + SLACK * (anchors[place + 1].raw - stated).abs();
            if (measured - stated).abs() > allowed {
                let message = format!(
                    "its anchor `{name}` is {stated}, but measures {measured:.4} ± {standard_error:.4}"
                );
                self.fail(Rule::Anchors, message);
            }
            let score = mean(scores).unwrap_or(0.0);
            if place == 0 && !(0.35..=0.65).contains(&score) {
                let message = format!(
                    "its baseline scores {score:.2}, not about 0.5. Score with the SDK's `measured`"
                );
                self.fail(Rule::Anchors, message);
            }
            self.review.anchors.push(Measurement {
                name: name.clone(),
                stated: *stated,
                measured,
                standard_error,
            });
        }
        Ok(())
    }
}
