//! Every artifact's trials on training instances, across generations.

use std::collections::HashMap;

use rase_core::{Digest, Judgement, Trial, stats::Estimate};

/// The trials are kept without their texts, since a long run has very many.
#[derive(Debug, Clone, Default)]
pub(crate) struct SearchTrials {
    /// Each artifact's trials in order, with the hashes of their instances.
    by_artifact: HashMap<Digest, Vec<(Digest, Trial)>>,
}

impl SearchTrials {
    /// Adds a trial, in place of any earlier one of its artifact on its instance.
    pub fn add(&mut self, trial: &Trial) {
        let instance = Digest::of(&(&trial.task, &trial.prompt));
        let (prompt, reasoning, answer, label, assessment) = Default::default();
        let mut kept = Trial { prompt, reasoning, answer, label, assessment, ..trial.clone() };
        if let Judgement::Verdict(verdict) = &mut kept.judgement {
            (verdict.feedback, verdict.expected) = Default::default();
        }
        let trials = self.by_artifact.entry(trial.artifact).or_default();
        trials.retain(|(earlier, _)| *earlier != instance);
        trials.push((instance, kept));
    }

    pub fn of(&self, artifact: Digest) -> impl Iterator<Item = &Trial> {
        self.by_artifact.get(&artifact).into_iter().flatten().map(|(_, trial)| trial)
    }

    /// The mean gain of `artifact` over `other` on the instances that both ran. As in the search, a
    /// broken trial scores 0.
    pub fn gain(&self, artifact: Digest, other: Digest) -> Option<Estimate> {
        let scores = |id| {
            let trials = self.by_artifact.get(&id).into_iter().flatten();
            trials.map(|(instance, trial)| (instance, trial.score().unwrap_or(0.0)))
        };
        let others: HashMap<&Digest, f64> = scores(other).collect();
        let gains =
            scores(artifact).filter_map(|(instance, score)| Some(score - others.get(instance)?));
        Estimate::of_differences(gains)
    }
}
