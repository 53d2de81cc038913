//! Compares an evaluation with a stored one, so that the stored side is not paid for again.

use std::{collections::HashMap, path::Path};

use rase_core::{
    Digest, Instance, SCRIPT_SCORER_ID, Trial,
    stats::{Outcome, SealedResult},
};
use rase_record::{Chain, Event, FrozenTask, MarkedPair, RunFolder, Setup, Stage};
use rase_report::History;
use serde::Serialize;

use crate::{
    FinishedRun,
    error::{Error, Result},
    host::Host,
    job::{self, Job, Outline},
    spec::RunSpec,
    stored::{self, setup::freeze_task},
};

/// An evaluation, paired with a stored result on the instances that both have.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct StoredComparison {
    /// The stored result takes the place of the baseline.
    pub result: SealedResult,
    pub outcome: Outcome,
    /// The number of the evaluation's instances that the stored result lacks.
    pub unpaired: usize,
}

impl Host {
    /// Scores one skill, and compares it with the last skill that the run or evaluation in the
    /// folder `against` tested. The models may differ, and the scorer must be the same.
    pub async fn evaluate_against(
        &self,
        spec: &RunSpec,
        against: &Path,
    ) -> Result<(FinishedRun, StoredComparison)> {
        let folder = stored::open(against)?;
        let history = History::read(&folder)?;
        let known: HashMap<Digest, Trial> = final_trials(&folder, &history)?.into_iter().collect();
        let outline = self.until_cancelled(job::outline(self, Job::Evaluate, spec)).await?;
        let fault = match known.is_empty() {
            true => Some("has no finished test. Resume it, or restore its sealed/ folder"),
            false => mismatch(&outline, spec, &history.setup).or(too_few_shared(&outline, &known)),
        };
        let refuse = |fault| Error::input(format!("--against {} {fault}", against.display()));
        fault.map_or(Ok(()), |fault| Err(refuse(fault)))?;

        let run = self.evaluate(spec).await?;
        let trials = final_trials(&stored::open(&run.folder)?, &run.history)?;
        let pair =
            |(id, trial): &(Digest, Trial)| Some(MarkedPair::of(known.get(id)?, trial).scores);
        let pairs = Vec::from_iter(trials.iter().filter_map(pair));
        let Some(result) = SealedResult::compare(&pairs) else {
            let error = refuse("has none of these instances. Store an evaluation of the same ones");
            return Err(Error::Incomplete { message: error.to_string(), run: Box::new(run) });
        };
        let (outcome, unpaired) = (Outcome::of(&pairs, Some(&result)), trials.len() - pairs.len());
        Ok((run, StoredComparison { result, outcome, unpaired }))
    }
}

/// Says why the scores of a new evaluation would not compare with those of the `stored` run.
fn mismatch(new: &Outline, spec: &RunSpec, stored: &Setup) -> Option<&'static str> {
    // A built-in scorer keeps its version while its scores stay the same. A script has no version.
    let identity = |task: &FrozenTask| {
        (
            task.id.clone(),
            task.version.clone(),
            (task.id == SCRIPT_SCORER_ID).then_some(task.component),
        )
    };
    let tasks = new.tasks.trained.iter().map(|task| identity(&freeze_task(task)));
    let draw = |settings: &rase_record::Settings| (settings.sealed_seed, settings.level);
    let is_scientific = |runtime| runtime == Some(rase_core::Runtime::Scientific);
    Some(if !new.settings.scores_one() {
        "takes the place of the first skill. Give only the new one"
    } else if !tasks.eq(stored.tasks.iter().map(identity))
        || new.settings.judging != stored.settings.judging
    {
        "was scored by other tasks, or by another scorer or version of it. Store a new evaluation"
    } else if is_scientific(new.runtime) != is_scientific(stored.runtime) {
        "ran its Python in another runtime. Give its --runtime"
    } else if new.data.is_none() && draw(&new.settings) != draw(&stored.settings) {
        "has other instances. Give its --seed and --level"
    } else if (spec.is_simulated() && new.settings.needs_model()) != stored.is_simulated() {
        "and this evaluation must both be real, or both be simulated. Check --dry-run"
    } else {
        return None;
    })
}

fn identity_of(instance: &Instance) -> Digest {
    Digest::of(&(&instance.prompt, &instance.key))
}

/// A comparison on a few rows could show no regression, and so would pass any check.
fn too_few_shared(new: &Outline, known: &HashMap<Digest, Trial>) -> Option<&'static str> {
    let rows = new.sampler.sealed_rows()?;
    let shared = rows.iter().filter(|row| known.contains_key(&identity_of(row))).count();
    (2 * shared < rows.len().min(known.len()))
        .then_some("shares under half of its rows with --data. Store an evaluation of these rows")
}

/// The final test's trials of the run's result, each with a hash of its instance.
fn final_trials(folder: &RunFolder, history: &History) -> Result<Vec<(Digest, Trial)>> {
    let (result, mut trials) = (history.best().id(), Vec::new());
    if history.phase.outcome.is_none() || !folder.has(Chain::Sealed.file()) {
        return Ok(trials);
    }
    for entry in folder.entries(Chain::Sealed)? {
        let entry = entry.map_err(|cause| folder.damaged(Chain::Sealed, cause))?;
        if let Event::Trial { stage: Stage::Seal, instance, trial, .. } = entry.event
            && trial.artifact == result
        {
            trials.push((identity_of(&instance), *trial));
        }
    }
    Ok(trials)
}
