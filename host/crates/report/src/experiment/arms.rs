//! The findings for each arm, and the differences between arms and between models.

use rase_core::stats::{Observation, OverRuns, mean};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    CellRecord, Ending, Finding, Results, RunRecord, finding::Correction, record::Measure,
};
use crate::analysis::Figure;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ArmFindings {
    pub model: String,
    pub arm: String,
    /// The arm's name, prefixed with the model's if there are several models.
    pub name: String,
    pub about: String,
    /// The number of runs that failed and count with their last champion. `lost` is the number of
    /// runs without a measurement.
    pub failed: usize,
    pub lost: usize,
    /// The baseline's mean sealed score. Like `result`, it is `None` unless every run has one.
    pub baseline: Option<f64>,
    pub result: Option<f64>,
    /// The sealed gain.
    pub performance: Finding,
    pub transfer: Finding,
    /// The mean number of calls per run. Like `tokens` and `seconds`, it covers only the runs that
    /// made a call.
    pub calls: f64,
    pub tokens: f64,
    pub seconds: f64,
    /// The leader's mean training score in each generation, over the runs that reached it.
    pub course: Vec<Figure>,
}

impl ArmFindings {
    /// The findings for every model and arm, ordered by model and then by arm.
    pub(super) fn all_of(results: &Results) -> Vec<Self> {
        let (models, arms) = (results.design.models.len(), results.design.arms.len());
        (0..models * arms).map(|kind| Self::of(results, kind / arms, kind % arms)).collect()
    }

    fn of(results: &Results, model: usize, arm: usize) -> Self {
        let design = results.design;
        let runs = || results.of(model, arm).map(|cell| &cell.run);
        let measures = || runs().map(|run| run.measure.as_ref());
        let mean_per_run = |value: fn(&RunRecord) -> f64| {
            mean(runs().filter(|run| run.calls > 0).map(value)).unwrap_or(0.0)
        };
        let sealed: Option<Vec<_>> =
            runs().map(|run| run.measure.as_ref().and(run.sealed)).collect();
        let gains = runs().map(|run| run.gains().map(Observation::of));
        let transfers = measures().map(|measure| measure?.transfer.as_deref().map(Observation::of));
        let transfer_tokens = measures().flatten().map(|measure| measure.transfer_tokens).sum();
        let correction = |reuse| Correction { comparisons: design.kinds(), reuse };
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
            baseline: mean(sealed.iter().flatten().map(|sealed| sealed.baseline)),
            result: mean(sealed.iter().flatten().map(|sealed| sealed.r#final)),
            performance: Finding::of(
                gains,
                correction(design.terms.reuse()),
                runs().map(|run| run.tokens).sum(),
            )
            .clamped(1.0),
            transfer: match design.terms.transfer_tasks.is_empty() {
                true => Finding::unmeasured(),
                false => Finding::of(transfers, correction(0.0), transfer_tokens).clamped(1.0),
            },
            calls: mean_per_run(|run| run.calls as f64),
            tokens: mean_per_run(|run| run.tokens as f64),
            seconds: mean_per_run(|run| run.seconds),
            course: (0..).map_while(at_generation).collect(),
        }
    }
}

/// The difference `own` minus `other`, paired by seed, on the same sealed instances.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Contrast {
    pub own: String,
    pub other: String,
    /// The quantity that is compared: `gain`, or the result's `score`.
    pub of: &'static str,
    #[serde(flatten)]
    pub finding: Finding,
}

/// One side of a contrast, as indices into the design's models and arms.
#[derive(Clone, Copy)]
struct Side {
    model: usize,
    arm: usize,
}

/// A quantity that a contrast compares.
struct Quantity {
    name: &'static str,
    /// Returns a run's value on each sealed instance.
    values: fn(&Measure) -> Option<&[f64]>,
}

const GAIN: Quantity = Quantity { name: "gain", values: |measure| Some(&measure.gains) };
const SCORE: Quantity = Quantity {
    name: "score",
    values: |measure| Some(&measure.scores[..]).filter(|all| !all.is_empty()),
};

impl Contrast {
    pub(super) fn all_of(results: &Results) -> Vec<Self> {
        let (models, arms) = (results.design.models.len(), results.design.arms.len());
        let mut all = Vec::new();
        for model in 0..models {
            let sides = |arm| [Side { model, arm: 0 }, Side { model, arm }];
            all.extend((1..arms).map(|arm| Self::of(results, sides(arm), GAIN)));
        }
        for (model, arm) in (1..models).flat_map(|model| (0..arms).map(move |arm| (model, arm))) {
            let sides = [Side { model, arm }, Side { model: 0, arm }];
            all.extend([GAIN, SCORE].map(|quantity| Self::of(results, sides, quantity)));
        }
        all
    }

    fn of(results: &Results, sides: [Side; 2], Quantity { name, values }: Quantity) -> Self {
        let [own, other] = sides.map(|Side { model, arm }| results.of(model, arm));
        let tokens = own.clone().chain(other.clone()).map(|cell| cell.run.tokens).sum();
        let difference = |(own, other): (&CellRecord, &CellRecord)| {
            let [own, other] = [own, other].map(|cell| values(cell.run.measure.as_ref()?));
            Some(Observation::between(own?, other?))
        };
        let has_two_baselines = name == GAIN.name && sides[0].model != sides[1].model;
        let finding = Finding::of(
            own.zip(other).map(difference),
            Correction {
                comparisons: results.design.contrasts(),
                reuse: results.design.terms.reuse(),
            },
            tokens,
        )
        .clamped(if has_two_baselines { 2.0 } else { 1.0 });
        let [own, other] = sides.map(|Side { model, arm }| results.design.kind_of(model, arm));
        Self { own, other, of: name, finding }
    }

    pub fn label(&self) -> String {
        let of = if self.of == GAIN.name { String::new() } else { format!(", in {}", self.of) };
        format!("{} less {}{of}", self.own, self.other)
    }
}
