//! The combined findings of an experiment's runs, derived from their journals alone.

mod answers;
mod arms;
mod design;
mod finding;
mod methods;
mod record;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::{
    answers::{Answer, Answers, Returns, Trend},
    arms::{ArmFindings, Contrast},
    design::{Arm, Cell, Design, RunInputs, SharedConditions},
    finding::Finding,
    methods::limits,
    record::{CellRecord, Ending, Journals, RunRecord},
};

/// The contents of `findings.json`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Findings {
    pub format_version: u32,
    pub name: String,
    pub simulated: bool,
    pub seeds: Vec<u64>,
    /// The answers for the first arm, one set for each model.
    pub answers: Vec<Answers>,
    pub arms: Vec<ArmFindings>,
    /// The first arm compared with each other arm, and each model compared with the first model.
    pub contrasts: Vec<Contrast>,
    pub runs: Vec<RunRecord>,
    pub model_calls: u64,
    pub total_tokens: u64,
    /// The sum of the runs' durations.
    pub duration_seconds: f64,
    pub warnings: Vec<String>,
    pub methods: String,
}

/// Every cell's record, in the design's order.
struct Results<'d> {
    design: &'d Design,
    cells: Vec<CellRecord>,
}

impl Results<'_> {
    /// The cells of one model and arm, in the order of the seeds.
    fn of(&self, model: usize, arm: usize) -> impl Iterator<Item = &CellRecord> + Clone {
        self.cells.iter().filter(move |record| (record.cell.model, record.cell.arm) == (model, arm))
    }

    fn runs(&self) -> impl Iterator<Item = &RunRecord> {
        self.cells.iter().flat_map(CellRecord::runs)
    }

    fn count(&self, ending: Ending) -> usize {
        self.runs().filter(|run| run.ending == ending).count()
    }

    fn warnings(&self) -> Vec<String> {
        let (all, failed, lost) =
            (self.runs().count(), self.count(Ending::Failed), self.count(Ending::Lost));
        let is_mixed = |model: usize| {
            let runs = self
                .cells
                .iter()
                .filter(|record| record.cell.model == model)
                .flat_map(CellRecord::runs);
            let known = Vec::from_iter(runs.filter_map(|run| run.conditions));
            known.iter().any(|conditions| *conditions != known[0])
        };
        let idle = self.runs().filter(|run| run.never_searched).count();
        let warnings = [
            (
                idle > 0,
                format!("{idle} of {all} runs finished no generation. Their budget is too small."),
            ),
            (
                failed > 0,
                format!("{failed} of {all} runs failed. Each counts with its last champion."),
            ),
            (lost > 0, format!("{lost} of {all} runs have no measure. Each counts as no gain.")),
            (
                self.runs().any(|run| run.has_raised_budget),
                "A run's budget was raised afterwards. Its first phase is what counts.".to_owned(),
            ),
            (
                (0..self.design.models.len()).any(is_mixed),
                "The runs of one model differ in its weights, or in their evaluators.".to_owned(),
            ),
            (self.design.seeds.len() < 2, "One seed cannot show how runs vary.".to_owned()),
        ];
        warnings.into_iter().filter_map(|(holds, warning)| holds.then_some(warning)).collect()
    }
}

impl Findings {
    pub fn of(design: &Design, journals: &impl Journals) -> Self {
        let cells = design.cells().map(|cell| CellRecord::read(design, cell, journals)).collect();
        let results = Results { design, cells };
        let arms = ArmFindings::all_of(&results);
        let firsts = arms.iter().step_by(design.arms.len()).enumerate();
        let runs = Vec::from_iter(results.runs().cloned());
        Self {
            format_version: design.format_version,
            name: design.name.clone(),
            simulated: design.simulated,
            seeds: design.seeds.clone(),
            answers: firsts.map(|(model, first)| Answers::of(&results, model, first)).collect(),
            contrasts: Contrast::all_of(&results),
            model_calls: runs.iter().map(|run| run.calls).sum(),
            total_tokens: runs.iter().map(|run| run.tokens).sum(),
            duration_seconds: runs.iter().map(|run| run.seconds).sum(),
            warnings: results.warnings(),
            methods: methods::paragraph(&results),
            arms,
            runs,
        }
    }

    pub fn page(&self) -> String {
        crate::page::render_experiment(self)
    }
}
