//! The analysis of a run: its progress, its cost, and how far its training scores overstate the
//! result.

mod bare_summary;
mod candidates;
mod comparison;
mod course;
mod figure;
mod splits;

use std::collections::BTreeMap;

use rase_core::{
    Digest,
    stats::{Outcome, SealedResult, mean},
};
use rase_record::Hardware;
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::comparison::evaluators;
pub use self::{
    bare_summary::BareSummary,
    candidates::{Candidate, Tally},
    comparison::{Analyses, ExperimentArms},
    course::{Plateau, Point},
    figure::Figure,
    splits::Splits,
};
use crate::{Change, History, OPINION, Phase};

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Analysis {
    /// The name of the run, as the user gave it.
    pub run: String,
    pub model_name: String,
    pub hardware: Option<Hardware>,
    pub simulated: bool,
    /// Whether the run has a journal. Without one, only the contents of `summary.json` are known.
    pub has_journal: bool,
    pub finished: bool,
    /// The outcome, or `None` if nothing was compared, as in an unfinished run or a run of the
    /// Python RASE-Bench.
    pub outcome: Option<Outcome>,
    /// A hash of each part of the setup that scored the run. Seeds are not included.
    pub evaluators: Option<BTreeMap<&'static str, Digest>>,
    pub total_tokens: u64,
    pub duration_seconds: f64,
    pub sealed: Option<SealedResult>,
    pub transfer: Option<SealedResult>,
    /// The earlier phases of a run whose budget was raised. The outcome and the test results above
    /// are those of the last phase.
    pub earlier_phases: Vec<EarlierPhase>,
    /// The last leader's training score minus the baseline's. It does not prove a gain.
    pub training_gain: Option<f64>,
    pub sealed_gain_per_10k_tokens: Option<Figure>,
    pub training_gain_per_10k_tokens: Option<f64>,
    /// The mean duration of a generation, including the baseline's generation.
    pub seconds_per_generation: Option<f64>,
    pub generations: Vec<Point>,
    pub plateau: Option<Plateau>,
    pub splits: Splits,
    pub proposals: Vec<Tally>,
    /// Caveats that a reader of these figures must know.
    pub notices: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Details>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct EarlierPhase {
    pub last_generation: u32,
    pub outcome: Option<Outcome>,
    pub sealed: Option<SealedResult>,
}

impl EarlierPhase {
    fn of(phase: &Phase) -> Self {
        let Phase { last_generation, outcome, sealed_result: sealed, .. } = *phase;
        Self { last_generation, outcome, sealed }
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Details {
    pub tasks: BTreeMap<String, TaskCourse>,
    pub candidates: Vec<Candidate>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TaskCourse {
    /// The leader's training score in each of `generations`.
    pub scores: Vec<Option<f64>>,
    pub sealed: Option<Change>,
}

impl Analysis {
    pub fn of(history: &History) -> Self {
        let History { setup, phase, .. } = history;
        let generations = Point::all_of(history);
        let scores_one_skill = setup.settings.scores_one();
        let unfinished = phase.outcome.is_none().then(|| match &history.aborted {
            Some(cause) => format!("The run ended early: {cause}."),
            None => "The run has not finished.".to_owned(),
        });
        let opinion = setup.settings.judging.as_ref().map(|_| OPINION.to_owned());
        Self {
            model_name: setup.model.name.clone(),
            hardware: setup.hardware.clone(),
            simulated: history.is_simulated(),
            has_journal: true,
            finished: phase.outcome.is_some(),
            outcome: phase.outcome.filter(|_| !scores_one_skill),
            evaluators: Some(evaluators(history)),
            total_tokens: history.total_cost().tokens(),
            duration_seconds: history.elapsed_ms as f64 / 1e3,
            sealed: phase.sealed_result.filter(|_| !scores_one_skill),
            transfer: phase.transfer_result,
            earlier_phases: history.earlier_phases.iter().map(EarlierPhase::of).collect(),
            seconds_per_generation: mean(generations.iter().filter_map(|point| point.seconds)),
            generations,
            splits: Splits::of(history),
            proposals: Tally::by_origin(&Candidate::all_of(history)),
            notices: unfinished.into_iter().chain(opinion).collect(),
            ..Self::default()
        }
        .with_rates()
    }

    /// Fills in the fields that are derived from the generations and the cost.
    fn with_rates(self) -> Self {
        let [first, last] = [self.generations.first(), self.generations.last()]
            .map(|point| Some(point?.score?.value));
        let training_gain =
            self.training_gain.or(last.zip(first).map(|(last, first)| last - first));
        let per_tokens = |gain: Figure| gain.per_10k(self.total_tokens);
        Self {
            training_gain,
            training_gain_per_10k_tokens: training_gain
                .and_then(|gain| Some(per_tokens(gain.into())?.value)),
            sealed_gain_per_10k_tokens: self.sealed.and_then(|gain| per_tokens(gain.into())),
            plateau: Plateau::of(&self.generations),
            ..self
        }
    }
}

impl Details {
    pub fn of(history: &History) -> Self {
        let mut sealed = Change::by_task(&history.phase.sealed_pairs);
        let course = |id: &String| TaskCourse {
            scores: history
                .finished_generations()
                .map(|generation| generation.tasks.get(id)?.score)
                .collect(),
            sealed: sealed.remove(id),
        };
        let ids = || history.setup.tasks.iter().map(|task| &task.id);
        Self {
            tasks: ids().cloned().zip(ids().map(course)).collect(),
            candidates: Candidate::all_of(history),
        }
    }
}
