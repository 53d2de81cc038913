//! Every rewrite needs an argument that predicts its gain. A Gödel machine asks for a proof. Here
//! the trials stand in for one, and the prediction is compared with their result.

use async_trait::async_trait;
use minijinja::context;
use rase_core::{
    Artifact,
    text::{clip, one_line},
};
use rase_record::{Method, Rejection, Remark, RemarkKind};

use super::interface::{Attempt, Results, Strategy};
use crate::{
    error::StageError,
    search::propose::{ProposalContext, UNGUARDED},
};

const REMEMBERED_CLAIMS: usize = 4;

#[derive(Default)]
pub(crate) struct Godel {
    /// The claims for this generation's candidates.
    claims: Vec<Claim>,
    /// The outcomes of the latest claims, one line each.
    record: Vec<String>,
}

/// A candidate, with the gain that was predicted for it and the argument for that gain.
struct Claim {
    candidate: Artifact,
    predicted: f64,
    argument: String,
}

#[async_trait(?Send)]
impl Strategy for Godel {
    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError> {
        // Nothing is ever built on a refuted rewrite.
        let leader = context.population().leader();
        let asked = context! { evidence => context.evidence(leader), record => self.record };
        let (mut draft_requests, mut claims) = (Vec::new(), Vec::new());
        for argument in context.reflect("godel/argument", vec![asked; context.wanted]).await? {
            let Some(gain) = predicted_gain(&argument) else {
                let refusal = Err(Rejection::NoPrediction);
                context.submit(leader, Method::Rewrite, Some(&argument), refusal, UNGUARDED)?;
                continue;
            };
            context
                .remark(RemarkKind::Prediction, format!("{gain:+.2}: {}", one_line(&argument)))?;
            let guidance = context.render("godel/rewrite", context! { argument });
            draft_requests.push(context.draft_request(leader, Method::Rewrite, guidance));
            claims.push((gain, argument));
        }
        let written = context.write(&draft_requests, UNGUARDED).await?.into_iter().zip(claims);
        self.claims = written
            .filter_map(|(new, (predicted, argument))| {
                Some(Claim { candidate: new?, predicted, argument })
            })
            .collect();
        Ok(())
    }

    fn learn(&mut self, results: &Results) -> Vec<Remark> {
        let mut remarks = Vec::new();
        for Attempt { candidate, gain, instances } in results.attempts() {
            let Some(Claim { predicted, argument, .. }) =
                self.claims.iter().find(|claim| claim.candidate == *candidate)
            else {
                continue;
            };
            let (kind, word) = match gain {
                ..=0.0 => (RemarkKind::Refuted, "Refuted"),
                _ if gain < predicted / 2.0 => (RemarkKind::Overstated, "Overstated"),
                _ => (RemarkKind::Upheld, "Upheld"),
            };
            let text = format!(
                "predicted {predicted:+.2}, measured {gain:+.2} on {instances} instances: {}",
                clip(&one_line(argument), 200)
            );
            self.record.push(format!("{word}, {text}"));
            remarks.push(Remark { kind, text });
        }
        self.record.drain(..self.record.len().saturating_sub(REMEMBERED_CLAIMS));
        remarks
    }
}

/// Parses the number that closely follows the last "gain" that has one, as a fraction or a
/// percentage.
fn predicted_gain(argument: &str) -> Option<f64> {
    let lower = argument.to_lowercase();
    let number_after = |(at, _): (usize, &str)| {
        let rest = &lower[at..];
        let start = rest.find(|c: char| c.is_ascii_digit()).filter(|start| *start < 30)?;
        let start = rest[..start].trim_end_matches(['-', '.']).len();
        let end = rest[start..].find(|c: char| !c.is_ascii_digit() && !"-.".contains(c));
        let (digits, after) = rest[start..].split_at(end.unwrap_or(rest.len() - start));
        let value: f64 = digits.trim_end_matches('.').parse().ok()?;
        let is_percentage = value > 1.0 || after.trim_start().starts_with('%');
        Some(if is_percentage { value / 100.0 } else { value })
    };
    lower.rmatch_indices("gain").find_map(number_after).filter(|gain| *gain > 0.0 && *gain <= 1.0)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn only_a_gain_is_a_prediction() {
        for text in ["It will help.", "Gain: 0", "Gain: -0.2", "Gain: 400%", "Fix 3 slips."] {
            assert_eq!(predicted_gain(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_gain_is_read_in_each_form(points in 2u32..100, noise in "[a-fİé,. ]{0,40}") {
            for gain in [format!("+0.{points:02}."), format!(".{points:02}"), format!("{points} %")] {
                let read = predicted_gain(&format!("Of 12, {noise}\n**Predicted gain:** {gain} {noise}"));
                prop_assert_eq!(read, Some(f64::from(points) / 100.0));
            }
        }
    }
}
