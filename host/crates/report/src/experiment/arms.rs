//! Each arm by itself, and against the others.

use rase_core::stats::{Observation, OverRuns, mean};
use schemars::JsonSchema;
use serde::Serialize;

use super::{CellRecord, Ending, Finding, Results, RunRecord, record::Measure};
use crate::analysis::Figure;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ArmFindings {
    pub model: String,
    pub arm: String,
    /// The arm, with the model where there are several.
    pub name: String,
    pub about: String,
    /// How many of its runs their last champions stand for, and how many have no measure.
    pub failed: usize,
    pub lost: usize,
    /// The mean sealed score, where every run has one.
    pub baseline: Option<f64>,
    pub result: Option<f64>,
    /// The sealed gain.
    pub performance: Finding,
    pub transfer: Finding,
    /// Means for a run that has started.
    pub calls: f64,
    pub tokens: f64,
    pub seconds: f64,
    /// The leader's training score in each generation, over the runs that got so far.
    pub course: Vec<Figure>,
}

impl ArmFindings {
    /// Model by model.
    pub(super) fn all_of(results: &Results) -> Vec<Self> {
        let (models, arms) = (results.design.models.len(), results.design.arms.len());
        (0..models * arms).map(|kind| Self::of(results, kind / arms, kind % arms)).collect()
    }

    fn of(results: &Results, model: usize, arm: usize) -> Self {
        let design = results.design;
        let runs = || results.of(model, arm).map(|cell| &cell.run);
        let measures = || runs().map(|run| run.measure.as_ref());
        let each = |value: fn(&RunRecord) -> f64| {
            mean(runs().filter(|run| run.calls > 0).map(value)).unwrap_or(0.0)
        };
        let sealed: Option<Vec<_>> =
            runs().map(|run| run.measure.as_ref().and(run.sealed)).collect();
        let gains = runs().map(|run| run.gains().map(Observation::of));
        let transfers = measures().map(|own| own?.transfer.as_deref().map(Observation::of));
        let transfer_tokens = measures().flatten().map(|own| own.transfer_tokens).sum();
        let at_generation = |number: usize| {
            let score = |run: &RunRecord| {
                Some(Observation { value: run.course.get(number)?.score?.value, error: 0.0 })
            };
            let scores = Vec::from_iter(runs().filter_map(score));
            let OverRuns { mean, interval } = OverRuns::of(&scores, 1, 0.0)?;
            let interval = interval.map(|ends| ends.map(|end| end.clamp(0.0, 1.0)));
            Some(Figure { value: mean, interval, n: Some(scores.len()) })
        };
        Self {
            model: design.models[model].clone(),
            arm: design.arms[arm].name.clone(),
            name: design.kind_of(model, arm),
            about: design.arms[arm].about.clone(),
            failed: runs().filter(|run| run.ending == Ending::Failed).count(),
            lost: runs().filter(|run| run.ending == Ending::Lost).count(),
            baseline: mean(sealed.iter().flatten().map(|own| own.baseline)),
            result: mean(sealed.iter().flatten().map(|own| own.r#final)),
            performance: Finding::of(
                gains,
                (design.kinds(), design.terms.reuse()),
                runs().map(|run| run.tokens).sum(),
            )
            .within(1.0),
            transfer: match design.terms.transfer_tasks.is_empty() {
                true => Finding::unmeasured(),
                false => Finding::of(transfers, (design.kinds(), 0.0), transfer_tokens).within(1.0),
            },
            calls: each(|run| run.calls as f64),
            tokens: each(|run| run.tokens as f64),
            seconds: each(|run| run.seconds),
            course: (0..).map_while(at_generation).collect(),
        }
    }
}

/// `own` less `other`, seed by seed, on the same sealed instances.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Contrast {
    pub own: String,
    pub other: String,
    /// `gain`, or the result's `score`.
    pub of: &'static str,
    #[serde(flatten)]
    pub finding: Finding,
}

/// A model and an arm.
type Kind = (usize, usize);
type Quantity = (&'static str, fn(&Measure) -> Option<&[f64]>);

const GAIN: Quantity = ("gain", |measure| Some(&measure.gains));
const SCORE: Quantity =
    ("score", |measure| Some(&measure.scores[..]).filter(|all| !all.is_empty()));

impl Contrast {
    pub(super) fn all_of(results: &Results) -> Vec<Self> {
        let (models, arms) = (results.design.models.len(), results.design.arms.len());
        let mut all = Vec::new();
        for model in 0..models {
            all.extend((1..arms).map(|arm| Self::of(results, [(model, 0), (model, arm)], GAIN)));
        }
        for (model, arm) in (1..models).flat_map(|model| (0..arms).map(move |arm| (model, arm))) {
            all.extend([GAIN, SCORE].map(|of| Self::of(results, [(model, arm), (0, arm)], of)));
        }
        all
    }

    fn of(results: &Results, sides: [Kind; 2], (of, values): Quantity) -> Self {
        let [own, other] = sides.map(|(model, arm)| results.of(model, arm));
        let tokens = own.clone().chain(other.clone()).map(|cell| cell.run.tokens).sum();
        let difference = |(own, other): (&CellRecord, &CellRecord)| {
            let [own, other] = [own, other].map(|cell| values(cell.run.measure.as_ref()?));
            Some(Observation::between(own?, other?))
        };
        let has_two_baselines = of == GAIN.0 && sides[0].0 != sides[1].0;
        let finding = Finding::of(
            own.zip(other).map(difference),
            (results.design.contrasts(), results.design.terms.reuse()),
            tokens,
        )
        .within(if has_two_baselines { 2.0 } else { 1.0 });
        let [own, other] = sides.map(|(model, arm)| results.design.kind_of(model, arm));
        Self { own, other, of, finding }
    }

    pub fn label(&self) -> String {
        let of = if self.of == GAIN.0 { String::new() } else { format!(", in {}", self.of) };
        format!("{} less {}{of}", self.own, self.other)
    }
}
