//! The results of one cell of an experiment, read from its runs' journals.

use rase_core::{
    Artifact, Digest, ModelIdentity,
    stats::{Observation, Outcome, SealedResult, fresh_seed},
};
use rase_record::{Hardware, ImproverVersion, MarkedPair, Setup};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Cell, Design, RunInputs};
use crate::{
    History, Phase,
    analysis::{Point, evaluators},
};

/// A source of an experiment's runs, by name.
pub trait Journals {
    /// Returns `None` for a run that has not started. An error says why the run cannot be read.
    fn read(&self, name: &str) -> Result<Option<History>, String>;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Finished,
    /// The run has no sealed result of its own, so its last champion counts in its place.
    Failed,
    /// The run's gain is unknown.
    #[default]
    Lost,
}

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct RunRecord {
    /// The name of the run's folder under `runs/`.
    pub name: String,
    pub ending: Ending,
    /// Why the run did not finish.
    pub cause: Option<String>,
    pub outcome: Option<Outcome>,
    /// The sealed result of the run or, if it failed, of its last champion.
    pub sealed: Option<SealedResult>,
    /// The number of rewritten improvers that the run adopted.
    pub rewrites: usize,
    pub calls: u64,
    pub tokens: u64,
    pub seconds: f64,
    #[serde(skip)]
    pub has_folder: bool,
    /// Whether the run's folder is damaged or holds a different run.
    #[serde(skip)]
    pub is_unusable: bool,
    /// If the last champion still needs a sealed test, the run name for that test and the champion.
    #[serde(skip)]
    pub untested: Option<(String, Artifact)>,
    /// The first and the last improver, if they differ.
    #[serde(skip)]
    pub improvers: Option<[ImproverVersion; 2]>,
    #[serde(skip)]
    pub(super) measure: Option<Measure>,
    #[serde(skip)]
    pub(super) course: Vec<Point>,
    #[serde(skip)]
    pub(super) platform: Option<Platform>,
    /// A hash of the model and the evaluators.
    #[serde(skip)]
    pub(super) conditions: Option<Digest>,
    #[serde(skip)]
    pub(super) has_raised_budget: bool,
    /// Whether the budget ended the search before the first generation finished.
    #[serde(skip)]
    pub(super) never_searched: bool,
}

/// The model and the hardware that a run used.
#[derive(Debug, Clone)]
pub(super) struct Platform {
    pub model: ModelIdentity,
    pub hardware: Option<Hardware>,
}

/// A run's measurements, with one value per instance. An empty list of gains means a gain of
/// exactly 0.
#[derive(Debug, Clone, Default)]
pub(super) struct Measure {
    pub gains: Vec<f64>,
    pub scores: Vec<f64>,
    /// The gains on the transfer tasks, or `None` if that test was not run.
    pub transfer: Option<Vec<f64>>,
    pub transfer_tokens: u64,
}

/// The only phase that counts in an experiment. Later phases come from raising the budget.
fn first_phase(history: &History) -> &Phase {
    history.earlier_phases.first().unwrap_or(&history.phase)
}

impl Measure {
    fn of(history: &History) -> Option<Self> {
        let phase = first_phase(history);
        phase.sealed_result.filter(|_| phase.outcome != Some(Outcome::Broken))?;
        let (finalist, _) = phase.finalist?;
        let is_unchanged = finalist == history.setup.baseline.id();
        let gains = |pairs: &[MarkedPair]| {
            pairs.iter().filter(|_| !is_unchanged).map(|pair| pair.scores.difference()).collect()
        };
        let marks = phase.transfer_pairs.iter().flat_map(|pair| &pair.marks);
        Some(Self {
            gains: gains(&phase.sealed_pairs),
            scores: phase
                .sealed_pairs
                .iter()
                .map(|pair| pair.scores.challenger.unwrap_or(0.0))
                .collect(),
            transfer: (is_unchanged || phase.transfer_result.is_some())
                .then(|| gains(&phase.transfer_pairs)),
            transfer_tokens: marks.map(|marks| marks.tokens).sum(),
        })
    }
}

impl RunRecord {
    /// Reads the run called `name`: the cell's main run or, given `start`, a run of the recursion
    /// test from that fresh start.
    pub fn read(
        design: &Design,
        cell: Cell,
        start: Option<usize>,
        name: String,
        journals: &impl Journals,
    ) -> Self {
        let seed = start.map_or(cell.seed, |start| fresh_seed(cell.seed, start));
        let expected = design.fingerprints.get(&design.key_of(cell, start));
        let is_expected = |setup: &Setup| {
            [setup.settings.seed, setup.settings.sealed_seed] == [seed, cell.seed]
                && setup.is_simulated() == design.simulated
                && expected == Some(&RunInputs::of(setup).fingerprint(start.is_some()))
        };
        let unusable = |name, cause| {
            let cause = Some(format!("{cause}. Move its folder out of runs/, and it is run again"));
            Self { name, cause, has_folder: true, is_unusable: true, ..Self::default() }
        };
        let history = match journals.read(&name) {
            Ok(Some(history)) if is_expected(&history.setup) => history,
            Ok(Some(_)) => return unusable(name, "it is another run than the design's".to_owned()),
            Ok(None) => {
                return Self { name, cause: Some("it has not started".into()), ..Self::default() };
            }
            Err(cause) => return unusable(name, cause),
        };
        let mut record = Self::of(name, &history);
        match record.outcome {
            _ if record.measure.is_some() => record.ending = Ending::Finished,
            Some(Outcome::Broken) => record.cause = Some("its evaluator broke".into()),
            _ => record.fall_back_to_champion(&history, journals),
        }
        record
    }

