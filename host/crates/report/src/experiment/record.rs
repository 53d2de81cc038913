//! What one cell's journals say.

use rase_core::{
    Artifact, Digest, ModelIdentity,
    stats::{Observation, Outcome, SealedResult, fresh_seed},
};
use rase_record::{Hardware, ImproverVersion, MarkedPair, Setup};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Cell, Design, Makeup};
use crate::{
    History, Phase,
    analysis::{Point, evaluators},
};

/// An experiment's runs, by name.
pub trait Journals {
    /// `None` for one that has not started. The error says why one cannot be read.
    fn read(&self, name: &str) -> Result<Option<History>, String>;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Finished,
    /// It has no verdict of its own, and its last champion stands for it.
    Failed,
    /// Nothing is known of its gain.
    #[default]
    Lost,
}

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct RunRecord {
    /// Of its folder, under `runs/`.
    pub name: String,
    pub ending: Ending,
    /// Why it did not finish.
    pub cause: Option<String>,
    pub outcome: Option<Outcome>,
    /// Its own, or its last champion's.
    pub sealed: Option<SealedResult>,
    /// How many rewritten improvers it adopted.
    pub rewrites: usize,
    pub calls: u64,
    pub tokens: u64,
    pub seconds: f64,
    #[serde(skip)]
    pub has_folder: bool,
    /// Its folder is damaged, or holds another run.
    #[serde(skip)]
    pub is_unusable: bool,
    /// The name for a test of its last champion, and that champion, where one is owed.
    #[serde(skip)]
    pub untested: Option<(String, Artifact)>,
    /// The first and the last, where they differ.
    #[serde(skip)]
    pub improvers: Option<[ImproverVersion; 2]>,
    #[serde(skip)]
    pub(super) measure: Option<Measure>,
    #[serde(skip)]
    pub(super) course: Vec<Point>,
    #[serde(skip)]
    pub(super) served: Option<(ModelIdentity, Option<Hardware>)>,
    /// A hash of the model and the evaluators.
    #[serde(skip)]
    pub(super) conditions: Option<Digest>,
    #[serde(skip)]
    pub(super) has_raised_budget: bool,
    /// Its budget ended the search before the first generation did.
    #[serde(skip)]
    pub(super) never_searched: bool,
}

/// By instance. An empty list is a gain of exactly nothing.
#[derive(Debug, Clone, Default)]
pub(super) struct Measure {
    pub gains: Vec<f64>,
    pub scores: Vec<f64>,
    /// `None` where the test was not held.
    pub transfer: Option<Vec<f64>>,
    pub transfer_tokens: u64,
}

/// What a budget raised later adds is no part of the experiment.
fn first_phase(history: &History) -> &Phase {
    history.earlier_phases.first().unwrap_or(&history.phase)
}

impl Measure {
    fn of(history: &History) -> Option<Self> {
        let phase = first_phase(history);
        phase.sealed_result.filter(|_| phase.outcome != Some(Outcome::Broken))?;
        let is_unchanged = phase.finalist?.0 == history.setup.baseline.id();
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
    fn read(name: String, is_expected: impl Fn(&Setup) -> bool, journals: &impl Journals) -> Self {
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
            _ => record.take_champion(&history, journals),
        }
        record
    }

    fn of(name: String, history: &History) -> Self {
        let (setup, phase) = (&history.setup, first_phase(history));
        let own = history.generations.iter().rfind(|one| one.number <= phase.last_generation);
        let last = own.map(|generation| generation.improver.clone()).unwrap_or_default();
        let mut course = Point::all_of(history);
        course.retain(|point| point.generation <= phase.last_generation);
        let adopted =
            history.improvers.iter().filter(|one| (1..=last.version).contains(&one.version));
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
            served: Some((setup.model.clone(), setup.hardware.clone())),
            conditions: Some(Digest::of(&(&setup.model, evaluators(history)))),
            has_raised_budget: history.budget != setup.settings.budget,
            ..Self::default()
        };
        record.take_measure(history);
        record
    }

    fn take_measure(&mut self, history: &History) {
        let phase = first_phase(history);
        (self.measure, self.sealed) = (Measure::of(history), phase.sealed_result);
        let (cost, elapsed_ms) = phase.spent.unwrap_or((history.total_cost(), history.elapsed_ms));
        self.calls += cost.calls;
        self.tokens += cost.tokens();
        self.seconds += elapsed_ms as f64 / 1e3;
    }

    fn take_champion(&mut self, history: &History, journals: &impl Journals) {
        let usual = if self.outcome.is_some() {
            "its sealed test has no result"
        } else {
            "it has not finished"
        };
        self.cause = Some(history.aborted.clone().unwrap_or(usual.into()));
        let test = format!("{}.champion-{}", self.name, history.champion.short());
        if history.champion == history.setup.baseline.id() {
            self.measure = Some(Measure { transfer: Some(Vec::new()), ..Measure::default() });
        } else if let Ok(Some(tested)) = journals.read(&test) {
            self.take_measure(&tested);
        }
        match self.measure {
            Some(_) => self.ending = Ending::Failed,
            None => {
                let champion = history.artifacts.get(&history.champion);
                self.untested = champion.map(|own| (test, own.artifact.clone()));
            }
        }
    }

    pub(super) fn gains(&self) -> Option<&[f64]> {
        Some(&self.measure.as_ref()?.gains)
    }

    /// Whether running it again could add nothing.
    pub fn is_over(&self) -> bool {
        self.outcome.is_some() && self.untested.is_none()
    }
}

#[derive(Debug, Clone)]
pub struct CellRecord {
    pub cell: Cell,
    pub run: RunRecord,
    /// For each fresh start, the run of the first improver and that of the last.
    pub contests: Vec<[RunRecord; 2]>,
}

impl CellRecord {
    pub fn read(design: &Design, cell: Cell, journals: &impl Journals) -> Self {
        let is_of = |start: Option<usize>| {
            let seed = start.map_or(cell.seed, |start| fresh_seed(cell.seed, start));
            let expected = design.fingerprints.get(&design.key_of(cell, start));
            move |setup: &Setup| {
                [setup.settings.seed, setup.settings.sealed_seed] == [seed, cell.seed]
                    && setup.model.simulated == design.simulated
                    && expected == Some(&Makeup::of(setup).fingerprint(start.is_some()))
            }
        };
        let run = RunRecord::read(design.name_of(cell), is_of(None), journals);
        let contest = |improvers: &[ImproverVersion; 2], start: usize| {
            let name = |own: &ImproverVersion| {
                format!("{}.improver-{}.start-{start}", run.name, own.version)
            };
            improvers.each_ref().map(|own| RunRecord::read(name(own), is_of(Some(start)), journals))
        };
        let tested = run.improvers.as_ref().filter(|_| cell.arm == 0 && design.tests_recursion());
        let contests =
            tested.map(|own| (1..=design.starts).map(|start| contest(own, start)).collect());
        Self { cell, contests: contests.unwrap_or_default(), run }
    }

    pub fn runs(&self) -> impl Iterator<Item = &RunRecord> {
        [&self.run].into_iter().chain(self.contests.iter().flatten())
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
        Some(Observation::pooled(&self.contests.iter().map(contest).collect::<Option<Vec<_>>>()?))
    }
}