    fn of(name: String, history: &History) -> Self {
        let (setup, phase) = (&history.setup, first_phase(history));
        let last_generation = history
            .generations
            .iter()
            .rfind(|generation| generation.number <= phase.last_generation);
        let last =
            last_generation.map(|generation| generation.improver.clone()).unwrap_or_default();
        let mut course = Point::all_of(history);
        course.retain(|point| point.generation <= phase.last_generation);
        let adopted = history
            .improvers
            .iter()
            .filter(|improver| (1..=last.version).contains(&improver.version));
        let mut record = Self {
            name,
            outcome: phase.outcome,
            rewrites: adopted.count(),
            has_folder: true,
            improvers: history
                .improvers
                .first()
                .filter(|_| last.version > 0)
                .map(|first| [first.clone(), last]),
            never_searched: course.len() < 2
                && phase.stop_reason.is_some()
                && setup.settings.searches()
                && setup.settings.budget.generations > 0,
            course,
            platform: Some(Platform {
                model: setup.model.clone(),
                hardware: setup.hardware.clone(),
            }),
            conditions: Some(Digest::of(&(&setup.model, evaluators(history)))),
            has_raised_budget: history.budget != setup.settings.budget,
            ..Self::default()
        };
        record.add_measurements(history);
        record
    }

    fn add_measurements(&mut self, history: &History) {
        let phase = first_phase(history);
        (self.measure, self.sealed) = (Measure::of(history), phase.sealed_result);
        let (cost, elapsed_ms) = phase.spent.unwrap_or((history.total_cost(), history.elapsed_ms));
        self.calls += cost.calls;
        self.tokens += cost.tokens();
        self.seconds += elapsed_ms as f64 / 1e3;
    }

    fn fall_back_to_champion(&mut self, history: &History, journals: &impl Journals) {
        let default_cause = if self.outcome.is_some() {
            "its sealed test has no result"
        } else {
            "it has not finished"
        };
        self.cause = Some(history.aborted.clone().unwrap_or(default_cause.into()));
        let test = format!("{}.champion-{}", self.name, history.champion.short());
        if history.champion == history.setup.baseline.id() {
            self.measure = Some(Measure { transfer: Some(Vec::new()), ..Measure::default() });
        } else if let Ok(Some(tested)) = journals.read(&test) {
            self.add_measurements(&tested);
        }
        match self.measure {
            Some(_) => self.ending = Ending::Failed,
            None => {
                let champion = history.artifacts.get(&history.champion);
                self.untested = champion.map(|lineage| (test, lineage.artifact.clone()));
            }
        }
    }

    pub(super) fn gains(&self) -> Option<&[f64]> {
        Some(&self.measure.as_ref()?.gains)
    }

    /// Whether the run is complete, so that running it again would add nothing.
    pub fn is_over(&self) -> bool {
        self.outcome.is_some() && self.untested.is_none()
    }
}

#[derive(Debug, Clone)]
pub struct CellRecord {
    pub cell: Cell,
    pub run: RunRecord,
    /// For each fresh start, the run of the first improver and that of the last.
    pub recursion_runs: Vec<[RunRecord; 2]>,
}

impl CellRecord {
    pub fn read(design: &Design, cell: Cell, journals: &impl Journals) -> Self {
        let run = RunRecord::read(design, cell, None, design.name_of(cell), journals);
        Self::of(design, cell, run, journals)
    }

    /// Reads the runs of the recursion test that belong to the cell's main `run`.
    pub fn of(design: &Design, cell: Cell, run: RunRecord, journals: &impl Journals) -> Self {
        let contest = |improvers: &[ImproverVersion; 2], start: usize| {
            let name = |improver: &ImproverVersion| {
                format!("{}.improver-{}.start-{start}", run.name, improver.version)
            };
            improvers.each_ref().map(|improver| {
                RunRecord::read(design, cell, Some(start), name(improver), journals)
            })
        };
        let tested = run.improvers.as_ref().filter(|_| cell.arm == 0 && design.tests_recursion());
        let recursion_runs = tested
            .map(|improvers| (1..=design.starts).map(|start| contest(improvers, start)).collect());
        Self { cell, recursion_runs: recursion_runs.unwrap_or_default(), run }
    }

    pub fn runs(&self) -> impl Iterator<Item = &RunRecord> {
        [&self.run].into_iter().chain(self.recursion_runs.iter().flatten())
    }

    pub fn is_over(&self) -> bool {
        self.runs().all(RunRecord::is_over)
    }

    /// What the last improver gained over the first. An improver that never changed gained nothing.
    pub(super) fn recursion(&self) -> Option<Observation> {
        self.run.measure.as_ref()?;
        let contest = |[first, last]: &[RunRecord; 2]| {
            Some(Observation::between(last.gains()?, first.gains()?))
        };
        Some(Observation::pooled(
            &self.recursion_runs.iter().map(contest).collect::<Option<Vec<_>>>()?,
        ))
    }
}
